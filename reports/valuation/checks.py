"""Figures of how well a value set fits its survey."""

import numpy as np

from reports.charts.forest import Estimate, Line, forest
from reports.charts.plots import curves, points
from reports.charts.vega import BLUE, INK, Axis, Drawn, layer, layered, short
from reports.stored import Stored, evenly
from reports.valuation.figures import SURVEY, against_equality, by_country
from reports.wording import number, part_shown

METHODS = {"gp": "Gaussian process", "additive": "Additive model"}
_MAX_POINTS = 1200
_MAX_HELD_OUT = 60


def agreement(stored: Stored) -> Drawn:
    shown, keyed, left_out = by_country(stored)
    every = [row for row in stored.rows("fitted") if (row["country"] or SURVEY) in shown]
    rows = []
    for row in (every[at] for at in evenly(len(every), _MAX_POINTS)):
        mean, error = row["observed"], 1.96 * (row["observed_se"] or 0)
        rows.append(
            {"country": row["country"] or SURVEY, "state": row["state"], "observed": short(mean)}
            | {"predicted": short(row["predicted"])}
            | {"lower": short(mean - error), "upper": short(mean + error)}
        )
    titles = {"predicted": "Predicted mean utility", "observed": "Observed mean value"}
    x, y, equal = against_equality(rows, titles)
    ends = {
        "x": x.encoding(),
        "y": y.at("lower"),
        "y2": {"field": "upper"},
        "color": keyed["color"],
    }
    errors = layer(rows, "rule", ends, opacity=0.45, clip=True)
    rmse = stored.rows("accuracy", scope="fitted")[0]["rmse"]
    caption = (
        "A point for each valued state, with the 95% interval of its observed mean. The root mean "
        f"square error is {number(rmse, 2)}.{part_shown(len(rows), len(every), 'means')}{left_out}"
    )
    return Drawn(layered([equal, errors, points(rows, x, y, keyed, size=26)], 360, 360), caption)


def holdout(stored: Stored) -> Drawn:
    own = stored.spec["method"]
    series = ["Observed", METHODS[own], *(name for key, name in METHODS.items() if key != own)]
    every, lines = stored.rows("holdout"), []
    for row in every[:_MAX_HELD_OUT]:
        pairs = [(row["observed"], row["observed_se"]), (row["predicted"], row["sd"])]
        if "comparator_predicted" in row:
            pairs.append((row["comparator_predicted"], row["comparator_sd"]))
        estimates = [
            Estimate.normal(*pair, name) for pair, name in zip(pairs, series, strict=False)
        ]
        lines.append(Line(": ".join(filter(None, (row["country"], row["state"]))), estimates))
    chart = forest(lines, "Mean utility", null=None, series=series[: len(lines[0].estimates)])
    caption = "States left out of the fit, and then predicted: means ± 1.96 standard errors."
    return Drawn(chart, caption + part_shown(len(lines), len(every), "means"))


def residuals(stored: Stored) -> Drawn:
    bins = stored.rows("residual_histogram")
    total, inner = sum(row["n"] for row in bins), bins[1:-1]
    rows = [
        {"residual": row["lower"], "upper": row["upper"], "base": 0}
        | {"density": row["n"] / total / (row["upper"] - row["lower"])}
        for row in inner
    ]
    reach = inner[-1]["upper"]
    normal = [
        {"residual": short(z), "density": short(np.exp(-z * z / 2) / np.sqrt(2 * np.pi))}
        for z in np.linspace(-reach, reach, 81)
    ]
    x = Axis("residual", "Residual, in standard deviations", (-reach, reach))
    y = Axis("density", "Density", zero=True)
    sides = {
        "x": x.encoding(),
        "x2": {"field": "upper"},
        "y": y.encoding(),
        "y2": {"field": "base"},
    }
    histogram = layer(rows, "rect", sides, color=BLUE, opacity=0.55, stroke="white")
    caption = (
        f"All {total:,} valuations, given each respondent's own effect, with the standard normal "
        f"curve. {bins[0]['n'] + bins[-1]['n']:,} lie beyond ±{reach:g}."
    )
    return Drawn(layered([histogram, curves(normal, x, y, color=INK, strokeWidth=1.4)]), caption)
