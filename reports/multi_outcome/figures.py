"""Figures of a synthesis over instruments. Each has its own units, and so its own axis."""

from reports.charts.forest import MAX_LINES, Estimate, Line, forest
from reports.charts.network import network
from reports.charts.plots import beside, stacked_rows
from reports.charts.vega import (
    BLUE,
    Axis,
    Drawn,
    layer,
    layered,
    legend_below,
    panels,
    pixels,
    rule,
    short,
    span,
)
from reports.stored import Stored, distinct, grouped
from reports.wording import counted, part_shown

_MAX_PANELS = 20
_MAX_POINTS = 2000
_SERIES = ("Observed", "Fitted")


def outcomes(stored: Stored) -> list[str]:
    return distinct(stored.rows("effects"), "outcome")


def effects(stored: Stored) -> Drawn:
    every = grouped(stored.rows("effects"), "outcome")
    most = max(1, min(_MAX_PANELS, MAX_LINES // len(next(iter(every.values())))))
    charts = []
    for outcome, rows in list(every.items())[:most]:
        lines = [Line(row["treatment"] or outcome, [Estimate.of(row)]) for row in rows]
        charts.append(("", forest(lines, f"Mean difference in {outcome}")))
    wide = stored.has("predictive")
    caption = (
        f"Means and 95% credible intervals against {stored.spec['reference']}, in each "
        "instrument's own units."
        + " The pale bar is the 95% predictive interval for a new study." * wide
        + part_shown(most, len(every), "instruments")
    )
    return Drawn(panels(charts, 1), caption)


def mappings(stored: Stored) -> Drawn:
    source = stored.spec["baseline_outcome"]
    rows = stored.rows("mappings", **{"from": source})
    lines = [Line(row["to"], [Estimate.of(row, "median")]) for row in rows]
    caption = (
        f"The effect on each instrument that goes with an effect of 1 on {source}: medians and 95% "
        "credible intervals. A mapping has a sign, so the axis is linear."
    )
    return Drawn(forest(lines, f"Units for each unit of {source}"), caption)


def residuals(stored: Stored) -> Drawn:
    names, every = outcomes(stored), stored.rows("residuals")
    middles, labels, height = stacked_rows(names, 34)
    kept = sorted(every, key=lambda row: -abs(row["standardised"]))[:_MAX_POINTS]
    rows, counts = [], []
    for name, middle in zip(names, middles, strict=True):
        own = [row for row in kept if row["outcome"] == name]
        counts.append({"y": middle, "text": counted(len(own), "estimate")})
        rows += [
            {"study": row["study"], "outcome": name, "standardised": short(row["standardised"])}
            | {"y": middle + 4 * (at % 3 - 1)}
            for at, row in enumerate(own)
        ]
    domain = span([-2.2, 2.2, *(row["standardised"] for row in rows)])
    x = Axis("standardised", "Observed less fitted effect, in standard errors", domain)
    dots = layer(rows, "circle", {"x": x.encoding(), "y": pixels("y")}, color=BLUE, size=44)
    limits = [rule("x", x, at, dashed=bool(at)) for at in (-1.96, 0, 1.96)]
    caption = (
        "A point for each reported effect. An instrument whose points all lie on one side is "
        "mapped "
        "poorly. The dashed lines are at ±1.96." + part_shown(len(kept), len(every), "residuals")
    )
    return Drawn(layered([*limits, dots, labels, beside(counts, 400)], 400, height), caption)


def studies(stored: Stored) -> Drawn:
    every, charts, room = stored.rows("residuals"), [], MAX_LINES // 2
    for outcome in outcomes(stored)[:_MAX_PANELS]:
        rows = stored.rows("residuals", outcome=outcome)[:room]
        room -= len(rows)
        lines = [
            Line(
                f"{row['study']}: {row['treatment']}"
                + f" against {row['versus']}" * (row["versus"] != stored.spec["reference"]),
                [
                    Estimate.normal(row["observed"], row["se"], _SERIES[0]),
                    Estimate(row["fitted"], series=_SERIES[1]),
                ],
            )
            for row in rows
        ]
        if lines:
            charts.append(("", forest(lines, f"Mean difference in {outcome}", series=_SERIES)))
    left_out = part_shown(MAX_LINES // 2 - room, len(every), "effects")
    caption = f"Each reported effect with its 95% interval, and the model's mean for it.{left_out}"
    return Drawn(legend_below(panels(charts, 1)), caption)


def instruments(stored: Stored) -> Drawn:
    reported = [
        distinct(rows, "outcome") for rows in grouped(stored.rows("residuals"), "study").values()
    ]
    caption = (
        "A line joins instruments that a study reports together, which is what informs their "
        "mapping. Its width and a circle's area follow the number of studies."
    )
    return Drawn(network(reported, outcomes(stored)), caption)
