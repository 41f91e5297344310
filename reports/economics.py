"""What decisions and trials share: thresholds, units, the plane and acceptability curves."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reports.charts.plots import MAX_SERIES, curves, path, points
from reports.charts.vega import (
    GREY,
    Axis,
    Chart,
    Drawn,
    by_series,
    layered,
    round_step,
    rule,
    short,
    span,
)
from reports.grids import Grid, league
from reports.kinds import Thresholds
from reports.stored import Stored, distinct, evenly, grouped
from reports.wording import interval, number, part_shown
from schemas.results import Floats, Row
from schemas.units import USUAL_THRESHOLD

VALUES_READ = 4_000_000
"""Past this many costs and effects, the draws are thinned."""
_ENOUGH_THRESHOLDS = 25
_CLOUD = 2400
_ROUNDING = 1e-12
_RADIUS_95 = 2.4477
"""The root of the 95% point of chi-squared on 2 degrees of freedom."""


@dataclass(frozen=True)
class Units:
    cost: str | None = None
    effect: str | None = None
    avoided: bool = False
    """Whether it is less of the effect that is paid for."""

    @classmethod
    def of(cls, stored: Stored) -> "Units":
        return cls(**stored.spec.get("units") or {}, avoided=stored.spec.get("better") == "lower")

    def costs(self, title: str) -> str:
        return f"{title} ({self.cost or 'units of cost'})"

    def effects(self, title: str) -> str:
        return f"{title} ({_plural(self.effect) if self.effect else 'units of effect'})"

    def money(self, value: float | None) -> str:
        if value is None or not self.cost:
            return number(value)
        sign, size = "−" * (value < 0), number(abs(value))
        size = f"{abs(value):.2f}" if "." in size and 0.1 <= abs(value) < 100 else size
        is_symbol = unicodedata.category(self.cost[-1]) == "Sc"
        return sign + self.cost + size if is_symbol else f"{sign}{size} {self.cost}"

    @property
    def _bought(self) -> str:
        unit = self.effect or "unit of effect"
        return unit + " avoided" * (self.avoided and not unit.endswith(("avoided", "averted")))

    def per_effect(self, value: float) -> str:
        return f"{self.money(value)} per {self._bought}"

    def threshold_axis(self, largest: float, ticks: int = 6) -> Axis:
        title = f"Threshold ({self.cost or 'cost'} per {self._bought})"
        return Axis("threshold", title, (0, largest), ticks=ticks)


def _plural(unit: str) -> str:
    """Of a single word such as QALY; a phrase is left as it was given."""
    regular = re.fullmatch(r"[A-Z]{2,}|[a-z-]{2,}([^sxyh ]|[aeiou]y|th)|day", unit)
    return f"{unit}s" if regular else unit


def own_thresholds(stored: Stored) -> list[float]:
    return sorted(distinct(stored.rows("evpi"), "threshold"))


def thresholds(stored: Stored) -> Thresholds:
    own, chosen = own_thresholds(stored), stored.threshold
    if chosen is None:
        chosen = (stored.spec.get("one_way") or {}).get("threshold")
    if chosen is None:
        usual = own[0] <= USUAL_THRESHOLD <= own[-1]
        chosen = nearest(own, USUAL_THRESHOLD) if usual else own[len(own) // 2]
        if not usual and len(own) >= _ENOUGH_THRESHOLDS:
            chosen = own[3 * len(own) // 4]  # The default range has an ICER at its middle.
    spanned = len(own) > 1 and own[0] == 0
    largest = own[-1] if spanned else own[-1] * 5 / 3 or 50_000
    step = round_step(largest / 100)
    return Thresholds(chosen, max(chosen, round(largest / step) * step, own[-1]), step)


def nearest(values: Sequence[float], wanted: float) -> float:
    """Of thresholds. At 0 health counts for nothing, so it stands in for no other."""
    return min(values, key=lambda value: (value == 0 != wanted, abs(value - wanted)))


def threshold_grid(stored: Stored, kinks: Sequence[float | None] = ()) -> list[float]:
    """Fine enough for a smooth curve, however few thresholds the job had."""
    own, limits = own_thresholds(stored), thresholds(stored)
    grid = {own[at] for at in evenly(len(own), 120)} | {0, own[-1], limits.chosen}
    if len(own) < _ENOUGH_THRESHOLDS or limits.largest > own[-1]:
        grid |= {short(each) for each in np.linspace(0, limits.largest, 81)[:-1]} | {limits.largest}
        # Curves may bend sharply just above 0.
        grid |= {short(each) for each in np.linspace(0, limits.largest / 16, 21)}
    sides = [kink * side for kink in kinks if kink for side in (1 - 1e-6, 1 + 1e-6)]
    return sorted(grid | {each for each in sides if each < limits.largest})


@dataclass(frozen=True)
class Choice:
    """Draws of each strategy's outcomes, `[strategy, draw]`, and the job's own tables of them."""

    strategies: Sequence[str]
    cost: Floats
    effect: Floats
    ceac: Sequence[Row]
    evpi: Sequence[Row]

    def at(self, levels: Sequence[float]) -> tuple[list[Row], list[Row]]:
        """Rows of `ceac` and `evpi`: the job's where it has them, else counted from the draws."""
        own, own_evpi = grouped(self.ceac, "threshold"), grouped(self.evpi, "threshold")
        ceac, evpi = [], []
        sizes = np.abs(self.cost).mean(), np.abs(self.effect).mean()
        for level in levels:
            if level in own:
                columns = ("threshold", "strategy", "probability", "optimal")
                ceac += [{column: row[column] for column in columns} for row in own[level]]
                evpi.append({"threshold": level, "evpi": own_evpi[level][0]["evpi"]})
                continue
            net, tie = level * self.effect - self.cost, _ROUNDING * (sizes[0] + level * sizes[1])
            best, means = net.max(axis=0), net.mean(axis=1)
            wins = net >= best - tie
            shares = wins @ (1 / wins.sum(axis=0)) / net.shape[1]
            optimal = (means >= means.max() - tie).tolist()
            ceac += [
                {"threshold": level, "strategy": name, "probability": short(p), "optimal": flag}
                for name, p, flag in zip(self.strategies, shares, optimal, strict=True)
            ]
            gain = float(best.mean() - means.max())
            evpi.append({"threshold": level, "evpi": gain if gain > tie else 0.0})
        return ceac, evpi


