"""The network meta-analysis in PyMC, and the change of variables under which it is sampled.

The model is TSD 2's (Dias et al. 2011) in a form that favours no arm. Its random effects have
variance tau² / 2 on each of a study's orthonormal contrasts, which gives any two arms a
difference of variance tau², and a multi-arm study's effects their correlation of 0.5.
"""

from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from models.inference.graph import Tensor, Transported, apply_quantile_map, locate
from models.inference.spread import from_line, log_prior
from models.meta_analysis.data import Data

__all__ = ["Data", "build"]


@dataclass(frozen=True)
class _Block:
    value: Tensor
    log_jacobian: Tensor


def natural_model(data: Data) -> tuple[pm.Model, list[Tensor]]:
    with pm.Model(check_bounds=False) as model:
        tau = pm.Flat("tau")
        pm.Potential("tau_prior", log_prior(tau, data.tau_shape, pt))
        d = pm.Flat("d", shape=data.prior_mean.shape)
        pm.Potential("d_prior", -(pt.dot(data.prior_root, d - data.prior_mean) ** 2) / 2)
        mu = pm.Normal(
            "mu", data.baseline_prior[0], data.baseline_prior[1], shape=data.baseline.shape
        )
        noise = pm.Normal("noise", shape=data.precision.shape)
        eta = mu[data.study] + _offsets(data, _contrasts(data, tau, d, noise))
        # The binomial coefficient is constant, and would cost more than all the rest.
        pm.Potential("events", data.events * eta - data.n * pt.softplus(eta))
    return model, [tau[None], d, eta]


def _spread(data: Data, tau: Tensor) -> Tensor:
    return tau * data.random[0] / np.sqrt(2)


def _contrasts(data: Data, tau: Tensor, d: Tensor, noise: Tensor) -> Tensor:
    return pt.dot(data.predictors, d) + _spread(data, tau) * noise


def _offsets(data: Data, contrasts: Tensor) -> Tensor:
    """Each arm's log odds less its study's mean."""
    return pt.zeros(data.study.shape)[data.arm].inc(data.weight * contrasts[data.contrast])


def build(z: Tensor, data: Data) -> Transported:
    """z gives tau, then the effects, the random effects and the baselines, each given the last."""
    effects_end = 1 + data.prior_mean.shape[0]
    noise_end = effects_end + data.precision.shape[0]
    piece, distance = locate(z[0])
    x, log_slope = apply_quantile_map(*(data.tau_map[part, piece] for part in range(3)), distance)
    tau, tau_jacobian = from_line(x, data.tau_shape, pt)
    d = _effects(data, piece, distance, z[1:effects_end])
    noise = _noise(data, tau, d.value, z[effects_end:noise_end])
    mu = _baselines(data, _contrasts(data, tau, d.value, noise.value), z[noise_end:])

    model, kept = natural_model(data)
    return Transported(
        model,
        {"tau": tau, "d": d.value, "noise": noise.value, "mu": mu.value},
        log_slope + tau_jacobian + d.log_jacobian + noise.log_jacobian + mu.log_jacobian,
        kept,
    )


def _effects(data: Data, piece: Tensor, distance: Tensor, z: Tensor) -> _Block:
    mean = data.effect_mean[piece] + distance * data.effect_mean_slope[piece]
    log_sd = data.effect_log_sd[piece] + distance * data.effect_log_sd_slope[piece]
    return _Block(pt.dot(data.effect_axes, mean + pt.exp(log_sd) * z), log_sd.sum())


def _noise(data: Data, tau: Tensor, d: Tensor, z: Tensor) -> _Block:
    spread = _spread(data, tau)
    sd = 1 / pt.sqrt(1 + data.precision * spread**2)
    residual = data.pull - data.precision * pt.dot(data.predictors, d)
    return _Block(sd * (z + sd * spread * residual), pt.log(sd).sum())


def _baselines(data: Data, contrasts: Tensor, z: Tensor) -> _Block:
    """Normal, but for studies with few events, whose data fix their expected number of events."""
    mu = (data.baseline + data.baseline_sd * z)[data.contrast_study].inc(-data.lean * contrasts)

    piece, distance = locate(z[data.skewed])
    at = data.skewed_start + piece
    level, log_slope = apply_quantile_map(
        data.skewed_value[at], data.skewed_log_slope[at], data.skewed_bend[at], distance
    )
    terms = data.term_log_weight + data.term_side * _offsets(data, contrasts)[data.term_arm]
    largest = disconnected_grad(terms[data.term_table].max(axis=1))
    total = pt.zeros(data.skewed.shape)[data.term_study].inc(
        pt.exp(terms - largest[data.term_study])
    )
    mu = mu[data.skewed].set(level - data.skewed_side * (largest + pt.log(total)))
    return _Block(mu, log_slope.sum())
