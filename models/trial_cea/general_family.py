"""Any distributions of cost and effect, zero costs, and missing covariates."""

import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from models.inference.graph import Tensor, Transported
from models.trial_cea import likelihood as rows_of
from models.trial_cea.data import GeneralData as Data
from models.trial_cea.likelihood import Effects, spreads_of
from models.trial_cea.model import transport

__all__ = ["Data", "build"]

_EFFECTS = (
    rows_of.normal_effects,
    rows_of.binary_effects,
    rows_of.poisson_effects,
    rows_of.negative_binomial_effects,
)


def build(z: Tensor, data: Data) -> Transported:
    def likelihood(fixed: Tensor, slopes: Tensor) -> list[Tensor]:
        latent = pm.Flat("latent", shape=data.latent_mean.shape)
        pm.Potential("missing_effects", -data.latent_is_effect * latent**2 / 2)
        x = pt.as_tensor(data.x)[data.x_gap].inc(latent[data.x_gap_latent])
        outcomes, columns, rows = (data.predictor_shape[axis] for axis in range(3))
        terms = slopes[data.picks].reshape((outcomes, columns, rows)) * x.reshape(
            (1, columns, rows)
        )
        predictors = terms.sum(axis=1).ravel()

        covariates = _covariates(data, fixed, x, predictors)
        total, shares = _over_alternatives(
            data, covariates + _outcomes(data, fixed, latent, predictors)
        )
        pm.Potential("patients", total)
        return [(total - _over_alternatives(data, covariates)[0])[None], latent, shares]

    own = z[z.shape[0] - data.latent_mean.shape[0] :]
    return transport(z, data, likelihood, {"latent": data.latent_mean + data.latent_sd * own})


def _outcomes(data: Data, fixed: Tensor, latent: Tensor, predictors: Tensor) -> Tensor:
    """Distributions that are not in use get no rows, and so cost next to nothing."""
    spreads, count = spreads_of(fixed, data), data.group.shape[0]
    parts = [
        effects(data, spreads, predictors[: data.effect_rows[at]], slice(data.effect_rows[at]))
        for at, effects in enumerate(_EFFECTS)
    ]
    effects = Effects(*(pt.concatenate(each) for each in zip(*parts, strict=True)))
    group = data.group[data.effect_gap]
    imputed = pt.exp(spreads.log_effect[group]) * latent[data.effect_gap_latent]
    residual = effects.residual[data.effect_gap].inc(imputed)
    log_factor = effects.log_factor[data.effect_gap].inc(spreads.theta[group] * imputed)

    # The chance of any cost is a nuisance: dividing by it leaves the predictor the mean of all.
    hurdle = slice(data.hurdle_rows[0])
    log_odds = (
        predictors[2 * count : 2 * count + data.hurdle_rows[0]]
        + fixed[3 * data.groups[0]] * residual[hurdle]
    )
    log_share = -pt.softplus(-log_odds)
    any_cost = data.has_cost[hurdle] * (log_share - (1 - data.positive[hurdle]) * log_odds)
    mean = predictors[count : 2 * count]
    log_mean = (mean + log_factor)[hurdle].inc(-log_share)
    normal, gamma, lognormal = (slice(data.cost_rows[at]) for at in range(3))
    costs = pt.concatenate(
        [
            rows_of.normal_costs(data, spreads, mean[normal], residual[normal], normal),
            rows_of.gamma_costs(data, spreads, log_mean[gamma], gamma),
            rows_of.lognormal_costs(data, spreads, log_mean[lognormal], lognormal),
        ]
    )
    return (data.log_constant + effects.log_likelihood + costs)[hurdle].inc(any_cost)


def _covariates(data: Data, fixed: Tensor, x: Tensor, predictors: Tensor) -> Tensor:
    error = x[data.normal_x] - predictors[data.normal_predictor]
    normal = (
        -data.patients[data.normal_row] * fixed[data.normal_log_sd]
        - (error * pt.exp(-fixed)[data.normal_log_sd]) ** 2 / 2
    )
    log_odds = predictors[data.binary_predictor]
    binary = data.binary_value * log_odds - pt.softplus(log_odds)
    return pt.zeros(data.group.shape)[data.normal_row].inc(normal)[data.binary_row].inc(binary)


def _over_alternatives(data: Data, of_rows: Tensor) -> tuple[Tensor, Tensor]:
    """The total over patients, and the probability of each alternative row."""
    table = of_rows[data.alternatives].reshape(data.padding.shape) + data.padding
    largest = disconnected_grad(table.max(axis=1))
    weights = pt.exp(table - largest[:, None])
    sums = weights.sum(axis=1)
    total = (data.certain * of_rows).sum() + (largest + pt.log(sums)).sum()
    return total, (weights / sums[:, None]).ravel()
