"""The patients' log likelihood, a row at a time: an effect, and a cost given that effect.

A cost's predictor is always its mean over the patient's possible effects. On a log link the effect
multiplies that by a factor whose own mean is 1, and whose log is `log_factor`.
"""

from collections.abc import Callable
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
    log_factor: Tensor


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
        spreads.theta[group] * (residual - spreads.theta[group] * variance / 2),
    )


def binary_effects(data: NormalData, spreads: Spreads, log_odds: Tensor, rows: slice) -> Effects:
    group, seen, effect = data.group[rows], data.has_effect[rows], data.effect[rows]
    mean = pt.sigmoid(log_odds)
    return Effects(
        seen * (effect * log_odds - pt.softplus(log_odds)),
        seen * (effect - mean),
        spreads.theta[group] * effect - pt.log1p(mean * pt.expm1(spreads.theta)[group]),
    )


def _count_factor(
    theta: Tensor, group: Tensor, count: Tensor, mean: Tensor, log_pgf: Callable[[Tensor], Tensor]
) -> Tensor:
    """In proportion to 1 + theta × count if theta is positive, and to exp(theta × count) if not.

    A rising exponential would let counts far beyond any observed decide the mean cost, or make it
    infinite. `log_pgf` takes t - 1 to the log of the mean of t to the power of the count.
    """
    rise, fall = pt.switch(theta > 0, theta, 0), pt.switch(theta > 0, 0, theta)
    rising = pt.log((1 + rise[group] * count) / (1 + rise[group] * mean))
    return rising + fall[group] * count - log_pgf(pt.expm1(fall)[group])


def poisson_effects(data: NormalData, spreads: Spreads, log_mean: Tensor, rows: slice) -> Effects:
    group, seen, effect = data.group[rows], data.has_effect[rows], data.effect[rows]
    mean = pt.exp(log_mean)
    return Effects(
        seen * (effect * log_mean - mean),
        seen * (effect - mean),
        _count_factor(spreads.theta, group, effect, mean, lambda step: mean * step),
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
    factor = _count_factor(
        spreads.theta, group, effect, mean, lambda step: -size * pt.log1p(-mean / size * step)
    )
    return Effects(seen * log_likelihood, seen * (effect - mean), factor)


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
