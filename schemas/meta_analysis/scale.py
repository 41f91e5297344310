"""The scale of a meta-analysis: its link, its measure of effect, and the unit its priors use."""

from statistics import NormalDist

import numpy as np

from schemas.faults import Faults
from schemas.meta_analysis.columns import Columns
from schemas.meta_analysis.network import ZERO, Network
from schemas.meta_analysis.options import Link, Measure, MetaAnalysisOptions
from schemas.results import Floats

LINKS: dict[str, dict[Link, Measure]] = {
    "binomial": {"logit": "odds_ratio", "probit": "probit", "cloglog": "hazard_ratio"},
    "poisson": {"log": "rate_ratio"},
    "normal": {"identity": "mean_difference"},
    "ordered": {"probit": "probit", "logit": "odds_ratio"},
}
"""Each likelihood's links, the default first, and what an effect is on each."""


def with_scale[S: MetaAnalysisOptions](options: S, columns: Columns | None, faults: Faults) -> S:
    links = LINKS[options.likelihood]
    link = options.link or next(iter(links))
    if link not in links:
        faults.add(("link",), f"The {options.likelihood} likelihood takes a link of {list(links)}.")
        link = next(iter(links))
    measure = options.measure or links[link]
    unsaid = options.likelihood == "binomial" and not options.link and not options.measure
    if options.likelihood != "normal" and measure != links[link]:
        faults.add(("measure",), f"On the {link} link an effect is the {links[link]}.")
    elif unsaid and columns is not None and _has_only_contrasts(columns):
        faults.add(
            ("likelihood",),
            'The table has contrasts and no events. Set "likelihood" to "normal" and, unless they '
            'are mean differences, say what they are in "measure".',
        )
    return options.model_copy(update={"link": link, "measure": measure})


def _has_only_contrasts(columns: Columns) -> bool:
    return not columns.has("events") and (columns.has("diff") or columns.has("ratio"))


def link_of(link: str, value: Floats) -> Floats:
    """From a risk, a rate or a mean to the linear predictor."""
    match link:
        case "logit":
            return np.log(value) - np.log1p(-value)
        case "probit":
            return np.vectorize(NormalDist().inv_cdf, otypes=[float])(value)
        case "cloglog":
            return np.log(-np.log1p(-value))
        case "log":
            return np.log(value)
    return value


def predictors_expecting(options: MetaAnalysisOptions, network: Network, events: Floats) -> Floats:
    """The predictor at which each arm of counts expects about this many events; else NaN."""
    outcomes, predictors = network.outcomes, np.full(len(events), np.nan)
    arms = outcomes.counted | outcomes.graded
    expected = events[arms] + 0.5
    if options.likelihood != "poisson":
        expected /= outcomes.n[arms] + 1
    exposure = np.nan_to_num(outcomes.time[arms], nan=1.0)
    predictors[arms] = link_of(str(options.link), expected) - np.log(exposure)
    return predictors


def crude_predictors_of_arms(options: MetaAnalysisOptions, network: Network) -> Floats:
    """Finite everywhere: an unobserved arm takes the mean of its study's others."""
    outcomes = network.outcomes
    below, _ = outcomes.support(options.likelihood)
    crude = np.where(
        outcomes.measured, outcomes.mean, predictors_expecting(options, network, below)
    )
    others = network.by_study(np.nan_to_num(crude)) / network.by_study(
        outcomes.observed.astype(float)
    )
    if network.treatments[0] == ZERO:
        others[:] = 0
    return np.where(outcomes.observed, crude, others[network.study])


def unit_of(options: MetaAnalysisOptions, network: Network) -> float:
    """1 on a standard scale; for mean differences, half the largest within any study.

    Its error is counted in, so that the unit is never 0.
    """
    if options.measure != "mean_difference":
        return 1.0
    outcomes = network.outcomes
    # A baseline synthesis compares studies, not arms.
    starts = np.array([0]) if network.treatments[0] == ZERO else network.first_arms
    span = np.fmax.reduceat(outcomes.mean, starts) - np.fmin.reduceat(outcomes.mean, starts)
    return float(np.sqrt(span**2 + 2 * np.fmax.reduceat(outcomes.se, starts) ** 2).max() / 2)
