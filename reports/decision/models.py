"""Figures of a decision's model: its sensitivity, its variations and its cohorts."""

import re

from reports.charts.plots import MAX_SERIES, bars, beside, curves, stacked_rows
from reports.charts.vega import (
    Axis,
    Drawn,
    by_series,
    layered,
    legend_below,
    panels,
    rule,
    short,
    span,
)
from reports.decision.research import valued_threshold
from reports.economics import Units
from reports.stored import Stored, distinct, evenly, grouped
from reports.wording import listed, number, part_shown
from schemas.results import Row

_MAX_BARS = 25
_MAX_COHORTS = 12
_TRACE_POINTS = 7000
_WIDTH = 340


def tornado(stored: Stored) -> Drawn:
    units, every = Units.of(stored), stored.rows("one_way")
    shown = ([row for row in every if row["swing"] > 1e-9 * every[0]["swing"]] or every)[:_MAX_BARS]
    first, sides = shown[0], {"low": "Parameter low", "high": "Parameter high"}
    middles, labels, height = stacked_rows([row["parameter"] for row in shown])
    rows, ranges = [], []
    for row, middle in zip(shown, middles, strict=True):
        ranges.append({"y": middle, "text": f"{number(row['low'])} to {number(row['high'])}"})
        rows += [
            {"parameter": row["parameter"], "side": name, "value": row[side], "y": middle}
            | {"start": row["net_benefit"], "net_benefit": row[f"net_benefit_{side}"]}
            for side, name in sides.items()
        ]
    # Where both ends fall on one side, the shorter bar lies on top.
    rows.sort(key=lambda row: -abs(row["net_benefit"] - row["start"]))
    domain = span([first["net_benefit"], *(row["net_benefit"] for row in rows)])
    x = Axis("net_benefit", units.costs("Incremental net monetary benefit"), domain, ticks=5)
    layers = [bars(rows, x, by_series("side", [*sides.values()])), labels, beside(ranges, _WIDTH)]
    layers.append(rule("x", x, first["net_benefit"]))
    turns = any(row["changes_decision"] for row in shown)
    fixed = _not_varied(stored)
    caption = (
        f"{first['strategy']} against {first['versus']} at {units.per_effect(first['threshold'])}, "
        "as each parameter goes over the range on the right, with the rest at the base case. "
        + (
            "The decision turns at the dashed line."
            if turns
            else "None of these turns the decision."
        )
        + f" Uncertain but not varied: {listed(fixed)}." * bool(fixed)
        + part_shown(len(shown), len(every), "parameters, those that matter most,")
    )
    layers += [rule("x", x, 0, dashed=True)] * turns
    return Drawn(legend_below(layered(layers, _WIDTH, height)), caption)


def _not_varied(stored: Stored) -> list[str]:
    """Of the uncertain inputs. A range in the spec moves its parameter in every subgroup."""
    bars = distinct(stored.rows("one_way"), "parameter")
    varied = {name for bar in bars for name in re.split(r"(?<=\]) and | and (?=\w+\[)", bar)}
    layers = [stored.spec, *stored.spec["subgroups"].values()]
    given = [item for layer in layers for item in layer["parameters"].items()]
    inputs = [name for name, value in given if isinstance(value, dict)]
    drawn = [row["name"] for row in stored.rows("parameters") if row["sd"]]
    return [
        name
        for name in drawn
        if re.split(r"[.\[]", name)[0] in inputs and not {name, name.split("[")[0]} & varied
    ]


def scenarios(stored: Stored) -> Drawn:
    return _variations(
        stored, stored.rows("scenarios", threshold=valued_threshold(stored)), "scenario"
    )


def subgroups(stored: Stored) -> Drawn:
    return _variations(stored, base_subgroups(stored), "subgroup")


def base_subgroups(stored: Stored) -> list[Row]:
    rows = stored.rows("subgroups", threshold=valued_threshold(stored))
    return [row for row in rows if row.get("scenario") == rows[0].get("scenario")]


def _variations(stored: Stored, cases: list[Row], column: str) -> Drawn:
    threshold, units = valued_threshold(stored), Units.of(stored)
    middles, labels, height = stacked_rows([row[column] for row in cases])
    rows = [
        {column: row[column], "optimal": row["optimal"], "probability": row["probability"]}
        | {"evpi": row["evpi"], "start": 0, "y": middle, "text": number(row["evpi"])}
        for row, middle in zip(cases, middles, strict=True)
    ]
    keyed = by_series("optimal", distinct(rows, "optimal"))
    chance = Axis("probability", "Probability that the optimal strategy is best", (0, 1), ticks=4)
    value = Axis("evpi", units.costs("EVPI a person"), zero=True, ticks=3)
    left = layered([bars(rows, chance, keyed), labels], 220, height)
    right = layered([bars(rows, value, keyed), beside(rows, 180)], 180, height)
    caption = (
        f"At {units.per_effect(threshold)}. The colour is the strategy with the highest expected "
        f"net benefit in that {column}."
    )
    return Drawn(legend_below(panels([("", left), ("", right)], 2)), caption)


def cohort_trace(stored: Stored) -> Drawn:
    trace = stored.rows("trace")
    keys = [key for key in ("subgroup", "strategy", "node") if key in trace[0]]
    keys = [key for key in keys if key == "strategy" or len(distinct(trace, key)) > 1]
    cohorts = grouped(trace, *keys, "")
    peaks = {
        state: max(row["occupancy"] for row in rows)
        for state, rows in grouped(trace, "state").items()
    }
    fullest = sorted(peaks, key=lambda state: -peaks[state])[:MAX_SERIES]
    states = [state for state in peaks if state in fullest]
    shown = list(cohorts.items())[:_MAX_COHORTS]
    most = max(20, _TRACE_POINTS // (len(shown) * len(states)))
    y = Axis("occupancy", "Share of the cohort", (0, 1), ticks=5)
    charts = []
    for key, rows in shown:
        times = distinct(rows, "time")
        kept = {times[at] for at in evenly(len(times), most)} | {times[-1]}
        data = [
            {"time": row["time"], "state": row["state"], "occupancy": short(row["occupancy"])}
            for row in rows
            if row["time"] in kept and row["state"] in fullest
        ]
        x = Axis("time", "Time (years)", (0, times[-1] or 1), ticks=5)
        title = ": ".join(str(part) for part in key if part is not None)
        charts.append((title, layered([curves(data, x, y, "state", states)], 250, 160)))
    caption = (
        "The share of those who enter the cohort that is in each state, in the base case."
        + part_shown(len(shown), len(cohorts), "cohorts")
        + part_shown(len(states), len(peaks), "states, the fullest,")
    )
    return Drawn(panels(charts, 2), caption)
