"""The patients' log likelihood, a row at a time: an effect, and a cost given that effect.

A cost's predictor is always its mean over the patient's possible effects. On a log link that takes
`cumulant`, the log of the mean of exp(theta × residual), off the conditional predictor.
"""

from typing import NamedTuple

import pytensor.tensor as pt

from models.inference.graph import Tensor
from models.trial_cea.data import GeneralData, NormalData


class Spreads(NamedTuple):
    """For each group of patients that shares them. They lead the fixed parameters."""

    log_effect: Tensor
    log_cost: Tensor
    theta: Tensor


class Effects(NamedTuple):
    log_likelihood: Tensor
    residual: Tensor
    cumulant: Tensor


def spreads_of(fixed: Tensor, data: NormalData) -> Spreads:
    count = data.groups[0]
    return Spreads(fixed[:count], fixed[count : 2 * count], fixed[2 * count : 3 * count])


def normal_effects(data: NormalData, spreads: Spreads, mean: Tensor, rows: slice) -> Effects:
    group, seen = data.group[rows], data.has_effect[rows]
    variance = pt.exp(2 * spreads.log_effect)[group]
    residual = seen * (data.effect[rows] - mean)
    return Effects(
        -seen * data.patients[rows] * spreads.log_effect[group] - residual**2 / (2 * variance),
        residual,
        spreads.theta[group] ** 2 * variance / 2,
    )


def binary_effects(data: NormalData, spreads: Spreads, log_odds: Tensor, rows: slice) -> Effects:
    group, seen, effect = data.group[rows], data.has_effect[rows], data.effect[rows]
    mean = pt.sigmoid(log_odds)
    return Effects(
        seen * (effect * log_odds - pt.softplus(log_odds)),
        seen * (effect - mean),
        pt.log1p(mean * pt.expm1(spreads.theta)[group]) - spreads.theta[group] * mean,
    )


def poisson_effects(data: NormalData, spreads: Spreads, log_mean: Tensor, rows: slice) -> Effects:
    group, seen, effect = data.group[rows], data.has_effect[rows], data.effect[rows]
    mean = pt.exp(log_mean)
    return Effects(
        seen * (effect * log_mean - mean),
        seen * (effect - mean),
        mean * (pt.expm1(spreads.theta) - spreads.theta)[group],
    )


def negative_binomial_effects(
    data: GeneralData, spreads: Spreads, log_mean: Tensor, rows: slice
) -> Effects:
    """The spread is the coefficient of variation of the patients' own rates."""
    group, seen, effect = data.group[rows], data.has_effect[rows], data.effect[rows]
    sizes = pt.exp(-2 * spreads.log_effect)
    size, mean = sizes[group], pt.exp(log_mean)
    log_likelihood = (
        pt.gammaln(effect + size)
        - pt.gammaln(sizes)[group]
        + effect * (log_mean + 2 * spreads.log_effect[group])
        - (effect + size) * pt.log1p(mean / size)
    )
    # The cumulant is infinite for a large theta, which must not bound a normal cost's theta.
    theta = spreads.theta * pt.eq(data.cost_rows[0], 0)
    cumulant = -size * pt.log1p(-mean / size * pt.expm1(theta)[group]) - theta[group] * mean
    return Effects(seen * log_likelihood, seen * (effect - mean), cumulant)


def normal_costs(
    data: NormalData, spreads: Spreads, mean: Tensor, residual: Tensor, rows: slice
) -> Tensor:
    group = data.group[rows]
    theta = spreads.theta[group]
    unexplained = data.effect_integrated[rows] * theta**2 * pt.exp(2 * spreads.log_effect)[group]
    variance = pt.exp(2 * spreads.log_cost)[group] + unexplained
    error = data.cost[rows] - mean - theta * residual
    return -data.has_cost[rows] * (data.patients[rows] * pt.log(variance) + error**2 / variance) / 2


def gamma_costs(data: GeneralData, spreads: Spreads, log_mean: Tensor, rows: slice) -> Tensor:
    """Of the log of a positive cost. The spread is the coefficient of variation."""
    group, seen = data.group[rows], data.positive[rows]
    shape = pt.exp(-2 * spreads.log_cost)
    constant = -2 * spreads.log_cost * shape - pt.gammaln(shape)
    excess = seen * (data.cost[rows] - log_mean)
    return seen * (constant[group] + shape[group] * (excess - pt.exp(excess)))


def lognormal_costs(data: GeneralData, spreads: Spreads, log_mean: Tensor, rows: slice) -> Tensor:
    """Of the log of a positive cost. The spread is that log's SD."""
    group = data.group[rows]
    variance = pt.exp(2 * spreads.log_cost)[group]
    error = data.cost[rows] - log_mean + variance / 2
    return -data.positive[rows] * (spreads.log_cost[group] + error**2 / (2 * variance))
