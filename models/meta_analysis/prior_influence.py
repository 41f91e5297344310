"""Whether the data or the prior decide tau, and other things that only a fit can tell."""

from collections.abc import Mapping

import numpy as np

from models.inference.spread import prior_share_below
from models.meta_analysis.fit import Fit
from schemas.meta_analysis.evidence import Evidence
from schemas.meta_analysis.freedom import crude_predictors, within_studies
from schemas.results import Floats, Notice, Row

FEWEST_SPARE = 4
"""With fewer spare comparisons, a flat prior's upper bound sets the variance of the effects."""


def decided_by_prior(fit: Fit) -> dict[str, str]:
    """The name of each SD or slope that its prior decides, and the sign of it."""
    evidence, layout, shapes = fit.evidence, fit.layout, fit.layout.design.shapes
    reasons = {
        scale.name: _reason(summary, scale.unit, shape)
        for scale, summary, shape in zip(
            evidence.terms.scales, fit.summaries[layout.scales], shapes[1:], strict=False
        )
    }
    if layout.design.random:
        reasons["tau"] = _reason(fit.summaries[layout.tau.start], evidence.unit, shapes[0])
        if (spare := _spare_comparisons(evidence)) < FEWEST_SPARE:
            reasons["tau"] = (
                f"the studies give {spare} informative comparison(s) beyond those the effects need"
            )
    reasons |= _unlearnt_slopes(fit)
    return {name: reason for name, reason in reasons.items() if reason is not None}


def _unlearnt_slopes(fit: Fit) -> dict[str, str | None]:
    """Only a fit can tell how much the true baselines differ, and so how well they fix a slope."""
    terms = fit.evidence.terms
    return {
        terms.names[at]: "the studies' true baselines differ too little to narrow it"
        for regressor, slopes in zip(terms.regressors, terms.slopes, strict=True)
        if regressor.is_baseline_risk and (prior := regressor.covariate.prior) is not None
        for at in np.flatnonzero(slopes.any(axis=0))
        if fit.summaries[at]["sd"] > prior.sd / 2
    }


def prior_warnings(decided: Mapping[str, str]) -> list[Notice]:
    alike: dict[tuple[bool, str], list[str]] = {}
    for name, reason in decided.items():
        alike.setdefault((name == "tau", reason), []).append(name)
    return [
        Notice(
            code="tau_decided_by_prior" if is_tau else "parameter_decided_by_prior",
            message=(
                f"The prior, more than the data, decides {' and '.join(names)}: {reason}. The "
                "effects' intervals depend on that prior, so choose it with care and try others."
            ),
        )
        for (is_tau, reason), names in alike.items()
    ]


def _reason(summary: Row, unit: float, shape: Floats) -> str | None:
    lower, upper = prior_share_below(np.array([summary["lower"], summary["upper"]]) / unit, shape)
    if upper - lower > 0.5:
        return "its 95% interval still covers most of the prior"
    if upper > 0.98:
        return "the data press against the prior's upper end"
    if lower < 0.02 and shape[0] > 0:
        return "the data press against the prior's lower bound"
    return None


def _spare_comparisons(evidence: Evidence) -> int:
    """Tau's degrees of freedom, among the arms that the data hold."""
    network, terms, held = evidence.network, evidence.terms, ~evidence.left_by_data.arms
    used = (
        np.linalg.matrix_rank(
            within_studies(network, crude_predictors(terms) * terms.units / evidence.unit, held)[
                held
            ]
        )
        if held.any()
        else 0
    )
    return int(held.sum() - network.in_any_arm(held).sum() - used)
