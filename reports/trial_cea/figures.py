"""Figures of a trial as a whole, and forests of its centres."""

import numpy as np

from reports import economics
from reports.charts.forest import MAX_LINES, Estimate, Line, forest
from reports.charts.plots import band, curves
from reports.charts.vega import Axis, Drawn, by_series, layered, rule, short
from reports.economics import Units, threshold_grid, thresholds
from reports.stored import Stored, distinct
from reports.trial_cea.scopes import OVERALL, Place, choices, effect_title
from reports.wording import part_shown
from schemas.results import Row

ALONE, SHRUNKEN = "The centre's own data (unadjusted)", "Hierarchical model"
_POOLING = {
    "hierarchical": "Centres borrow strength, so each is shrunk from its own data's estimate.",
    "separate": "Each centre is estimated from its own patients.",
    "pooled": "All patients are pooled.",
}


def _curves(stored: Stored) -> tuple[list[Row], list[Row]]:
    icers = [row["icer"] for row in OVERALL.rows(stored, "icer")]
    return choices(stored)[0].at(threshold_grid(stored, icers))


def ceac(stored: Stored) -> Drawn:
    rows = _curves(stored)[0]
    control, *arms = distinct(rows, "strategy")
    return economics.acceptability(stored, rows, [*arms, control])


def evpi(stored: Stored) -> Drawn:
    return economics.value_of_certainty(stored, _curves(stored)[1])


def plane(stored: Stored) -> Drawn:
    return economics.plane(stored, choices(stored)[0], effect_title(stored))


def net_benefit(stored: Stored) -> Drawn:
    (choice,), units, limits = choices(stored), Units.of(stored), thresholds(stored)
    arms, rows = choice.strategies[1:], []
    for arm, cost, effect in zip(arms, choice.cost[1:], choice.effect[1:], strict=True):
        for level in np.linspace(0, limits.largest, 41):
            net = level * effect - cost
            lower, upper = map(short, np.quantile(net, [0.025, 0.975]))
            row = {"arm": arm, "threshold": short(level), "mean": short(net.mean())}
            rows.append(row | {"lower": lower, "upper": upper})
    x = units.threshold_axis(limits.largest)
    y = Axis("mean", units.costs("Incremental net benefit"), zero=True)
    layers = [band(rows, x, y, by_series("arm", arms)), rule("y", y, 0)]
    layers += [rule("x", x, limits.chosen, dashed=True), curves(rows, x, y, "arm", arms)]
    caption = (
        f"Overall, against {stored.spec['control']}: means and 95% credible bands. The vertical "
        f"line is at {units.per_effect(limits.chosen)}."
    )
    return Drawn(layered(layers), caption)


def differences(quantity: str, stored: Stored) -> Drawn:
    units, control, lines = Units.of(stored), stored.spec["control"], []
    arms = distinct(stored.rows("increments"), "arm")
    room, total = MAX_LINES // (2 * len(arms)), 0
    for arm in arms:
        rows = stored.rows("increments", arm=arm, quantity=quantity)
        own = {row["centre"]: row for row in stored.rows("shrinkage", arm=arm, quantity=quantity)}
        centres = [row for row in rows if row["scope"] == "centre"]
        total = max(total, len(centres))
        lines += [Line(f"{arm} against {control}")] * (len(arms) > 1)
        lines += [_centre(row, own.get(row["centre"])) for row in centres[:room]]
        lines += _common(list(own.values()))
        for row in (row for row in rows if row["scope"] != "centre"):
            label = Place(row["scope"], row["centre"], row["subgroup"]).label
            lines.append(Line(label, [Estimate.of(row)], pooled=True))
    title = (units.costs if quantity == "cost" else units.effects)(f"Difference in {quantity}")
    series = (SHRUNKEN, ALONE) if stored.has("shrinkage") else ()
    subject = arms[0] if len(arms) == 1 else "each arm"
    caption = (
        f"Means and 95% intervals, for {subject} against {control}. "
        f"{_POOLING[stored.spec['pooling']]}" + part_shown(room, total, "centres")
    )
    return Drawn(forest(lines, title, series=series), caption)


def _centre(row: Row, own: Row | None) -> Line:
    if own is None:
        return Line(row["centre"], [Estimate.of(row)])
    alone = Estimate.normal(own["observed"], own["observed_se"], ALONE)
    return Line(
        f"{row['centre']} (n = {own['patients']:,})", [alone, Estimate.of(row, series=SHRUNKEN)]
    )


def _common(own: list[Row]) -> list[Line]:
    """What complete pooling would give, to set beside the hierarchical model."""
    known = [(row["observed"], row["observed_se"] ** -2) for row in own if row["observed_se"]]
    if not known:
        return []
    values, weights = np.array(known).T
    common = Estimate.normal(
        float(np.average(values, weights=weights)), float(weights.sum() ** -0.5)
    )
    return [Line("One common difference (unadjusted)", [common], pooled=True)]
