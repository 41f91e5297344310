"""Effects against covariates: each study's, and the fitted line."""

from collections import Counter

import numpy as np

from reports.charts.forest import ratio
from reports.charts.plots import band, curves, points
from reports.charts.vega import (
    HEIGHT,
    WIDTH,
    Axis,
    Chart,
    Drawn,
    layered,
    log_span,
    panels,
    pixels,
    rule,
    short,
    span,
)
from reports.meta_analysis.scale import Scale
from reports.stored import Stored, distinct, evenly
from reports.wording import part_shown
from schemas.meta_analysis import names
from schemas.results import Floats, Row

_MAX_PANELS = 12
_MAX_STUDIES = 1800


def covariates(stored: Stored) -> list[Row]:
    """The slopes that have a line: those of effects against the reference.

    One of three or more categories has none, as it cannot move while the others stay as they are.
    """
    if stored.spec.get("consistency") == "ume":
        return []
    slopes = stored.rows("slopes")
    terms = Counter(_given(stored, name)["column"] for name in distinct(slopes, "covariate"))
    return [
        row
        for row in slopes
        if row["treatment"] != stored.spec["reference"]
        and terms[_given(stored, row["covariate"])["column"]] == 1
    ]


def _given(stored: Stored, term: str) -> Row:
    """The spec's covariate that a term, such as `age` or `risk=high`, comes from."""
    every = {each["column"]: each for each in stored.spec["covariates"]}
    return every.get(term) or next(every[name] for name in every if term.startswith(f"{name}="))


def _observed_range(stored: Stored, slope: Row) -> tuple[float, float]:
    """One drug's doses, or a slope of its own, say nothing of another's values."""
    given, rows = _given(stored, slope["covariate"]), stored.rows("studies")
    if given["level"] == "arm" or given["interaction"] == "independent":
        sides = ("treatment",) if given["level"] == "arm" else ("treatment", "versus")
        rows = [row for row in rows if slope["treatment"] in map(row.get, sides)] or rows
    return span([row[f"at[{slope['covariate']}]"] for row in rows])


def regression(stored: Stored) -> Drawn:
    reference, every = stored.spec["reference"], covariates(stored)
    studies = {
        row["treatment"]: stored.rows("studies", treatment=row["treatment"], versus=reference)
        for row in every
    }
    slopes = sorted(every, key=lambda row: -len(studies[row["treatment"]]))[:_MAX_PANELS]
    size = (WIDTH, HEIGHT) if len(slopes) == 1 else (250, 170)
    charts = []
    for slope in slopes:
        own = studies[slope["treatment"]]
        own = [own[at] for at in evenly(len(own), _MAX_STUDIES // len(slopes))]
        title = f"{slope['treatment']} against {reference}"
        charts.append((title, layered(_layers(stored, slope, own, len(slopes) > 1), *size)))
    caption = (
        "The fitted median with its 95% credible band, any other covariates at their centres. "
        "Circles are studies' observed effects, with area in proportion to precision; those with a "
        "zero cell have none." + part_shown(len(slopes), len(stored.rows("slopes")), "slopes")
    )
    return Drawn(panels(charts, 2), caption)


def _fitted(stored: Stored, slope: Row, values: Floats) -> Floats:
    """`[median, lower and upper; value]`."""
    own = stored.rows("slopes", covariate=slope["covariate"], treatment=stored.spec["reference"])
    wanted = [names.effect(slope["treatment"]), *(row["parameter"] for row in (slope, *own))]
    effect, beta, *of_reference = stored.columns(wanted, 20_000)
    lines = effect + np.outer(values - slope["centre"], beta - sum(of_reference))
    return np.quantile(lines, [0.5, 0.025, 0.975], axis=1)


def _layers(stored: Stored, slope: Row, studies: list[Row], small: bool) -> list[Chart]:
    scale, column = Scale.of(stored), f"at[{slope['covariate']}]"
    domain = _observed_range(stored, slope)
    values = np.linspace(*domain, 41)
    line = [
        {"value": short(value)}
        | {
            key: short(scale.shown(each))
            for key, each in zip(("effect", "lower", "upper"), ends, strict=True)
        }
        for value, ends in zip(values, _fitted(stored, slope, values).T, strict=True)
    ]
    seen = [row for row in studies if row["observed"] is not None and row[column] is not None]
    least = min((row["observed_se"] for row in seen), default=1)
    dots = [
        {"study": row["study"], "value": row[column], "effect": scale.shown(row["observed"])}
        | {"size": short(12 + (260 if small else 700) * (least / row["observed_se"]) ** 2)}
        for row in seen
    ]
    null = ratio(0) if scale.is_ratio else 0.0
    ends = [
        null,
        *(row["effect"] for row in dots),
        *(r[k] for r in line for k in ("lower", "upper")),
    ]
    title = slope["covariate"].replace("baseline_risk", "Baseline risk (link scale)")
    x = Axis("value", title, domain, ticks=5)
    y = Axis("effect", scale.axis, (log_span if scale.is_ratio else span)(ends), log=scale.is_ratio)
    circles = points(dots, x, y, {"size": pixels("size")}, color="#555555", filled=False)
    return [rule("y", y, null), band(line, x, y), curves(line, x, y), circles]
