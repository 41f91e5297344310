"""Figures of the draws themselves, for every sampled kind."""

from collections.abc import Sequence

import numpy as np

from reports.charts.plots import density_panel
from reports.charts.vega import Axis, Drawn, by_series, layer, layered, panels, short
from reports.kinds import Figure
from reports.stored import Stored, evenly
from reports.wording import part_shown, wrapped

_POINTS_A_CHAIN = 200
_TRACES = 6
_DENSITIES = 18


def _trace(stored: Stored) -> Drawn:
    draws = stored.draws
    known = set(draws.names)
    rows = [row for row in stored.rows("parameters") if row["name"] in known and row["ess_bulk"]]
    slowest = sorted(rows, key=lambda row: row["ess_bulk"])[: _TRACES // 2]
    shown = list({row["name"]: row for row in [*slowest, *rows]}.values())[:_TRACES]
    length = draws.count // draws.chains
    kept = evenly(length, _POINTS_A_CHAIN)
    places = (np.arange(draws.chains)[:, None] * length + kept).ravel()
    values = stored.columns_at([row["name"] for row in shown], places)
    chains = [f"Chain {at + 1}" for at in range(draws.chains)]
    encoding = {
        "x": Axis("draw", "Draw", (0, length), ticks=4).encoding(),
        "y": Axis("value", "Value", ticks=4).encoding(),
        **by_series("chain", chains),
    }
    charts = []
    for row, series in zip(shown, values, strict=True):
        data = [
            {"chain": chains[place // length], "draw": place % length, "value": short(value)}
            for place, value in zip(places.tolist(), series.tolist(), strict=True)
        ]
        line = layer(data, "line", encoding, strokeWidth=0.7, opacity=0.75)
        facts = f"R-hat {row['rhat'] or 0:.3f}, ESS {row['ess_bulk']:,.0f}"
        title = {"text": wrapped(row["name"], 44), "subtitle": facts, "subtitleFontSize": 10}
        charts.append(("", layered([line], 260, 90) | {"title": title}))
    caption = "The parameters that mixed most slowly, then the first of the rest."
    return Drawn(panels(charts, 2), caption + part_shown(len(kept), length, "draws of each chain"))


TRACE = Figure("trace", "Trace plots", _trace)


def densities(stored: Stored, names: Sequence[str], scale: str, caption: str) -> Drawn:
    shown = names[:_DENSITIES]
    values = stored.columns(shown, 100_000)
    charts = [(name, density_panel(row, scale)) for name, row in zip(shown, values, strict=True)]
    return Drawn(panels(charts), caption + part_shown(len(shown), len(names), "parameters"))


def named(stored: Stored, *stems: str) -> list[str]:
    """The draws' columns that are one of `stems`, or are indexed under one."""
    return [name for name in stored.draws.names if name.partition("[")[0] in stems]
