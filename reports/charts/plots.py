"""Curves, bars, densities and labelled points."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reports.charts.vega import (
    BLUE,
    HEIGHT,
    PANEL_HEIGHT,
    PANEL_WIDTH,
    WIDTH,
    Axis,
    Chart,
    by_series,
    layer,
    layered,
    pixels,
    short,
    span,
)
from reports.wording import wrapped
from schemas.results import Floats, Row

MAX_SERIES = 12
_ALIGN = {1: "left", 0: "center", -1: "right"}


def curves(
    rows: Sequence[Row], x: Axis, y: Axis, field: str = "", names: Sequence[str] = (), **style: Any
) -> Chart:
    """A line for each of `names`, which are values of `field`; or one line."""
    encoding = {"x": x.encoding(), "y": y.encoding()}
    encoding |= by_series(field, names, "strokeDash") if field else {}
    return layer(rows, "line", encoding, **{"color": BLUE, "strokeWidth": 2, **style})


def points(
    rows: Sequence[Row], x: Axis, y: Axis, keyed: Chart | None = None, **style: Any
) -> Chart:
    encoding = {"x": x.encoding(), "y": y.encoding(), **(keyed or {})}
    style = {"filled": True, "color": BLUE, "opacity": 0.85, "size": 42, **style}
    return layer(rows, "point", encoding, **style)


def band(rows: Sequence[Row], x: Axis, y: Axis, keyed: Chart | None = None) -> Chart:
    """Between each row's `lower` and `upper`."""
    encoding = {"x": x.encoding(), "y": y.at("lower"), "y2": {"field": "upper"}, **(keyed or {})}
    return layer(rows, "area", encoding, color=BLUE, opacity=0.16, clip=True)


def path(rows: Sequence[Row], x: Axis, y: Axis, keyed: Chart | None = None, **style: Any) -> Chart:
    """A line through the rows in their order, cut off at the axes."""
    ordered = [row | {"step": at} for at, row in enumerate(rows)]
    encoding = {"x": x.encoding(), "y": y.encoding(), **(keyed or {})}
    encoding["order"] = {"field": "step", "type": "quantitative"}
    return layer(ordered, "line", encoding, clip=True, **style)


def stacked_rows(labels: Sequence[str], least: int = 22) -> tuple[list[float], Chart, float]:
    """For a chart with a row for each label: each row's middle, the labels, and the height."""
    middles, rows, top = [], [], 2.0
    for label in labels:
        text = wrapped(label)
        room = max(least, 12 * len(text) + 6)
        middles.append(top + room / 2)
        rows.append({"label": "\n".join(text), "y": middles[-1] - 6 * (len(text) - 1)})
        top += room
    encoding = {"y": pixels("y"), "text": {"field": "label"}}
    return middles, layer(rows, "text", encoding, x=-10, align="right"), top + 2


def bars(rows: Sequence[Row], x: Axis, keyed: Chart | None = None) -> Chart:
    """Horizontal, from each row's `start` to its value, at its `y` in pixels."""
    sized = [row | {"top": row["y"] - 7, "bottom": row["y"] + 7} for row in rows]
    encoding = {"x": x.encoding(), "x2": {"field": "start"}, **(keyed or {})}
    return layer(
        sized, "rect", encoding | {"y": pixels("top"), "y2": {"field": "bottom"}}, color=BLUE
    )


def beside(rows: Sequence[Row], width: float) -> Chart:
    """Each row's `text`, to the right of the plot."""
    encoding = {"y": pixels("y"), "text": {"field": "text"}}
    return layer(rows, "text", encoding, x=width + 10, align="left")


def density(values: Floats, count: int = 80) -> list[Row]:
    """A smoothed histogram, reflected at its ends so that a bound such as 0 stays sharp."""
    low, high = np.quantile(values, [0.0005, 0.9995])
    if not high - low > 1e-12 * abs(high):
        return []
    heights, edges = np.histogram(values, count, (low, high), density=True)
    spread = min(values.std(), float(np.diff(np.quantile(values, [0.25, 0.75]))[0]) / 1.34)
    width = max(spread * len(values) ** -0.2 / (edges[1] - edges[0]), 0.5)
    kernel = np.exp(-0.5 * (np.arange(-20, 21) / width) ** 2)
    smooth = np.convolve(np.pad(heights, 20, "symmetric"), kernel / kernel.sum(), "valid")
    middles = (edges[1:] + edges[:-1]) / 2
    return [{"value": short(a), "density": short(b)} for a, b in zip(middles, smooth, strict=True)]


def density_panel(values: Floats, title: str) -> Chart:
    x, y = Axis("value", title, ticks=4), Axis("density", "Density", zero=True, ticks=3)
    encoding = {"x": x.encoding(), "y": y.encoding()}
    area = layer(density(values), "area", encoding, color=BLUE, opacity=0.25, line={"color": BLUE})
    return layered([area], PANEL_WIDTH, PANEL_HEIGHT)


def point_labels(
    rows: Sequence[Row], x: Axis, y: Axis, field: str, others: Sequence[Row] = ()
) -> Chart:
    """Beside each point of a full-size plot, in turn; left out where there is no free place."""
    (x0, x1), (y0, y1) = x.domain or span([]), y.domain or span([])

    def place(row: Row) -> tuple[float, float]:
        return (row[x.field] - x0) / (x1 - x0) * WIDTH, (y1 - row[y.field]) / (y1 - y0) * HEIGHT

    taken = [(a - 4, b - 4, a + 4, b + 4) for a, b in map(place, [*rows, *others])]
    placed = []
    for row in rows:
        (a, b), lines = place(row), wrapped(row[field], 28)
        wide, tall = 5.9 * max(map(len, lines)), 12 * len(lines)
        for left, top in (
            *((a + 8, b + 2), (a - 8 - wide, b - 2 - tall), (a + 8, b - 2 - tall)),
            *((a - 8 - wide, b + 2), (a - wide / 2, b - 9 - tall), (a - wide / 2, b + 9)),
        ):
            right, bottom = left + wide, top + tall
            inside = left > 2 and right < WIDTH + 10 and top > -12 and bottom < HEIGHT
            if inside and not any(
                left < r and right > s and top < u and bottom > t for s, t, r, u in taken
            ):
                taken.append((left, top, right, bottom))
                side = 1 if left > a else -1 if right < a else 0
                anchor = {"left": left + wide * (1 - side) / 2, "align": _ALIGN[side]}
                placed.append({"label": "\n".join(lines), "top": top, **anchor})
                break
    encoding = {"x": pixels("left"), "y": pixels("top"), "text": {"field": "label"}}
    return layer(placed, "text", encoding, baseline="top", align={"expr": "datum.align"})
