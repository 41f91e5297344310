"""Figures that compare a decision's strategies."""

from reports import economics
from reports.charts.plots import MAX_SERIES, path, point_labels, points
from reports.charts.vega import GREY, Axis, Drawn, by_series, layered, span
from reports.economics import VALUES_READ, Choice, Units
from reports.stored import Stored, distinct
from reports.wording import number, part_shown
from schemas.results import Row

_STATUSES = {
    "frontier": "On the frontier",
    "dominated": "Dominated",
    "extendedly_dominated": "Extendedly dominated",
}


def choice_of(stored: Stored, names: list[str] | None = None) -> Choice:
    """Cheapest first."""
    names = names or distinct(stored.rows("strategies"), "strategy")
    columns = [f"{quantity}_{name}" for quantity in ("cost", "effect") for name in names]
    cost, effect = stored.columns(columns, VALUES_READ // len(columns)).reshape(2, len(names), -1)
    return Choice(names, cost, effect, stored.rows("ceac"), stored.rows("evpi"))


def _curves(stored: Stored) -> tuple[list[Row], list[Row]]:
    icers = [row["icer"] for row in stored.rows("strategies")]
    return choice_of(stored).at(economics.threshold_grid(stored, icers))


def _order(stored: Stored) -> list[str]:
    """The cheapest comes last, so that the others have the colours that they have in the plane."""
    cheapest, *others = distinct(stored.rows("strategies"), "strategy")
    return [*others, cheapest]


def ceac(stored: Stored) -> Drawn:
    return economics.acceptability(stored, _curves(stored)[0], _order(stored))


def ceaf(stored: Stored) -> Drawn:
    rows, order = _curves(stored)[0], _order(stored)
    optimal = [row for row in rows if row["optimal"]]
    limits, units = economics.thresholds(stored), Units.of(stored)
    chart = economics.acceptability(stored, optimal, order).chart
    if len(order) <= MAX_SERIES:  # Each keeps its colour, even if some are never optimal.
        chart["layer"][-1]["encoding"] |= by_series("strategy", order, "strokeDash")
    caption = (
        "The probability that the strategy with the highest expected net benefit is the best. Each "
        f"break is at an ICER. The vertical line is at {units.per_effect(limits.chosen)}."
    )
    return Drawn(chart, caption)


def evpi(stored: Stored) -> Drawn:
    scaled = [row for row in stored.rows("evpi") if row["evpi"] and row["population_evpi"]]
    people = [row["population_evpi"] / row["evpi"] for row in scaled]
    more = f" The discounted population is {number(people[0])}." if people else ""
    return economics.value_of_certainty(stored, _curves(stored)[1], more)


def plane(stored: Stored) -> Drawn:
    cheapest, *others = stored.rows("strategies")
    kept = distinct(sorted(others, key=lambda row: row["status"] != "frontier"), "strategy")
    names = [row["strategy"] for row in others if row["strategy"] in kept[: MAX_SERIES // 2 + 1]]
    chart, caption = economics.plane(stored, choice_of(stored, [cheapest["strategy"], *names]))
    left_out = part_shown(len(names), len(others), "others, the frontier's first,")
    return Drawn(chart, caption + left_out)


def frontier(stored: Stored) -> Drawn:
    units = Units.of(stored)
    rows: list[Row] = [
        {key: row[key] for key in ("strategy", "cost", "effect", "icer")}
        | {"status": _STATUSES[row["status"]], "label": row["strategy"]}
        for row in sorted(stored.rows("strategies"), key=lambda row: row["status"] != "frontier")
    ]
    efficient = [row for row in rows if row["status"] == _STATUSES["frontier"]]
    for row in efficient:
        row["label"] += (
            f" (ICER\u00a0{units.money(row['icer'])})" if row["icer"] is not None else ""
        )
    x = Axis("effect", units.effects("Expected effect"), span((r["effect"] for r in rows), 0.12))
    y = Axis("cost", units.costs("Expected cost"), span((r["cost"] for r in rows), 0.14))
    statuses = list(_STATUSES.values())
    keyed = by_series("status", statuses, "shape")
    keyed["color"]["legend"]["values"] = distinct(rows, "status")
    layers = [
        path(efficient, x, y, color=GREY, strokeWidth=1.4),
        points(rows, x, y, keyed, size=80, opacity=1),
        point_labels(rows if len(rows) <= 15 else efficient, x, y, "label", rows),
    ]
    caption = (
        "Each strategy on the frontier is optimal at some threshold. Its ICER is against the one "
        "before it, and is the slope of the line between them."
    )
    return Drawn(layered(layers), caption)
