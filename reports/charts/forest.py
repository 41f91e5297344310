"""Forest plots: a line for each estimate, with its interval drawn and written out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from reports.charts.vega import (
    BLUE,
    GREY,
    INK,
    Axis,
    Chart,
    by_series,
    layer,
    layered,
    legend_below,
    log_span,
    pixels,
    rule,
    span,
)
from reports.wording import decimals_for, interval, number, ratio_interval, wrapped
from schemas.results import Row

type Writer = Callable[[float, float, float], str]

WIDTH = 300
MAX_LINES = 260
_LARGEST_LOG = 200


@dataclass(frozen=True)
class Estimate:
    middle: float | None
    lower: float | None = None
    upper: float | None = None
    series: str = ""
    predictive: tuple[float, float] | None = None
    sets_scale: bool = True
    """False lets an interval that says nothing run off the axis."""

    @classmethod
    def of(cls, row: Row, middle: str = "mean", series: str = "") -> "Estimate":
        wide = row.get("pred_lower") is not None
        predictive = (row["pred_lower"], row["pred_upper"]) if wide else None
        informed = not row.get("decided_by_prior")
        return cls(row[middle], row["lower"], row["upper"], series, predictive, informed)

    @classmethod
    def normal(cls, mean: float | None, se: float | None, series: str = "") -> "Estimate":
        if mean is None or se is None:
            return cls(mean, series=series)
        return cls(mean, mean - 1.96 * se, mean + 1.96 * se, series)

    def ends(self) -> list[float]:
        ends = (self.middle, self.lower, self.upper, *(self.predictive or ()))
        return [each for each in ends if each is not None]

    def as_ratio(self) -> "Estimate":
        middle, lower, upper = (
            None if each is None else ratio(each) for each in (self.middle, self.lower, self.upper)
        )
        wide = self.predictive and (ratio(self.predictive[0]), ratio(self.predictive[1]))
        return replace(self, middle=middle, lower=lower, upper=upper, predictive=wide)


def ratio(log_ratio: float) -> float:
    return math.exp(min(max(log_ratio, -_LARGEST_LOG), _LARGEST_LOG))


@dataclass(frozen=True)
class Line:
    label: str
    estimates: Sequence[Estimate] = ()
    """A line with none is a heading."""
    pooled: bool = False


def forest(
    lines: Sequence[Line],
    title: str,
    *,
    log_ratios: bool = False,
    null: float | None = 0.0,
    series: Sequence[str] = (),
) -> Chart:
    """With `log_ratios`, estimates are shown as ratios on a log axis."""
    if log_ratios:
        lines = [replace(line, estimates=[e.as_ratio() for e in line.estimates]) for line in lines]
        null = None if null is None else ratio(null)
    estimates = [each for line in lines for each in line.estimates]
    ends = [end for each in estimates if each.sets_scale for end in each.ends()]
    ends = ends or [end for each in estimates for end in each.ends()]
    ends += [] if null is None else [null]
    low, high = log_span(ends or [1.0]) if log_ratios else span(ends)
    x = Axis("estimate", title, (low, high), log=log_ratios, ticks=5)
    write = ratio_interval if log_ratios else _alike(estimates)
    labels, marks, height = _laid_out(lines, low, high, write)

    y = {"y": pixels("y")}
    keyed = by_series("series", series, "shape") if series else {}
    single, pooled = ([m for m in marks if m["pooled"] == flag] for flag in (False, True))
    layers = [] if null is None else [rule("x", x, null)]
    for rows, colour, encoding in ((single, BLUE, keyed), (pooled, INK, {})):
        if rows:
            layers += _intervals(rows, x, colour, encoding)
    for bold in (False, True):
        weight = "bold" if bold else "normal"
        names = [each for each in labels if each["bold"] == bold]
        named, written = ({**y, "text": {"field": field}} for field in ("label", "text"))
        layers.append(layer(names, "text", named, x=-10, align="right", fontWeight=weight))
        rows = pooled if bold else single
        layers.append(layer(rows, "text", written, x=WIDTH + 12, align="left", fontWeight=weight))
    if wide := [mark for mark in marks if "predictive_text" in mark]:
        left = WIDTH + 26 + 5.6 * max(22, *(len(mark["text"]) for mark in marks))
        encoding = {**y, "text": {"field": "predictive_text"}}
        layers.append(layer(wide, "text", encoding, x=left, align="left", color=GREY))
        layers += [_header("Estimate (95% interval)", WIDTH + 12), _header("Predictive", left)]
    return legend_below(layered(layers, WIDTH, height))


def _alike(estimates: Sequence[Estimate]) -> Writer:
    """One number of decimals down the column, unless the intervals differ too much for that."""
    widths = sorted(
        e.upper - e.lower for e in estimates if e.upper and e.lower and e.upper > e.lower
    )
    typical = widths[len(widths) // 2] if widths else 0
    similar = typical and widths[0] > typical / 10
    return partial(interval, decimals=decimals_for(typical) if similar else None)


def _header(text: str, left: float) -> Chart:
    return layer([{}], "text", {}, text=text, x=left, y=-4, align="left", fontWeight="bold")


def _laid_out(
    lines: Sequence[Line], low: float, high: float, write: Writer
) -> tuple[list[Row], list[Row], float]:
    labels, marks, top = [], [], 4.0
    for line in lines:
        text, count = wrapped(line.label), len(line.estimates)
        top += 6 * (not count and top > 4)
        room = max(12 * len(text), 12 * count) + 8
        middle = top + room / 2
        bold = line.pooled or not count
        labels.append({"label": "\n".join(text), "y": middle - 6 * (len(text) - 1), "bold": bold})
        for at, each in enumerate(line.estimates):
            place = {"label": line.label, "y": middle + 12 * (at - (count - 1) / 2)}
            marks.append(place | {"pooled": line.pooled} | _mark(each, low, high, write))
        top += room
    return labels, marks, top + 4


def _mark(each: Estimate, low: float, high: float, write: Writer) -> Row:
    def within(value: float | None) -> float | None:
        return None if value is None else min(max(value, low), high)

    shown = each.middle is not None and low <= each.middle <= high
    mark: Row = {"series": each.series, "estimate": each.middle if shown else None}
    mark |= {"lower": within(each.lower), "upper": within(each.upper)}
    mark |= {"cut": [end for end in (low, high) if end in (mark["lower"], mark["upper"])]}
    if each.middle is None or each.lower is None or each.upper is None:
        return mark | {"text": "not estimable" if each.middle is None else number(each.middle)}
    mark["text"] = write(each.middle, each.lower, each.upper)
    if each.predictive:
        mark["pred_lower"], mark["pred_upper"] = map(within, each.predictive)
        mark["predictive_text"] = write(each.middle, *each.predictive).partition("(")[2][:-1]
    return mark


def _intervals(marks: list[Row], x: Axis, colour: str, keyed: Chart) -> list[Chart]:
    tint: dict[str, Any] = {"color": keyed["color"]} if keyed else {}
    y = {"y": pixels("y"), **tint}
    layers = []
    for lower, upper, style in (
        ("pred_lower", "pred_upper", {"strokeWidth": 7, "opacity": 0.22}),
        ("lower", "upper", {"strokeWidth": 1.6}),
    ):
        if rows := [mark for mark in marks if mark.get(lower) is not None]:
            ends = {"x": x.at(lower), "x2": {"field": upper}}
            layers.append(layer(rows, "rule", y | ends, color=colour, **style))
    solid = {"filled": True, "opacity": 1, "color": colour}
    shape = {"shape": "diamond", "size": 130} if marks[0]["pooled"] else {"size": 48}
    rows = [mark for mark in marks if mark["estimate"] is not None]
    layers.append(layer(rows, "point", {**y, **keyed, "x": x.encoding()}, **solid, **shape))
    for end, arrow in zip(x.domain or (), ("triangle-left", "triangle-right"), strict=True):
        if rows := [mark | {"estimate": end} for mark in marks if end in mark["cut"]]:
            layers.append(layer(rows, "point", {**y, "x": x.encoding()}, shape=arrow, **solid))
    return layers
