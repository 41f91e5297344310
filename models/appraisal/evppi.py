"""The expected value of perfect information on a group of parameters."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from models.appraisal.decision import Decision, Estimate
from models.appraisal.information import gains
from models.appraisal.regression import Regression, varies
from schemas.results import Floats, Row

MIN_DRAWS = 50
DRAWS_PER_COLUMN = 5


@dataclass(frozen=True)
class Partial:
    method: str
    """`regression`; `constant` when the answer is exactly 0; or `too_few_draws`."""
    estimate: Estimate | None
    check: Row
    regression: Regression | None = None
    trust: Floats | None = None
    """See `Gains.estimate`."""


def partial_information(
    decision: Decision, names: Iterable[str], evpi: Estimate, tick: Callable[[], None]
) -> Partial:
    sample, batches = decision.sample, decision.batches
    columns: dict[str, Floats] = {}
    for name in sorted(set(names)):
        columns[name] = sample.parameters[name]
        if name in sample.heterogeneity:
            columns[f"tau of {name}"] = sample.heterogeneity[name]
    inputs = {name: values for name, values in columns.items() if varies(values)}
    check: Row = {
        "parameters": ", ".join(inputs),
        "constant": ", ".join(name for name in columns if name not in inputs),
        "collinear": "",
        **dict.fromkeys(("terms", "r2_cost", "r2_effect", "detected", "misfit_z", "adequate")),
    }
    if not inputs or not len(decision.scores):
        return Partial("constant", Estimate(*np.zeros((2, len(decision.thresholds)))), check)
    if len(sample) < max(MIN_DRAWS, DRAWS_PER_COLUMN * (len(inputs) + len(decision.scores))):
        return Partial("too_few_draws", None, check)

    regression = Regression(
        list(inputs.values()),
        decision.scores,
        batches,
        tick,
        look_at=max(10_000, min(40_000, 400_000 // len(inputs))),
        least_gain=2e-5,
    )
    misfit_z = trust = np.zeros(len(decision.thresholds))
    if regression.detected:
        found = gains(decision, regression, regression.fitted[:, None], tick)
        # Under a right fit, residuals average zero among the draws that change the decision. Where
        # they clearly do not, actual gains replace fitted ones: they are a lower bound under any.
        misfit = found.residual.sum(axis=0) / len(sample)
        misfit_se = batches.se(found.residual - found.coefficients)
        misfit_z = abs(misfit) / (misfit_se + decision.rounding + 1e-6 * evpi.value + 1e-300)
        trust = np.clip((misfit_z - 2) / 1.5, 0, 1)
        value, se = found.estimate(trust, batches)
        adequate = not ((misfit_z > 4) & (abs(misfit) > 0.02 * evpi.value)).any()
    else:
        value, se, adequate = np.zeros_like(trust), np.zeros_like(trust), True
    se = np.maximum(se, _least_error(decision, regression))

    cost, effect = (_explained(each, regression) for each in np.split(decision.loadings, 2))
    check |= {
        "collinear": ", ".join(list(inputs)[place] for place in regression.collinear),
        "terms": len(regression.basis) - 1,
        "r2_cost": cost,
        "r2_effect": effect,
        "detected": bool(regression.detected),
        "misfit_z": float(misfit_z.max()),
        "adequate": adequate,
    }
    # Where a mere handful of draws make up the EVPI, no regression can tell what causes them.
    se = np.where(evpi.se > 0.25 * evpi.value, np.maximum(se, evpi.se), se)
    value = np.where(value > decision.rounding, np.minimum(value, evpi.value), 0)
    return Partial("regression", Estimate(value, se), check, regression, trust)


def _least_error(decision: Decision, regression: Regression) -> Floats:
    """A small value rises steeply with the effect behind it, so its error is mostly upwards.

    This is half of what two more standard errors of effect would add. For an effect that was not
    detected, it is at least a third of what could have gone unnoticed.
    """
    contrasts = decision.contrasts
    signal, noise = (
        np.sqrt(abs(np.vecdot(contrasts @ covariance, contrasts))).T
        for covariance in (regression.signal, regression.slope_noise)
    )
    upper = _normal_value(decision, signal + 2 * noise)
    if regression.detected:
        return (upper - _normal_value(decision, signal)) / 2
    unnoticed = regression.detectable * np.linalg.norm(contrasts, axis=2).T
    return np.maximum(upper / 2, _normal_value(decision, unnoticed) / 3)


def _normal_value(decision: Decision, sd: Floats) -> Floats:
    """Of learning a normal part, with `sd[strategy, threshold]`, of one rival's net benefit."""
    sd = sd + 1e-300
    behind = np.minimum(decision.net_benefit.max(axis=0) - decision.net_benefit, 30 * sd) / sd
    loss = sd * (np.exp(-(behind**2) / 2) / np.sqrt(2 * np.pi) - behind * ndtr(-behind))
    return np.where(loss > decision.rounding + 1e-200, loss, 0).max(axis=0)


def _explained(loadings: Floats, regression: Regression) -> float | None:
    """The share of the variance of differences between strategies, net of fitted noise."""
    explained = regression.detected * (loadings @ regression.signal * loadings).sum()
    total = (loadings**2).sum()
    return min(float(explained / total), 1.0) if total else None
