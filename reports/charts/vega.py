"""The style, axes and layers that all charts share."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from reports.wording import plain, wrapped
from schemas.results import Row

type Chart = dict[str, Any]

# Okabe and Ito's colours, less yellow. Dashes and shapes repeat them for print in grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222")
BLUE = COLOURS[0]
INK, GREY, PALE = "#222222", "#707070", "#c8c8c8"
DASHES = ([1, 0], [7, 3], [2, 2], [9, 3, 2, 3], [4, 4], [12, 3])
SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross")
WIDTH, HEIGHT = 480, 300
PANEL_WIDTH, PANEL_HEIGHT = 180, 125
PADDING = 10

_LEGEND_LINES = r"split(replace(datum.label, regexp('(.{22,34}) (?=.{6})', 'g'), '$1\n'), '\n')"
_CONFIG: dict[str, Any] = {
    # Descriptions of single marks would double an SVG's size.
    "aria": False,
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "view": {"stroke": None},
    "text": {"fontSize": 11, "color": INK, "lineBreak": "\n", "lineHeight": 12},
    "title": {"fontSize": 11, "color": INK},
    "axis": {
        **{"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal"},
        **{"gridColor": "#ececec", "domainColor": GREY, "tickColor": GREY, "titlePadding": 8},
        **{"labelFlush": False, "labelSeparation": 6},
    },
    "legend": {
        **{"labelFontSize": 11, "titleFontSize": 11, "labelLimit": 0, "symbolLimit": 0},
        **{"symbolOpacity": 1, "rowPadding": 4},
    },
}


class Drawn(NamedTuple):
    chart: Chart
    caption: str


@dataclass(frozen=True)
class Axis:
    field: str
    title: str | None
    domain: tuple[float, float] | None = None
    log: bool = False
    zero: bool = False
    whole: bool = False
    millions: bool = False
    ticks: int = 6

    def encoding(self) -> Chart:
        scale: Chart = {"type": "log"} if self.log else {"zero": self.zero}
        axis: Chart = {"tickCount": self.ticks}
        if self.domain:
            scale |= {"domain": list(self.domain), "nice": False}
            if self.log:
                axis = {"values": _log_ticks(*self.domain), "tickCount": 30, "labelOverlap": True}
                axis["labelExpr"] = "format(datum.value, ',~g')"
        if self.whole and not self.log:
            axis |= {"tickMinStep": 1, "format": ",d"}
        title = self.title
        if self.millions:
            axis["labelExpr"] = "format(datum.value / 1e6, ',~g')"
            title = f"{title}, millions"
        axis["title"] = title and wrapped(title, 25 if self.ticks < 5 else 56)
        return {"field": self.field, "type": "quantitative", "scale": scale, "axis": axis}

    def at(self, field: str) -> Chart:
        """Another field on the same scale."""
        return self.encoding() | {"field": field}


def _log_ticks(low: float, high: float) -> list[float]:
    decades = math.log10(high / low)
    if decades < 0.8:
        step = round_step((high - low) / 6)
        return [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
    stride = math.ceil(decades / 6)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    factors = (1, 2, 5) if decades < 3 else (1,)
    ticks = (f * 10.0**power for power in powers if power % stride == 0 for f in factors)
    return [tick for tick in ticks if low <= tick <= high]


def round_step(least: float) -> float:
    unit = 10.0 ** math.floor(math.log10(least))
    return next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= least * 0.999)


def span(values: Iterable[float | None], pad: float = 0.05) -> tuple[float, float]:
    known = [value for value in values if value is not None] or [0.0]
    low, high = float(min(known)), float(max(known))
    margin = pad * (high - low) if high > low else abs(high) / 10 or 1
    return low - margin, high + margin


def log_span(values: Iterable[float]) -> tuple[float, float]:
    low, high = span(map(math.log, values))
    return math.exp(low), math.exp(high)


def short(value: float) -> float:
    """As many digits as a picture can use."""
    return float(f"{value:.7g}")


def layer(rows: Sequence[Row], mark: str, encoding: Mapping[str, Any], **style: Any) -> Chart:
    values = [
        {key: _text(each) if isinstance(each, str) else each for key, each in row.items()}
        for row in rows
    ]
    return {"data": {"values": values}, "mark": {"type": mark, **style}, "encoding": {**encoding}}


def _text(value: str) -> str:
    return "\n".join(map(plain, value.split("\n")))


def layered(layers: Iterable[Chart], width: float = WIDTH, height: float = HEIGHT) -> Chart:
    return {"width": width, "height": height, "layer": list(layers)}


def pixels(field: str) -> Chart:
    return {"field": field, "type": "quantitative", "scale": None}


def rule(channel: str, axis: Axis, value: float, *, dashed: bool = False) -> Chart:
    style = {"strokeDash": [4, 3]} if dashed else {}
    return layer([{axis.field: value}], "rule", {channel: axis.encoding()}, color=GREY, **style)


def by_series(field: str, names: Sequence[str], *channels: str, legend: bool = True) -> Chart:
    """Tells series apart by colour and by each of `channels`, under one legend."""
    ranges: dict[str, Sequence[Any]] = {"color": COLOURS, "strokeDash": DASHES, "shape": SHAPES}
    domain = [_text(name) for name in names]
    key: Chart = {"title": None, "labelExpr": _LEGEND_LINES}
    if "strokeDash" in channels:
        key |= {"symbolType": "stroke", "symbolSize": 700, "symbolStrokeWidth": 2}
    return {
        channel: {
            "field": field,
            "type": "nominal",
            "scale": {
                "domain": domain,
                "range": [ranges[channel][at % len(ranges[channel])] for at in range(len(domain))],
            },
            "legend": key if legend else None,
        }
        for channel in ("color", *channels)
    }


def panels(charts: Iterable[tuple[str, Chart]], columns: int = 3) -> Chart:
    titled = [
        {"title": wrapped(title, int(chart["width"] / 6))} | chart if title else chart
        for title, chart in charts
    ]
    if len(titled) == 1:
        return titled[0]
    shared = dict.fromkeys(("color", "shape", "strokeDash"), "shared")
    return {"concat": titled, "columns": columns, "spacing": 22, "resolve": {"scale": shared}}


def legend_below(chart: Chart) -> Chart:
    return chart | {"config": {"legend": {"orient": "bottom", "direction": "vertical"}}}


def standalone(chart: Chart, title: str = "", caption: str = "") -> Chart:
    chart = dict(chart)
    config = _CONFIG | {"legend": _CONFIG["legend"] | chart.pop("config", {}).get("legend", {})}
    if title:
        chart = {"vconcat": [chart]} if "title" in chart else chart
        chart["description"] = plain(f"{title}. {caption}")
        chart["title"] = {
            **{"text": title, "subtitle": textwrap.wrap(plain(caption), 104), "anchor": "start"},
            **{"fontSize": 14, "subtitleFontSize": 11, "subtitleColor": "#555555", "offset": 14},
            "subtitlePadding": 6,
        }
    schema = "https://vega.github.io/schema/vega-lite/v6.json"
    return {"$schema": schema, **chart, "background": "white", "padding": PADDING, "config": config}
