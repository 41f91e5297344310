"""The bivariate hierarchical model in PyMC, and the change of variables that it is sampled under.

These are equations 7 and 11 of Manca et al. (2007), on standardised outcomes. Every parameter with
a normal prior is in `fixed`; `terms.py` says what each one is, and how the random effects enter.
"""

from collections.abc import Callable

import pymc as pm
import pytensor.tensor as pt

from models.inference.graph import Tensor, Transported, apply_quantile_map, locate
from models.inference.spread import from_line, log_prior
from models.trial_cea.data import HYPER, NormalData

type Likelihood = Callable[[Tensor, Tensor], list[Tensor]]
"""Adds the patients to the model, given `fixed` and the predictors; returns what to keep."""


def natural_model(data: NormalData, likelihood: Likelihood) -> tuple[pm.Model, list[Tensor]]:
    with pm.Model(check_bounds=False) as model:
        tau = pm.Flat("tau", shape=(2,))
        pm.Potential("tau_prior", log_prior(tau, data.tau_shape, pt))
        slope = pm.Flat("slope")
        fixed = pm.Flat("fixed", shape=data.prior_mean.shape)
        # Without their constants, which would cost a logarithm each.
        pm.Potential(
            "slope_prior", -(((slope - data.slope_prior[0]) / data.slope_prior[1]) ** 2) / 2
        )
        pm.Potential("fixed_prior", -(((fixed - data.prior_mean) / data.prior_sd) ** 2) / 2)
        effect_noise = pm.Normal("effect_noise", shape=data.effect_pull.shape)
        cost_noise = pm.Normal("cost_noise", shape=data.effect_pull.shape)
        coefficients = pt.concatenate([fixed, *_random(tau, slope, effect_noise, cost_noise)])
        predictors = pt.zeros((data.targets[0],))[data.target].inc(
            data.weight * coefficients[data.source]
        )
        kept = likelihood(fixed, predictors)
    return model, [tau, slope[None], coefficients, *kept]


def _random(tau: Tensor, slope: Tensor, effect_noise: Tensor, cost_noise: Tensor) -> list[Tensor]:
    effect = tau[0] * effect_noise
    return [effect, slope * effect + tau[1] * cost_noise]


def transport(
    z: Tensor, data: NormalData, likelihood: Likelihood, latent: dict[str, Tensor]
) -> Transported:
    """z gives the taus, the effect's random effects, the slope, the cost's, and then the rest.

    Each is normal given those before it, if the likelihood is normal in the coefficients.
    """
    count = data.effect_pull.shape[0]
    effect_end, cost_end = HYPER + count, HYPER + 2 * count

    piece, distance = locate(z[:2])
    at = data.tau_start + piece
    line, log_slope = apply_quantile_map(
        data.tau_value[at], data.tau_log_slope[at], data.tau_bend[at], distance
    )
    tau, tau_jacobian = from_line(line, data.tau_shape, pt)
    tau = pt.specify_shape(tau, (2,))

    # The less that costs vary of their own accord, the more they say about the effects.
    free = tau[1] ** 2 + data.slope_variance[0] * tau[0] ** 2
    lost = data.link * free / (1 + free * data.link_precision)
    effect_sd = 1 / pt.sqrt(1 + (data.effect_precision - lost * data.link) * tau[0] ** 2)
    effect_mean = effect_sd**2 * tau[0] * (data.effect_pull - lost * data.link_pull)
    turned = pt.dot(data.effect_axes, effect_mean + effect_sd * z[HYPER:effect_end])
    effect_noise = turned[:count]
    along_cost = tau[0] * turned[count : 2 * count]
    pull = data.cost_pull - tau[0] * turned[2 * count :]

    cost_sd = 1 / pt.sqrt(1 + data.cost_precision * tau[1] ** 2)
    prior_precision = 1 / data.slope_prior[1] ** 2
    precision = prior_precision + (data.cost_precision * (cost_sd * along_cost) ** 2).sum()
    slope = (
        prior_precision * data.slope_prior[0] + (cost_sd**2 * along_cost * pull).sum()
    ) / precision + z[2] / pt.sqrt(precision)
    left = pull - data.cost_precision * slope * along_cost
    cost_noise = pt.dot(
        data.cost_axes, cost_sd * (z[effect_end:cost_end] + cost_sd * tau[1] * left)
    )

    own = z[cost_end : cost_end + data.prior_mean.shape[0]]
    given = pt.concatenate([own, *_random(tau, slope, effect_noise, cost_noise)])
    values = {
        "tau": tau,
        "slope": slope,
        "effect_noise": effect_noise,
        "cost_noise": cost_noise,
        "fixed": data.fixed_mode + pt.dot(data.fixed_axes, given),
    }
    log_jacobian = (
        (log_slope + tau_jacobian).sum() + pt.log(effect_sd * cost_sd).sum() - pt.log(precision) / 2
    )
    model, kept = natural_model(data, likelihood)
    return Transported(model, values | latent, log_jacobian, kept)
