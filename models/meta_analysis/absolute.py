"""Outcomes on their natural scale, their differences, and numbers needed to treat."""

import numpy as np
from scipy.special import ndtri

from models.inference.diagnostics import summarise, summary_rows
from models.inference.target import CHAINS
from models.meta_analysis import links
from models.meta_analysis.effects import comparisons, sums_of
from models.meta_analysis.fit import Fit
from models.meta_analysis.likelihood import NUMPY
from models.meta_analysis.prior_influence import decided_by_prior, prior_warnings
from models.meta_analysis.refits import Refits
from schemas.distributions import TAILS
from schemas.meta_analysis.counts import cutpoint_names
from schemas.meta_analysis.options import Absolute, NormalPrior
from schemas.meta_analysis.scale import link_of
from schemas.meta_analysis.spec import MetaAnalysisSpec
from schemas.results import Floats, Notice, Row


def absolute_rows(fit: Fit, wanted: Absolute, refits: Refits) -> list[Row]:
    """Effects are at the covariates' centres, but for baseline risk, which follows the baseline."""
    evidence, layout = fit.evidence, fit.layout
    terms, treatments = evidence.terms, evidence.network.treatments
    baseline, coefficients = _baseline(fit, wanted, refits), fit.stored[layout.coefficients]
    eta = baseline + terms.effects @ coefficients
    for regressor, slopes in zip(terms.regressors, terms.slopes, strict=True):
        if regressor.is_baseline_risk:
            eta += (slopes @ coefficients) * (baseline - regressor.centre)
            ends = [] if isinstance(wanted.baseline, str) else np.quantile(baseline, TAILS)
            beyond = [s for end in np.unique(ends) for s in evidence.beyond_data(regressor, end)]
            refits.warn("For absolute", [Notice(code="extrapolation", message=s) for s in beyond])
    unbounded = evidence.left_by_data.frees(terms.effects).tolist()
    categories: list[str | None] = [*cutpoint_names(evidence.options)] or [None]
    rows = []
    for category, cutpoint in zip(categories, [0.0, *fit.stored[layout.cutpoints]], strict=True):
        outcome = _natural(fit, eta - cutpoint + np.log(wanted.time or 1))
        summaries, differences = _summaries(outcome), _summaries(outcome - outcome[0])
        for t, name in enumerate(treatments):
            row = {"treatment": name} | ({"category": category} if category else {}) | summaries[t]
            row |= _benefit(
                differences[t] if t else None, is_risk=evidence.options.link in links.BINOMIAL
            )
            rows.append(row | {"decided_by_prior": unbounded[t]})
    return rows


def pooled_baseline_rows(fit: Fit) -> list[Row]:
    """A baseline synthesis on the natural scale; a cloglog risk is for one unit of time."""
    rng = np.random.default_rng(fit.evidence.options.seed)
    kinds = ["mean", "predictive"][: 1 + fit.layout.design.random]
    summaries = _summaries(_natural(fit, np.array([_pooled(fit, kind, rng) for kind in kinds])))
    return [
        {"treatment": fit.evidence.network.treatments[1], "summary": kind, **summary}
        for kind, summary in zip(kinds, summaries, strict=True)
    ]


def _deviations(count: int, rng: np.random.Generator) -> Floats:
    """Standard normals, stratified so that they add little Monte Carlo error."""
    return ndtri((rng.permutation(count) + 0.5) / count)


def _pooled(fit: Fit, kind: str, rng: np.random.Generator) -> Floats:
    mean = fit.stored[0]
    return (
        mean
        if kind == "mean"
        else mean + fit.stored[fit.layout.tau.start] * _deviations(len(mean), rng)
    )


def _baseline(fit: Fit, wanted: Absolute, refits: Refits) -> Floats:
    spec, count, given = fit.evidence.options, fit.stored.shape[1], wanted.baseline
    assert isinstance(spec, MetaAnalysisSpec)
    rng = np.random.default_rng([spec.seed, 1])
    if isinstance(given, NormalPrior):
        return given.mean + given.sd * _deviations(count, rng)
    if isinstance(given, float):
        return link_of(str(spec.link), np.full(count, given)) - np.log(wanted.time or 1)
    sampling = spec.sampling.model_copy(update={"min_draws": count})
    baselines = (
        spec.of_baselines().model_copy(update={"sampling": sampling}).check(lambda _: None).data
    )
    purpose = "Pooling the reference's arms"
    pooled = refits.fit(purpose, baselines, sums_of(comparisons(baselines)))
    refits.warn(purpose, prior_warnings(decided_by_prior(pooled)))
    return rng.permutation(_pooled(pooled, given, rng))[:count]


def _natural(fit: Fit, eta: Floats) -> Floats:
    link = str(fit.evidence.options.link)
    if link in links.BINOMIAL:
        return np.exp(links.BINOMIAL[link](eta, NUMPY)[0])
    return links.rate(eta, NUMPY) if link == "log" else eta


def _summaries(draws: Floats) -> list[Row]:
    return summary_rows(summarise(draws.reshape(len(draws), CHAINS, -1)))


def _benefit(difference: Row | None, *, is_risk: bool) -> Row:
    """The number needed to treat has an interval only if the difference's leaves out 0."""
    mean, lower, upper = (difference and difference[name] for name in ("mean", "lower", "upper"))
    row: Row = {"difference": mean, "difference_lower": lower, "difference_upper": upper}
    if is_risk:
        row |= dict.fromkeys(("nnt", "nnt_lower", "nnt_upper"))
        if mean and abs(mean) > 1e-12:
            row["nnt"] = 1 / abs(mean)
            if lower and upper and lower * upper > 1e-24:
                row["nnt_lower"], row["nnt_upper"] = sorted([1 / abs(lower), 1 / abs(upper)])
    return row
