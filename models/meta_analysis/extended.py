"""The change of variables with further SDs, cutpoints or baseline risk.

The order is that of `plain.py`. With several SDs no table could hold the coefficients' normal
approximation, so it is factorised at every step.
"""

import pytensor.tensor as pt

from models.inference.graph import Tensor, Transported, locate
from models.meta_analysis import blocks, model
from models.meta_analysis.blocks import Block
from models.meta_analysis.data import ExtendedData as Data


def build(z: Tensor, data: Data) -> Transported:
    spreads_end = data.spread_start.shape[0]
    coefficients_end = spreads_end + data.prior_mean.shape[0]
    noise_end = coefficients_end + data.precision.shape[0]
    piece, distance = locate(z[:spreads_end])
    spreads = blocks.spread_block(
        data.spread_maps, data.spread_start + piece, distance, data.shapes
    )

    tau, scales = spreads.value[0], model.scales(spreads.value)
    shift = _leading_departures(data, z[noise_end:])
    pull = data.pull - shift * data.pull_per_baseline
    x = data.axis_predictors + shift[:, None] * data.axis_per_baseline
    along = _along_axes(data, x, pull, tau, scales, z[spreads_end:coefficients_end])
    standard = Block(pt.dot(data.axes, along.value), along.log_jacobian)
    coefficients = standard.value * scales[data.scaled_by]
    fitted = pt.dot(data.predictors, coefficients)
    fitted += shift * pt.dot(data.contrast_per_baseline, coefficients)
    left = pull - data.precision * fitted
    noise = blocks.noise_block(data, tau, left, z[coefficients_end:noise_end])
    offsets = model.offsets(data, model.contrasts(data, tau, coefficients, noise.value))
    normal = _baselines(data, spreads.value, coefficients, offsets, z[noise_end:])
    mu = blocks.with_skewed_baselines(data, normal.value, offsets, z[noise_end:])

    natural, kept = model.extended_model(data)
    steps = {"spreads": spreads, "coefficients": standard, "noise": noise, "mu": mu}
    log_jacobian = normal.log_jacobian + sum(step.log_jacobian for step in steps.values())
    return Transported(
        natural, {name: step.value for name, step in steps.items()}, log_jacobian, kept
    )


def _leading_departures(data: Data, z: Tensor) -> Tensor:
    """A baseline far out along its wall all but fixes the slope, which must therefore follow it."""
    departure = data.leading * (data.baseline + data.baseline_sd * z - data.expansion)
    return departure[data.contrast_study]


def _along_axes(
    data: Data, x: Tensor, pull: Tensor, tau: Tensor, scales: Tensor, z: Tensor
) -> Block:
    """The coefficients. Walled axes come first, so that a slice along one moves no other kind."""
    kept = 1 / (1 + data.precision * model.contrast_sd(data, tau) ** 2)
    pooled = 1 / (1 + data.pooled_information * scales[data.pooled_by] ** 2)
    row = data.axis_pooled_mean
    products = pt.dot(x.T * (kept * data.precision), x)
    products += (pooled * data.pooled_information).sum() * pt.outer(row, row)
    pull = pt.dot(kept * pull, x) + (pooled * data.pooled_pull).sum() * row

    sd = scales[data.axis_scaled_by]
    root = pt.linalg.cholesky(data.axis_precision + products * pt.outer(sd, sd))
    whitened = pt.linalg.solve_triangular(
        root, data.axis_free * (data.axis_pull + sd * pull), lower=True
    )
    along = pt.linalg.solve_triangular(root.T, whitened + z, lower=False)
    return Block(along, -pt.log(pt.diagonal(root)).sum())


def _baselines(
    data: Data, spreads: Tensor, coefficients: Tensor, offsets: Tensor, z: Tensor
) -> Block:
    """Each from its own conditional normal if `baseline_free`, else from a fixed one."""
    slope = pt.dot(data.per_baseline, coefficients)
    rest = offsets - data.expansion[data.study] * slope - pt.dot(data.per_spread, spreads)
    prior_mean, prior_precision = model.baseline_prior(
        data, coefficients, model.scales(spreads)[data.pooled_by]
    )
    precision = prior_precision[data.study].inc(data.arm_information * (1 + slope) ** 2)
    pull = (prior_precision * prior_mean)[data.study].inc(
        (1 + slope) * (data.arm_pull - data.arm_information * rest)
    )
    free = data.baseline_free
    sd = free / pt.sqrt(precision) + (1 - free) * data.baseline_sd
    return Block(free * pull / precision + (1 - free) * data.baseline + sd * z, pt.log(sd).sum())
