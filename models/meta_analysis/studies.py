"""The `studies` table: what each study observed and, under random effects, its shrunken effect."""

from itertools import count

import numpy as np

from models.inference.diagnostics import COLUMNS, summarise, summary_rows
from models.meta_analysis.effects import with_ratios
from models.meta_analysis.fit import Fit
from schemas.meta_analysis.evidence import Evidence
from schemas.meta_analysis.freedom import crude_predictors
from schemas.meta_analysis.scale import link_of
from schemas.results import Floats, Ints, Row


def study_rows(fit: Fit) -> list[Row]:
    evidence, network = fit.evidence, fit.evidence.network
    # An arm that was added to hold a study's baseline is no comparison that the study made.
    added = ~network.outcomes.observed[network.first_arms] & (not evidence.pools_baselines)
    first = (network.first_arms + added)[network.study]
    arms = np.flatnonzero(np.arange(len(first)) > first)
    first = first[arms]
    estimate, variance = _observed(evidence)
    observed = np.array(
        [estimate[arms] - estimate[first], np.sqrt(variance[arms] + variance[first])]
    )
    predictors = crude_predictors(evidence.terms)
    unbounded = evidence.left_by_data.frees(predictors[arms] - predictors[first])
    rows = [
        {
            "study": network.studies[network.study[arm]],
            "treatment": network.treatments[network.treatment[arm]],
            "versus": network.treatments[network.treatment[base]] or None,
            "observed": value,
            "observed_se": se,
            **summary,
            "decided_by_prior": flag,
        }
        for arm, base, value, se, summary, flag in zip(
            arms.tolist(),
            first.tolist(),
            *np.where(np.isfinite(observed).all(axis=0), observed, None).tolist(),  # type: ignore[call-overload]
            _shrunken(fit, arms, first),
            unbounded.tolist(),
            strict=True,
        )
    ]
    for regressor in evidence.regressors:
        for row, value in zip(rows, regressor.values[arms].tolist(), strict=True):
            row[f"at[{regressor.name}]"] = value if np.isfinite(value) else None
    return with_ratios(evidence, rows)


def _shrunken(fit: Fit, arms: Ints, versus: Ints) -> list[Row]:
    """The fit holds each arm's effect against its study's first."""
    layout, stored = fit.layout, fit.posterior.stored
    if not layout.design.random:
        return [dict.fromkeys(COLUMNS)] * len(arms)
    place = dict(zip(layout.later_arms.tolist(), count(layout.study_effects.start)))
    return [
        summary_rows(summarise(stored[[place[arm]]] - stored[place[base]]))[0]
        if base in place
        else fit.summaries[place[arm]]
        for arm, base in zip(arms.tolist(), versus.tolist(), strict=True)
    ]


def slope_rows(evidence: Evidence) -> list[Row]:
    """Which parameter is each treatment's slope on each covariate."""
    terms = evidence.terms
    return [
        {
            "covariate": regressor.name,
            "treatment": evidence.network.treatments[treatment],
            "parameter": terms.names[coefficient],
            "centre": regressor.centre,
        }
        for regressor, slopes in zip(terms.regressors, terms.slopes, strict=True)
        for treatment, coefficient in np.argwhere(slopes).tolist()
    ]


def _observed(evidence: Evidence) -> tuple[Floats, Floats]:
    """Each arm's own estimate and its variance, by the delta method; NaN with a zero cell."""
    outcomes, link = evidence.network.outcomes, str(evidence.options.link)
    estimate, variance = outcomes.mean.copy(), outcomes.se**2
    arms = (outcomes.events > 0) & (outcomes.events != outcomes.n)
    events, time = outcomes.events[arms], np.nan_to_num(outcomes.time[arms], nan=1.0)
    if link == "log":
        estimate[arms], variance[arms] = np.log(events / time), 1 / events
    else:
        risk = events / outcomes.n[arms]
        step = 1e-4 * risk * (1 - risk)
        slope = (link_of(link, risk + step) - link_of(link, risk - step)) / (2 * step)
        estimate[arms] = link_of(link, risk) - np.log(time)
        variance[arms] = slope**2 * risk * (1 - risk) / outcomes.n[arms]
    if evidence.pools_baselines:
        estimate[evidence.network.first_arms] = variance[evidence.network.first_arms] = 0
    return estimate, variance
