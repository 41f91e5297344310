"""Figures that compare the models of a selection."""

from reports.charts.forest import MAX_LINES, Estimate, Line, forest
from reports.charts.network import network
from reports.charts.plots import beside, stacked_rows
from reports.charts.vega import (
    Axis,
    Chart,
    Drawn,
    by_series,
    layer,
    layered,
    legend_below,
    panels,
    pixels,
    rule,
    span,
)
from reports.meta_analysis.effects import designs
from reports.meta_analysis.scale import Scale, direction
from reports.stored import Stored, grouped
from reports.wording import described, natural_order, part_shown
from schemas.results import Row

MARGIN = 3
_MAX_MODELS = 60
_MAX_COMPARISONS = 2500
_WIDTH = 300


def ranked(stored: Stored) -> list[Row]:
    return sorted(stored.rows("models"), key=lambda row: row["dic"])


def dic(stored: Stored) -> Drawn:
    every = ranked(stored)
    middles, labels, height = stacked_rows([row["label"] for row in every[:_MAX_MODELS]], 18)
    rows: list[Row] = [
        {"label": row["label"], "dic": row["dic"], "y": middle, "text": f"{row['dic']:,.1f}"}
        | {"effects": f"{row['effects'].capitalize()} effects"}
        for row, middle in zip(every, middles, strict=False)
    ]
    limit = every[0]["dic"] + MARGIN
    x = Axis("dic", "DIC (lower is better)", span([limit, *(row["dic"] for row in rows)]))
    keyed = by_series("effects", ["Fixed effects", "Random effects"], "shape")
    encoding = {"x": x.encoding(), "y": pixels("y"), **keyed}
    dots = layer(rows, "point", encoding, filled=True, opacity=1, size=55)
    layers = [rule("x", x, limit, dashed=True), dots, labels, beside(rows, _WIDTH)]
    caption = f"Models to the left of the dashed line are within {MARGIN} of the lowest DIC."
    left_out = part_shown(len(rows), len(every), "models, the best,")
    return Drawn(legend_below(layered(layers, _WIDTH, height)), caption + left_out)


def setting(row: Row) -> str:
    """The covariate values that an effect is at, if any were asked for."""
    values = [f"{key[3:-1]} = {described(row[key])}" for key in row if key.startswith("at[")]
    return f" at {', '.join(values)}" if values else ""


def effects(stored: Stored) -> Drawn:
    scale, lines = Scale.of(stored), []
    for label, rows in grouped(stored.rows("effects"), "label").items():
        lines.append(Line(label[:1].upper() + label[1:]))
        lines += [
            Line(f"{r['treatment']} against {r['versus']}{setting(r)}", [Estimate.of(r, "median")])
            for r in rows
        ]
    caption = (
        "Medians and 95% credible intervals, at the covariates' centres unless values are named. "
        f"Any pale bar is a predictive interval.{direction(stored)}"
    )
    chart = forest(lines[:MAX_LINES], scale.axis, log_ratios=scale.is_ratio)
    return Drawn(chart, caption + part_shown(MAX_LINES, len(lines), "lines"))


def networks(stored: Stored) -> Drawn:
    charts: list[tuple[str, Chart]] = []
    room = _MAX_COMPARISONS
    every = grouped(stored.rows("networks"), "grouping")
    for grouping, rows in every.items():
        studies = designs(rows)
        names = sorted(set().union(*studies), key=natural_order)
        if charts and len(rows) > room:
            break
        room -= len(rows)
        title = "As in the spec" if grouping is None else f"Grouping {grouping}"
        charts.append((title, network(studies, names, radius=75)))
    caption = "A line's width and a circle's area follow the number of studies."
    return Drawn(panels(charts, 2), caption + part_shown(len(charts), len(every), "groupings"))
