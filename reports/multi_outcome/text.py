"""A synthesis over instruments, in words."""

from reports.grids import MAX_ROWS, Grid, league
from reports.kinds import Answer, Methods
from reports.multi_outcome.figures import outcomes
from reports.stored import Stored, distinct
from reports.wording import counted, described, estimate, interval, listed, part_shown, prior_mark

_POOLED = "All active treatments"
_PRIORS = {
    "outcome": "The instrument in whose units the priors are",
    "effect": "Each effect against the reference",
    "tau": "The between-study SD τ",
    "mappings": "The size of the mapping to an instrument",
    "cv": "The mappings' coefficient of variation between studies",
}


def answer(stored: Stored) -> Answer:
    spec, effects, fit = stored.spec, stored.rows("effects"), stored.rows("fit")[0]
    studies = counted(len(distinct(stored.rows("residuals"), "study")), "study", "studies")
    own = stored.rows("effects", outcome=spec["baseline_outcome"])
    found = listed((estimate(r) + f" with {r['treatment']}" * bool(r["treatment"]) for r in own), 7)
    sentences = [
        f"From {studies} on {counted(len(outcomes(stored)), 'instrument')}, the effect on "
        f"{spec['baseline_outcome']} against {spec['reference']} is {found}.",
        f"The residual deviance is {fit['resdev']:,.1f} on {fit['data_points']:,} data points, and "
        f"the DIC is {fit['dic']:,.1f}.",
    ]
    if cv := stored.parameter("cv"):
        variation = estimate(cv, "median") + prior_mark(cv)
        sentences.insert(1, f"Mappings vary between studies with a coefficient of {variation}.")
    wide = stored.has("predictive")
    rows = [
        [row["outcome"], row["treatment"] or _POOLED, estimate(row)]
        + [interval(row["mean"], row["pred_lower"], row["pred_upper"])] * wide
        for row in effects[:MAX_ROWS]
    ]
    header = ["Instrument", "Treatment", "Mean difference", *["Predictive, for a new study"] * wide]
    note = "Means and 95% credible intervals." + part_shown(MAX_ROWS, len(effects), "effects")
    return Answer(sentences, [Grid(f"Against {spec['reference']}", header, rows, (0, 1), note)])


def leagues(stored: Stored) -> list[Grid]:
    mapped = {(row["from"], row["to"]): row for row in stored.rows("mappings")}
    grids = league(
        "Mappings",
        outcomes(stored),
        lambda a, b: (estimate(mapped[a, b], "median") if (a, b) in mapped else "", False),
        "The effect on the column's instrument for an effect of 1 on the row's: median and 95% "
        "interval.",
    )
    outcome = stored.spec["baseline_outcome"]
    contrasts = stored.rows("contrasts", outcome=outcome)
    pairs = {(row["treatment"], row["versus"]): row for row in contrasts}

    def cell(a: str, b: str) -> tuple[str, bool]:
        row, sign = (pairs[a, b], 1) if (a, b) in pairs else (pairs[b, a], -1)
        lower, upper = sorted((sign * row["lower"], sign * row["upper"]))
        return interval(sign * row["mean"], lower, upper), lower * upper > 0

    names = list(dict.fromkeys(name for pair in pairs for name in reversed(pair)))
    note = "Row against column: mean and 95% interval, in bold if that excludes 0."
    return league(f"Mean differences in {outcome}", names, cell, note) + grids


def methods(stored: Stored) -> Methods:
    spec = stored.spec
    random_effects, random_mappings = (spec[key] == "random" for key in ("effects", "mapping"))
    treatments = (
        "one effect for all" if spec["treatments"] == "pooled" else "an effect for each of the"
    )
    text = (
        "The joint synthesis and mapping of Lu, Kounali and Ades was fitted, with "
        f"{spec['effects']} effects, {spec['mapping']} mappings, and {treatments} active "
        f"treatments. In study j the effect δ is on {spec['baseline_outcome']}, whose own mapping "
        "β is 1. Every other mapping is a ratio of two βs. The supplied correlations ρ between "
        f"instruments were multiplied by {spec['correlation_scale']:g}. The mappings' signs are "
        f"{described(spec['signs'])}. Where a change had no SD, baseline and follow-up scores were "
        f"taken to correlate at {spec['baseline_correlation']:g}."
    )
    equations = [
        "observed(j, k, ·) ~ MVN(β(j, ·) δ(j, k), Σ(j));   each arm adds ρ(r, s) se(r) se(s) to Σ",
        "δ(j, k) ~ Normal(μ(k), τ²), correlated at 0.5 between arms"
        if random_effects
        else "δ(j, k) = μ(k)",
        "β(j, m) ~ Normal(β(m), (cv × β(m))²)" if random_mappings else "β(j, m) = β(m)",
    ]
    return Methods([text], equations, priors=_PRIORS)
