"""Figures that test the model: fit, heterogeneity, consistency and influence."""

import numpy as np

from reports.chains import densities, named
from reports.charts.forest import MAX_LINES, Estimate, Line, forest
from reports.charts.plots import path, point_labels, points
from reports.charts.vega import PALE, Axis, Drawn, layered, rule, short, span
from reports.meta_analysis.scale import Scale
from reports.stored import Stored, grouped
from reports.wording import number, part_shown
from schemas.results import Row

_MAX_POINTS = 2000
_NAMED = 8
_EVIDENCE = ("Direct", "Indirect", "Network")


def _worst(stored: Stored) -> tuple[list[Row], str]:
    """Those that fit worst come first."""
    rows: list[Row] = [
        {"place": place, "label": ": ".join(filter(None, (row["study"], row["treatment"])))}
        | {"deviance": short(row["deviance"] / max(row["data_points"], 1))}
        | {"residual": short(row["residual"] / max(row["data_points"], 1) ** 0.5)}
        | {"leverage": short(row["leverage"] / max(row["data_points"], 1))}
        for place, row in enumerate(stored.rows("deviance"), 1)
    ]
    rows.sort(key=lambda row: -row["deviance"] - row["leverage"])
    return rows[:_MAX_POINTS], part_shown(_MAX_POINTS, len(rows), "arms, the worst fitted,")


def deviance(stored: Stored) -> Drawn:
    rows, left_out = _worst(stored)
    fit, count = stored.rows("fit")[0], len(stored.rows("deviance"))
    x = Axis(
        "place", "Arm, or study of contrasts, in the order of studies", (0, count + 1), whole=True
    )
    top = 1.15 * max(2.5, *(row["deviance"] for row in rows))
    y = Axis("deviance", "Mean residual deviance a data point", (0, top))
    poor = sorted((row for row in rows if row["deviance"] > 2), key=lambda row: -row["deviance"])
    layers = [rule("y", y, 1, dashed=True), points(rows, x, y, size=30)]
    layers.append(point_labels(poor[:_NAMED], x, y, "label", rows))
    caption = (
        f"A point that fits adds about 1. The total is {fit['resdev']:,.1f} on "
        f"{fit['data_points']:,} data points. The worst above 2 are named."
    )
    return Drawn(layered(layers), caption + left_out)


def leverage(stored: Stored) -> Drawn:
    rows, left_out = _worst(stored)
    reach = 1.1 * max(2.2, *(abs(row["residual"]) for row in rows))
    x = Axis("residual", "Signed root of the residual deviance", (-reach, reach))
    low, high = span([0, 3.1, *(row["leverage"] for row in rows)])
    y = Axis("leverage", "Leverage", (low, high))
    layers = []
    for level in (1, 2, 3):
        roots = np.linspace(-1, 1, 41) * level**0.5
        parabola = [{"residual": short(r), "leverage": short(level - r**2)} for r in roots]
        layers.append(path(parabola, x, y, color=PALE, strokeWidth=1.2))
    poor = [row for row in rows if row["deviance"] + row["leverage"] > 3][:_NAMED]
    layers += [points(rows, x, y, size=30), point_labels(poor, x, y, "label", rows)]
    caption = (
        "The curves join points that add 1, 2 and 3 to the DIC for each data point. Those outside "
        "the last fit poorly, and the worst are named."
    )
    return Drawn(layered(layers), caption + left_out)


def spreads(stored: Stored) -> Drawn:
    names = named(stored, "tau", "class_sd", "baseline_sd", "beta_sd", "beta")
    caption = (
        "tau is the SD of true effects between studies; beta is a slope, per unit of its covariate."
    )
    return densities(stored, names, "Value on the link scale", caption)


def node_splits(stored: Stored) -> Drawn:
    scale, every, lines = Scale.of(stored), stored.rows("node_splits"), []
    shown = sorted(every, key=lambda row: row["p"])[: MAX_LINES // 3]
    for row in shown:
        split = [
            Estimate.of(
                {end: row[f"{name}_{end}"] for end in ("lower", "upper")}
                | {"mean": row[name], "decided_by_prior": row["decided_by_prior"]},
                series=name.capitalize(),
            )
            for name in ("direct", "indirect")
        ]
        whole = Estimate.normal(row["network"], row["network_sd"], _EVIDENCE[2])
        label = f"{row['treatment']} against {row['versus']} (p\u00a0=\u00a0{number(row['p'], 2)})"
        lines.append(Line(label, [*split, whole]))
    caption = (
        "Means and 95% intervals, the network's by a normal approximation. A small p says that "
        "direct and indirect evidence disagree." + part_shown(len(shown), len(every), "splits")
    )
    return Drawn(forest(lines, scale.axis, log_ratios=scale.is_ratio, series=_EVIDENCE), caption)


def leave_one_out(stored: Stored) -> Drawn:
    scale, lines = Scale.of(stored), []
    for treatment, rows in grouped(stored.rows("leave_one_out"), "treatment").items():
        versus = rows[0]["versus"]
        lines.append(Line(f"{treatment} against {versus}" if versus else treatment))
        for row in stored.rows("effects", treatment=treatment):
            lines.append(
                Line("All studies", [Estimate.of(row | {"pred_lower": None}, "median")], True)
            )
        lines += [Line(f"Without {row['without']}", [Estimate.of(row, "median")]) for row in rows]
    caption = "Medians and 95% credible intervals." + part_shown(MAX_LINES, len(lines), "lines")
    return Drawn(forest(lines[:MAX_LINES], scale.axis, log_ratios=scale.is_ratio), caption)