PROBABILITY = Axis("probability", "Probability of being cost-effective", (0, 1))


def acceptability(stored: Stored, rows: Sequence[Row], order: Sequence[str]) -> Drawn:
    limits, units = thresholds(stored), Units.of(stored)
    peak = {
        name: max(row["probability"] + row["optimal"] for row in own)
        for name, own in grouped(rows, "strategy").items()
    }
    kept = set(sorted(peak, key=lambda name: -peak[name])[:MAX_SERIES])
    x = units.threshold_axis(limits.largest)
    shown = [row for row in rows if row["strategy"] in kept]
    lines = curves(shown, x, PROBABILITY, "strategy", [name for name in order if name in kept])
    caption = (
        "The share of draws in which each strategy has the highest net benefit. The vertical line "
        f"is at {units.per_effect(limits.chosen)}."
    )
    left_out = part_shown(len(kept), len(peak), "strategies, the likeliest,")
    return Drawn(layered([rule("x", x, limits.chosen, dashed=True), lines]), caption + left_out)


def value_of_certainty(stored: Stored, rows: Sequence[Row], more: str = "") -> Drawn:
    limits, units = thresholds(stored), Units.of(stored)
    x, y = (
        units.threshold_axis(limits.largest),
        Axis("evpi", units.costs("EVPI a person"), zero=True),
    )
    caption = (
        "The expected gain from removing all uncertainty before deciding. The vertical line is at "
        f"{units.per_effect(limits.chosen)}.{more}"
    )
    return Drawn(layered([rule("x", x, limits.chosen, dashed=True), curves(rows, x, y)]), caption)


