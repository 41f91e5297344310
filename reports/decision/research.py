"""Figures of what research would be worth."""

from reports.charts.plots import MAX_SERIES, bars, beside, curves, points, stacked_rows
from reports.charts.vega import (
    INK,
    Axis,
    Drawn,
    by_series,
    layer,
    layered,
    log_span,
    pixels,
    rule,
)
from reports.economics import Units, nearest, own_thresholds, thresholds
from reports.stored import Stored, distinct
from reports.wording import number, part_shown
from schemas.results import Row

_MAX_GROUPS = 30
_WIDTH = 360


def valued_threshold(stored: Stored) -> float:
    """Research is valued at the job's own thresholds alone."""
    return nearest(own_thresholds(stored), thresholds(stored).chosen)


def evppi(stored: Stored) -> Drawn:
    threshold, units = valued_threshold(stored), Units.of(stored)
    groups = sorted(stored.rows("evppi", threshold=threshold), key=lambda r: -(r["evppi"] or 0))
    whole = stored.rows("evpi", threshold=threshold)[0]["evpi"]
    middles, labels, height = stacked_rows([row["group"] for row in groups[:_MAX_GROUPS]])
    rows = []
    for row, middle in zip(groups, middles, strict=False):
        value, error = row["evppi"] or 0, 1.96 * (row["se"] or 0)
        text = "too few draws" if row["evppi"] is None else number(value)
        shown = {"group": row["group"], "evppi": value, "start": 0, "y": middle, "text": text}
        rows.append(shown | {"lower": max(0, value - error), "upper": value + error})
    largest = max(whole, *(row["upper"] for row in rows)) * 1.04 or 1
    x = Axis("evppi", units.costs("EVPPI a person"), (0, largest))
    errors = layer(rows, "rule", {"x": x.at("lower"), "x2": {"field": "upper"}, "y": pixels("y")})
    layers = [bars(rows, x), errors, rule("x", x, whole, dashed=True), labels, beside(rows, _WIDTH)]
    caption = (
        "The gain from knowing each group of parameters exactly, at "
        f"{units.per_effect(threshold)}, with 95% Monte Carlo intervals. The dashed line is the "
        f"EVPI, {units.money(whole)}."
    )
    left_out = part_shown(len(rows), len(groups), "groups")
    return Drawn(layered(layers, _WIDTH, height), caption + left_out)


def _by_size(stored: Stored, column: str) -> tuple[list[Row], list[Row], list[str], Axis]:
    """Each study's curve, which passes through its best size; and those best sizes."""
    threshold = valued_threshold(stored)
    studies = distinct(stored.rows("evsi"), "study")[:MAX_SERIES]
    tried, best = (
        [
            {"study": row["study"], "n": row["n"], column: row[column]}
            for row in stored.rows(table, threshold=threshold)
            if row["study"] in studies
        ]
        for table in ("evsi", "designs")
    )
    x = Axis("n", "Patients in each arm (log scale)", log_span(r["n"] for r in tried), log=True)
    return [*tried, *best], best, studies, x


def evsi(stored: Stored) -> Drawn:
    threshold, units = valued_threshold(stored), Units.of(stored)
    rows, _, studies, x = _by_size(stored, "evsi")
    whole = stored.rows("evpi", threshold=threshold)[0]["evpi"]
    y = Axis("evsi", units.costs("EVSI a person"), (0, whole * 1.05 or 1))
    marks = points(rows, x, y, by_series("study", studies), size=24)
    layers = [rule("y", y, whole, dashed=True), curves(rows, x, y, "study", studies), marks]
    caption = (
        f"The gain from deciding after a study of each size, at {units.per_effect(threshold)}. "
        f"The horizontal dashed line is the EVPI, {units.money(whole)}."
    )
    return Drawn(layered(layers), caption)


def enbs(stored: Stored) -> Drawn:
    threshold, units = valued_threshold(stored), Units.of(stored)
    rows, best, studies, x = _by_size(stored, "enbs")
    large = max(abs(row["enbs"]) for row in rows) >= 5e6
    y = Axis("enbs", units.costs("ENBS"), zero=True, millions=large)
    named = [row | {"text": f"n = {row['n']:,}"} for row in best]
    text = {"x": x.encoding(), "y": y.encoding(), "text": {"field": "text"}}
    layers = [
        rule("y", y, 0),
        curves(rows, x, y, "study", studies),
        points(best, x, y, color=INK, shape="diamond", size=90, opacity=1),
        layer(named, "text", text, dy=-13),
    ]
    caption = (
        f"The population's EVSI less the study's cost, at {units.per_effect(threshold)}. A study "
        "is worthwhile above 0, and the diamond marks its best size."
    )
    return Drawn(layered(layers), caption)
