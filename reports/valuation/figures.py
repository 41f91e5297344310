"""Figures of the value sets and what shapes them."""

from collections.abc import Sequence

import numpy as np

from reports.chains import densities, named
from reports.charts.forest import MAX_LINES, Estimate, Line, forest
from reports.charts.plots import path, points
from reports.charts.vega import (
    GREY,
    Axis,
    Chart,
    Drawn,
    by_series,
    layer,
    layered,
    rule,
    short,
    span,
)
from reports.stored import Stored, distinct, evenly, grouped
from reports.wording import part_shown
from schemas.results import Row
from schemas.valuation import names

MAX_COUNTRIES = 7
SURVEY = "The survey"
_MAX_STATES = 60
_MAX_POINTS = 2000
_MAX_DRAWS = 10_000


def country_names(stored: Stored) -> list[str | None]:
    """The reference first, so that each keeps its colour from figure to figure."""
    every = distinct(stored.rows("utilities"), "country")
    return sorted(every, key=lambda name: name != stored.spec.get("reference_country"))


def by_country(stored: Stored) -> tuple[list[str], Chart, str]:
    every = [name or SURVEY for name in country_names(stored)]
    shown = every[:MAX_COUNTRIES]
    keyed = by_series("country", shown, "shape", legend=len(every) > 1)
    return shown, keyed, part_shown(len(shown), len(every), "countries")


def valued_states(stored: Stored) -> list[Row]:
    """The reference's utilities of the states in the survey, from the best down."""
    valued = {row["state"] for table in ("fitted", "holdout") for row in stored.rows(table)}
    own = stored.rows("utilities", country=country_names(stored)[0])
    return sorted((row for row in own if row["state"] in valued), key=lambda row: -row["mean"])


def _by_state(stored: Stored, table: str, title: str, caption: str) -> Drawn:
    valued, (shown, keyed, left_out) = valued_states(stored), by_country(stored)
    states = [valued[at]["state"] for at in evenly(len(valued), _MAX_STATES)]
    rows = [
        {"country": row["country"] or SURVEY, "state": row["state"]}
        | {key: short(row[key]) for key in ("mean", "lower", "upper")}
        for row in stored.rows(table)
        if row["state"] in states and (row["country"] or SURVEY) in shown
    ]
    x: Chart = {"field": "state", "type": "ordinal", "scale": {"domain": states}}
    x["axis"] = {"title": "Health state", "labelAngle": -90, "labelFontSize": 10}
    y = Axis("mean", title, zero=True)
    if table == "differences":
        keyed = {
            key: each | {"legend": each["legend"] | {"values": shown[1:]}}
            for key, each in keyed.items()
        }
    ends = {"x": x, "y": y.at("lower"), "y2": {"field": "upper"}, "color": keyed["color"]}
    dots = layer(
        rows, "point", {"x": x, "y": y.encoding(), **keyed}, filled=True, opacity=1, size=30
    )
    chart = layered([rule("y", y, 0), layer(rows, "rule", ends), dots], max(320, 12 * len(states)))
    order = f" in {shown[0]}" * (len(shown) > 1)
    caption += f" The states in the survey, from the best down{order}."
    return Drawn(chart, caption + part_shown(len(states), len(valued), "states") + left_out)


def value_set(stored: Stored) -> Drawn:
    caption = "Population mean utilities and 95% credible intervals."
    return _by_state(stored, "utilities", "Utility (full health 1, dead 0)", caption)


def differences(stored: Stored) -> Drawn:
    title = f"Utility less that of {country_names(stored)[0]}"
    return _by_state(stored, "differences", title, "Means and 95% credible intervals.")


def against_equality(rows: Sequence[Row], titles: dict[str, str]) -> tuple[Axis, Axis, Chart]:
    """Two axes over one range, and the line on which they are equal."""
    domain = span(row[field] for row in rows for field in titles)
    x, y = (Axis(field, title, domain) for field, title in titles.items())
    ends = [{x.field: end, y.field: end} for end in domain]
    return x, y, path(ends, x, y, color=GREY, strokeDash=[5, 4], strokeWidth=1)


