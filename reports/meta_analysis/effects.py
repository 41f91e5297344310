"""Figures of the evidence and the effects."""

from reports.charts.forest import MAX_LINES, Estimate, Line, forest
from reports.charts.network import network
from reports.charts.vega import Drawn
from reports.meta_analysis.scale import Scale, compares, direction
from reports.stored import Stored, distinct, grouped
from reports.wording import counted, natural_order, part_shown
from schemas.results import Row

_OBSERVED, _SHRUNKEN = "Observed in the study", "Shrunken by the model"
_NATURAL = {"identity": "Mean", "log": "Rate"}


def designs(comparisons: list[Row]) -> list[set[str]]:
    """Each study's treatments."""
    return [
        {rows[0]["versus"], *(row["treatment"] for row in rows)}
        for rows in grouped(comparisons, "study").values()
    ]


def treatments(stored: Stored) -> list[str]:
    reference = stored.spec["reference"]
    return [
        reference,
        *sorted(set().union(*designs(stored.rows("studies"))) - {reference}, key=natural_order),
    ]


def evidence(stored: Stored) -> Drawn:
    studies, names = designs(stored.rows("studies")), treatments(stored)
    caption = (
        f"{counted(len(studies), 'study', 'studies')} of {len(names)} treatments. A line's width "
        "and a circle's area follow the number of studies."
    )
    return Drawn(network(studies, names), caption)


def _notes(stored: Stored) -> str:
    random, adjusted = stored.spec["effects"] == "random", stored.spec.get("covariates")
    return (
        " The pale bar is the 95% predictive interval for a new study." * random
        + " Pooled effects are at the covariates' centres." * bool(adjusted)
        + direction(stored)
    )


def pooled(stored: Stored) -> Drawn:
    scale = Scale.of(stored)
    rows = sorted(stored.rows("effects"), key=lambda row: row["median"])
    if stored.spec.get("better") == "higher":
        rows.reverse()
    lines = [
        Line(
            row["treatment"] + " *" * bool(row.get("decided_by_prior")),
            [Estimate.of(row, "median")],
        )
        for row in rows
    ]
    against = f", against {stored.spec['reference']}" * compares(stored)
    null = 0.0 if compares(stored) else None
    by_prior = " * The prior decides this effect." * any(line.label[-2:] == " *" for line in lines)
    caption = f"Medians and 95% credible intervals{against}.{_notes(stored)}{by_prior}"
    return Drawn(forest(lines, scale.axis, log_ratios=scale.is_ratio, null=null), caption)


def _turned(row: Row) -> Row:
    ends = {"lower": -row["upper"], "upper": -row["lower"], "pred_lower": None}
    return row | ends | {"median": -row["median"]}


def by_study(stored: Stored) -> Drawn:
    scale, random = Scale.of(stored), stored.spec["effects"] == "random"
    overall = {(row["versus"], row["treatment"]): _turned(row) for row in stored.rows("contrasts")}
    for row in (*stored.rows("contrasts"), *stored.rows("effects")):
        overall[row["treatment"], row["versus"]] = row
    comparisons = grouped(stored.rows("studies"), "treatment", "versus")
    lines = []
    for (treatment, versus), rows in sorted(comparisons.items(), key=lambda each: -len(each[1])):
        lines.append(Line(f"{treatment} against {versus}" if versus else treatment))
        for row in sorted(rows, key=lambda row: natural_order(row["study"])):
            observed = Estimate.normal(row["observed"], row["observed_se"], _OBSERVED)
            shrunken = [Estimate.of(row, "median", _SHRUNKEN)] if random else []
            lines.append(Line(row["study"], [observed, *shrunken]))
        if pooled_row := overall.get((treatment, versus)):
            label = "Pooled" if len(comparisons) == 1 else "Pooled over the network"
            lines.append(Line(label, [Estimate.of(pooled_row, "median")], pooled=True))
    most = MAX_LINES // (1 + random)
    if len(comparisons) == 1 and len(lines) > most:
        del lines[most - 1 : -1]
    lines = lines[:most]
    shown = sum(bool(line.estimates) and not line.pooled for line in lines)
    chart = forest(
        lines,
        scale.axis,
        log_ratios=scale.is_ratio,
        null=0.0 if compares(stored) else None,
        series=[_OBSERVED, _SHRUNKEN][: 1 + random],
    )
    lacking = (
        "of ordered categories" if stored.spec["likelihood"] == "ordered" else "with a zero cell"
    )
    caption = f"Estimates and 95% intervals. A study {lacking} has no observed estimate."
    left_out = part_shown(shown, len(stored.rows("studies")), "comparisons")
    return Drawn(chart, caption + _notes(stored) + left_out)


def absolute(stored: Stored) -> Drawn:
    every, lines = stored.rows("absolute"), []
    categorical = "category" in every[0]
    for category in distinct(every, "category") if categorical else [None]:
        lines += [Line(f"At or above {category}")] * categorical
        for row in stored.rows("absolute", category=category):
            label = row["treatment"] + (f" ({row['summary']})" if "summary" in row else "")
            lines.append(Line(label, [Estimate.of(row, "median")]))
    title = _NATURAL.get(stored.spec["link"], "Probability")
    caption = "Medians and 95% credible intervals." + part_shown(MAX_LINES, len(lines), "lines")
    return Drawn(forest(lines[:MAX_LINES], title, null=None), caption)
