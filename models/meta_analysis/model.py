"""The network meta-analysis in PyMC.

The model is TSD 2's (Dias et al. 2011) in a form that favours no arm. Its random effects have
variance tau² / 2 on each of a study's orthonormal contrasts, which gives any two arms a
difference of variance tau², and a multi-arm study's effects their correlation of 0.5.

Likelihoods are potentials without their constants, which would cost more than all the rest.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from models.inference.graph import Tensor
from models.inference.spread import log_prior
from models.meta_analysis import links
from models.meta_analysis.data import Core, ExtendedData, PlainData


def plain_model(data: PlainData) -> tuple[pm.Model, list[Tensor]]:
    with pm.Model(check_bounds=False) as model:
        tau = pm.Flat("tau")
        pm.Potential("tau_prior", log_prior(tau, data.tau_shape, pt))
        coefficients, noise, mu = _parameters(data)
        _baseline_prior(mu, data.baseline_prior_mean, data.baseline_prior_precision)
        eta = data.loading[0] * mu[data.study] + offsets(
            data, contrasts(data, tau, coefficients, noise)
        )
        _arms(data, eta)
    return model, [tau[None], coefficients, eta]


def extended_model(data: ExtendedData) -> tuple[pm.Model, list[Tensor]]:
    """Adds exchangeable coefficients and baselines, baseline risk, and ordered categories."""
    with pm.Model(check_bounds=False) as model:
        spreads = pm.Flat("spreads", shape=data.spread_start.shape)
        pm.Potential("spread_priors", log_prior(spreads, data.shapes, pt))
        tau, (standard, noise, mu) = spreads[0], _parameters(data)
        coefficients = standard * scales(spreads)[data.scaled_by]
        pooled_sd = scales(spreads)[data.pooled_by]
        _baseline_prior(mu, *baseline_prior(data, coefficients, pooled_sd))
        pm.Potential("pooled_baselines", -pt.log(pooled_sd))

        # The contrasts hold the slopes' share up to each study's `expansion`; this is the rest.
        on_baseline = (mu - data.expansion)[data.study] * pt.dot(data.per_baseline, coefficients)
        eta = (
            mu[data.study] + offsets(data, contrasts(data, tau, coefficients, noise)) + on_baseline
        )
        _arms(data, eta)
        _ordered_arms(data, eta, pt.dot(data.cutpoint_weights, spreads))
    return model, [spreads, coefficients, eta]


def _parameters(data: Core) -> tuple[Tensor, Tensor, Tensor]:
    return (
        pm.Normal("coefficients", data.prior_mean, shape=data.prior_mean.shape),
        pm.Normal("noise", shape=data.precision.shape),
        pm.Flat("mu", shape=data.baseline.shape),
    )


def _baseline_prior(mu: Tensor, mean: Tensor, precision: Tensor) -> None:
    """Normal, but flat for contrast data, whose precision is 0."""
    pm.Potential("baseline_prior", -precision * (mu - mean) ** 2 / 2)


def _arms(data: Core, eta: Tensor) -> None:
    for name, link in links.BINOMIAL.items():
        table = getattr(data, name)
        predictor = eta[getattr(data, f"{name}_arms")] + (table[2] if name == "cloglog" else 0)
        event, none = link(predictor, pt)
        pm.Potential(name, table[0] * event + table[1] * none)
    log_expected = eta[data.poisson_arms] + data.poisson[2]
    pm.Potential("poisson", data.poisson[0] * log_expected - links.rate(log_expected, pt))
    pm.Potential("normal", -data.normal[1] * (eta[data.normal_arms] - data.normal[0]) ** 2 / 2)


def _ordered_arms(data: ExtendedData, eta: Tensor, cutpoints: Tensor) -> None:
    for name in ("logit", "probit"):
        at, beyond, later, between = (
            getattr(data, f"{name}_{part}") for part in ("thresholds", "beyond", "later", "between")
        )
        above, below = links.BINOMIAL[name](eta[at[0]] - cutpoints[at[1]], pt)
        pm.Potential(f"{name}_outer_categories", beyond[0] * above + beyond[1] * below)
        share = links.between(above, below, later - 1, later, pt)
        pm.Potential(f"{name}_inner_categories", between * share)


def scales(spreads: Tensor) -> Tensor:
    """With 1 in tau's place, as tau scales no coefficient."""
    return spreads[0].set(1.0)


def baseline_prior(
    data: ExtendedData, coefficients: Tensor, pooled_sd: Tensor
) -> tuple[Tensor, Tensor]:
    mean = data.baseline_prior_mean + (data.pooled_mean * coefficients).sum()
    return mean, data.baseline_prior_precision / pooled_sd**2


def contrast_sd(data: Core, tau: Tensor) -> Tensor:
    return tau * data.random[0] / np.sqrt(2)


def contrasts(data: Core, tau: Tensor, coefficients: Tensor, noise: Tensor) -> Tensor:
    return pt.dot(data.predictors, coefficients) + contrast_sd(data, tau) * noise


def offsets(data: Core, values: Tensor) -> Tensor:
    """Each arm's predictor less its study's baseline, from the contrasts' `values`."""
    return pt.zeros(data.study.shape)[data.arm].inc(data.weight * values[data.contrast])
