"""A panel for each centre or subgroup, beside the overall result."""

from math import erf

import numpy as np

from reports.charts.plots import curves, path, points
from reports.charts.vega import Axis, Drawn, by_series, layered, legend_below, panels, short
from reports.economics import Units, ellipse, ellipse_of, plane_axes, quadrants, thresholds
from reports.stored import Stored, evenly
from reports.trial_cea.figures import ALONE, SHRUNKEN
from reports.trial_cea.scopes import OVERALL, Place, choices, effect_title, places, sign
from reports.wording import part_shown
from schemas.results import Floats, Row

_MAX_PANELS = 24
_SIZE = 150, 115
_OVERALL = "Overall"


def local(stored: Stored) -> list[Place]:
    estimated = {Place(row["scope"], row["centre"], row["subgroup"]) for row in stored.rows("icer")}
    return [place for place in places(stored) if place != OVERALL and place in estimated]


class _Panels:
    """For each place and arm, the draws of effect and cost, and the centre's own estimate."""

    def __init__(self, stored: Stored) -> None:
        every = local(stored)
        wanted = [every[at] for at in evenly(len(every), _MAX_PANELS)]
        overall, *found = choices(stored, [OVERALL, *wanted])
        self.model = SHRUNKEN if stored.has("shrinkage") else "This centre or subgroup"
        self.series = [self.model, *[ALONE] * stored.has("shrinkage"), _OVERALL]
        self.panels: list[tuple[str, dict[str, Floats], tuple[Floats, Floats] | None]] = []
        for place, choice in zip(wanted, found, strict=True):
            for at, arm in enumerate(choice.strategies[1:], 1):
                title = place.label + f": {arm}" * (len(overall.strategies) > 2)
                same = overall.strategies.index(arm)
                draws = {
                    self.model: np.array([choice.effect[at], choice.cost[at]]),
                    _OVERALL: np.array([overall.effect[same], overall.cost[same]]),
                }
                self.panels.append((title, draws, _own(stored, place, arm)))
        del self.panels[_MAX_PANELS:]
        total = len(every) * (len(overall.strategies) - 1)
        subject = overall.strategies[1] if len(overall.strategies) == 2 else "each arm"
        self.subject = f"{subject} against {stored.spec['control']}"
        cut = len(self.panels) == _MAX_PANELS
        self.left_out = part_shown(len(self.panels), total, "panels") * cut


def _own(stored: Stored, place: Place, arm: str) -> tuple[Floats, Floats] | None:
    """The mean and covariance of the differences in effect and cost among a centre's patients."""
    rows = {row["quantity"]: row for row in stored.rows("shrinkage", centre=place.centre, arm=arm)}
    if place.scope != "centre" or not rows or not all(row["observed_se"] for row in rows.values()):
        return None
    effect, cost = rows["effect"], rows["cost"]
    shared = sign(stored) * cost["observed_covariance"]
    covariance = [[effect["observed_se"] ** 2, shared], [shared, cost["observed_se"] ** 2]]
    return np.array([sign(stored) * effect["observed"], cost["observed"]]), np.array(covariance)


def planes(stored: Stored) -> Drawn:
    found, units, threshold = _Panels(stored), Units.of(stored), thresholds(stored).chosen
    titles = units.effects(effect_title(stored)), units.costs("Incremental cost")
    lined, marked = (by_series("estimate", found.series, c) for c in ("strokeDash", "color"))
    charts = []
    for title, draws, own in found.panels:
        rings = {name: ellipse_of(*values) for name, values in draws.items()}
        means = {name: values.mean(axis=1) for name, values in draws.items()}
        if own is not None:
            rings[ALONE], means[ALONE] = ellipse(*own), own[0]
        rows = [{"estimate": name, **row} for name, ring in rings.items() for row in ring]
        dots = [{"estimate": name, "effect": e, "cost": c} for name, (e, c) in means.items()]
        x, y = plane_axes(rows, titles, ticks=3)
        layers = [*quadrants(x, y, threshold), path(rows, x, y, lined, strokeWidth=1.5)]
        charts.append((title, layered([*layers, points(dots, x, y, marked, size=22)], *_SIZE)))
    caption = (
        f"Means and 95% normal ellipses for {found.subject}, each panel on its own axes. The "
        f"straight dashed line is {units.per_effect(threshold)}.{found.left_out}"
    )
    return Drawn(legend_below(panels(charts, 4)), caption)


def ceacs(stored: Stored) -> Drawn:
    found, largest = _Panels(stored), thresholds(stored).largest
    x = Units.of(stored).threshold_axis(largest, ticks=3)
    y = Axis("probability", "Probability", (0, 1), ticks=2)
    # Closer together near 0, where the curves bend most.
    levels = largest * np.linspace(0, 1, 41) ** 2
    weights = np.column_stack([levels, -np.ones(len(levels))])
    charts = []
    for title, draws, own in found.panels:
        chances = {name: (weights @ values > 0).mean(axis=1) for name, values in draws.items()}
        if own is not None:
            variance = np.maximum(((weights @ own[1]) * weights).sum(axis=1), 1e-300)
            scores = weights @ own[0] / np.sqrt(2 * variance)
            chances[ALONE] = np.array([(1 + erf(score)) / 2 for score in scores])
        rows: list[Row] = [
            {"estimate": name, "threshold": short(level), "probability": round(chance, 4)}
            for name, each in chances.items()
            for level, chance in zip(levels.tolist(), each.tolist(), strict=True)
        ]
        lines = curves(rows, x, y, "estimate", found.series, strokeWidth=1.6)
        charts.append((title, layered([lines], *_SIZE)))
    approximate = " A centre's own data are taken as normal." * stored.has("shrinkage")
    caption = f"The probability of a positive net benefit for {found.subject}.{approximate}"
    return Drawn(legend_below(panels(charts, 4)), caption + found.left_out)