def countries(stored: Stored) -> Drawn:
    (reference, *others), keyed, left_out = by_country(stored)
    own = {row["state"]: row["mean"] for row in stored.rows("utilities", country=reference)}
    every = [
        {"country": row["country"], "state": row["state"], "utility": short(row["mean"])}
        | {"reference": short(own[row["state"]])}
        for row in stored.rows("utilities")
        if row["country"] in others
    ]
    rows = [every[at] for at in evenly(len(every), _MAX_POINTS)]
    other = others[0] if len(others) == 1 else "each other country"
    titles = {"reference": f"Utility in {reference}", "utility": f"Utility in {other}"}
    x, y, equal = against_equality(rows, titles)
    if len(others) == 1:
        keyed = {channel: each | {"legend": None} for channel, each in keyed.items()}
    dots = points(rows, x, y, keyed, size=20, opacity=0.6)
    caption = "A point for each state. On the dashed line the countries agree."
    return Drawn(
        layered([equal, dots], 360, 360),
        caption + part_shown(len(rows), len(every), "points") + left_out,
    )


def decrements(stored: Stored) -> Drawn:
    shown, _, left_out = by_country(stored)
    countries = country_names(stored)[:MAX_COUNTRIES]
    rows = distinct(stored.rows("parameters"), "name")
    # The shortest prefix could also start a longer country's name, so the longest is used.
    prefix = names.decrement(max(countries, key=lambda name: len(name or "")), "")[:-1]
    terms = [name[len(prefix) : -1] for name in rows if name.startswith(prefix)]
    terms, gp = terms[: MAX_LINES // len(shown)], stored.spec["method"] == "gp"
    estimates = []
    for country, label in zip(countries, shown, strict=True):
        losses = stored.columns([names.decrement(country, term) for term in terms], _MAX_DRAWS)
        if gp:  # Much of what sets countries apart is in their multipliers.
            losses *= stored.columns([names.population_effect(gp, country, None)], _MAX_DRAWS)
        summaries = np.vstack([losses.mean(axis=1), np.quantile(losses, [0.025, 0.975], axis=1)])
        estimates.append([Estimate(mean, low, high, label) for mean, low, high in summaries.T])
    lines = [Line(term, each) for term, *each in zip(terms, *estimates, strict=True)]
    meaning = "for each level of the trend, in the whole population" if gp else "from level 1"
    chart = forest(lines, "Loss of utility", series=shown if len(shown) > 1 else ())
    return Drawn(
        chart, f"A dimension's loss is {meaning}. Means and 95% credible intervals.{left_out}"
    )


def has_covariates(stored: Stored) -> bool:
    return any(row["name"].startswith("theta[") for row in stored.rows("parameters"))


def covariates(stored: Stored) -> Drawn:
    direction = "lowers" if stored.spec["method"] == "gp" else "raises"
    caption = (
        "Posterior distributions, per raw unit or against the first category. A positive "
        f"coefficient {direction} a respondent's values."
    )
    return densities(stored, named(stored, "theta"), "Coefficient", caption)


def profiles(stored: Stored) -> Drawn:
    shown, _, left_out = by_country(stored)
    own = stored.rows("utilities", country=country_names(stored)[0])
    state = min(own, key=lambda row: row["mean"])["state"]
    groups = grouped(stored.rows("profiles", state=state), "profile")
    groups[None] = stored.rows("utilities", state=state)
    lines = []
    for profile, rows in groups.items():
        found = {row["country"] or SURVEY: row for row in rows}
        estimates = [Estimate.of(found[name], series=name) for name in shown if name in found]
        lines.append(Line(profile or "The whole population", estimates))
    series = shown if len(shown) > 1 else ()
    chart = forest(lines, f"Utility of state {state}", series=series)
    return Drawn(chart, f"Means and 95% credible intervals. Dead is 0.{left_out}")