def ellipse(mean: Floats, covariance: Floats) -> list[Row]:
    """The 95% region of a normal distribution of effect and cost."""
    sd = np.sqrt(np.diag(covariance))
    correlation = np.clip(covariance[0, 1] / sd.prod(), -1, 1) if sd.all() else 0.0
    turn = np.linspace(0, 2 * np.pi, 49)
    circle = np.cos([turn, turn - np.arccos(correlation)])
    effect, cost = mean[:, None] + _RADIUS_95 * sd[:, None] * circle
    return [{"effect": short(e), "cost": short(c)} for e, c in zip(effect, cost, strict=True)]


def ellipse_of(effect: Floats, cost: Floats) -> list[Row]:
    return ellipse(np.array([effect.mean(), cost.mean()]), np.cov(effect, cost))


def plane_axes(rows: Sequence[Row], titles: tuple[str, str], ticks: int = 6) -> tuple[Axis, Axis]:
    x, y = (
        Axis(field, title, span([0, *(row[field] for row in rows)]), ticks=ticks)
        for field, title in zip(("effect", "cost"), titles, strict=True)
    )
    return x, y


def quadrants(x: Axis, y: Axis, threshold: float) -> list[Chart]:
    """The axes through the origin, and the threshold's line as far as the plot reaches."""
    assert x.domain and y.domain
    ends = np.array(x.domain)
    if threshold:
        ends = np.clip(ends, y.domain[0] / threshold, y.domain[1] / threshold)
    line = [{"effect": end, "cost": end * threshold} for end in ends.tolist()]
    dashed = path(line, x, y, color=GREY, strokeDash=[5, 4], strokeWidth=1.2)
    return [rule("x", x, 0), rule("y", y, 0), dashed]


def plane(stored: Stored, choice: Choice, effect_title: str = "Incremental effect") -> Drawn:
    """Against the first strategy."""
    units, threshold = Units.of(stored), thresholds(stored).chosen
    names = choice.strategies[1:]
    effects, costs = (each[1:] - each[0] for each in (choice.effect, choice.cost))
    kept = evenly(effects.shape[1], min(1500, _CLOUD // len(names)))
    cloud, rings, means = [], [], []
    for name, effect, cost in zip(names, effects, costs, strict=True):
        pairs = zip(effect[kept].tolist(), cost[kept].tolist(), strict=True)
        cloud += [{"strategy": name, "effect": short(e), "cost": short(c)} for e, c in pairs]
        rings += [{"strategy": name, **row} for row in ellipse_of(effect, cost)]
        means.append({"strategy": name, "effect": effect.mean(), "cost": cost.mean()})
    titles = units.effects(effect_title), units.costs("Incremental cost")
    x, y = plane_axes([*cloud, *rings], titles)
    keyed = by_series("strategy", names, "shape")
    layers = [
        points(cloud, x, y, keyed, size=9, opacity=0.3),
        *quadrants(x, y, threshold),
        path(rings, x, y, {"color": keyed["color"]}, strokeWidth=1.6),
        points(means, x, y, keyed, size=110, opacity=1, stroke="white", strokeWidth=1.2),
    ]
    caption = (
        f"Against {choice.strategies[0]}: {len(kept):,} of {stored.draws.count:,} draws, with "
        "means and 95% normal ellipses. Points below the dashed line are cost-effective against "
        f"it at {units.per_effect(threshold)}."
    )
    return Drawn(layered(layers, height=340), caption)


def net_benefit_league(stored: Stored, choice: Choice) -> list[Grid]:
    threshold = thresholds(stored).chosen
    net = dict(zip(choice.strategies, threshold * choice.effect - choice.cost, strict=True))

    def cell(row: str, column: str) -> tuple[str, bool]:
        gain = net[row] - net[column]
        lower, upper = np.quantile(gain, [0.025, 0.975]).tolist()
        return interval(float(gain.mean()), lower, upper), lower * upper > 0

    title = f"Incremental net benefit at {Units.of(stored).per_effect(threshold)}"
    note = "Row against column: mean and 95% interval, in bold if that excludes 0."
    return league(title, sorted(net, key=lambda name: -net[name].mean()), cell, note)
