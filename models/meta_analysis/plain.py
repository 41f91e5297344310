"""The change of variables where tau is the only SD.

z gives tau, then the coefficients, the random effects and the baselines, each from its normal
approximation given those before it. All that depends on tau alone is tabulated beforehand.
"""

import pytensor.tensor as pt

from models.inference.graph import Tensor, Transported, locate
from models.meta_analysis import blocks
from models.meta_analysis.data import PlainData as Data
from models.meta_analysis.model import contrasts, offsets, plain_model


def build(z: Tensor, data: Data) -> Transported:
    coefficients_end = 1 + data.prior_mean.shape[0]
    noise_end = coefficients_end + data.precision.shape[0]
    piece, distance = locate(z[0])
    tau = blocks.spread_block(data.tau_map, piece, distance, data.tau_shape)

    mean = data.axis_mean[piece] + distance * data.axis_mean_slope[piece]
    log_sd = data.axis_log_sd[piece] + distance * data.axis_log_sd_slope[piece]
    coefficients = pt.dot(data.axes, mean + pt.exp(log_sd) * z[1:coefficients_end])

    pull = data.pull - data.precision * pt.dot(data.predictors, coefficients)
    noise = blocks.noise_block(data, tau.value, pull, z[coefficients_end:noise_end])
    values = contrasts(data, tau.value, coefficients, noise.value)
    normal = (data.baseline + data.baseline_sd * z[noise_end:])[data.contrast_study].inc(
        -data.lean * values
    )
    mu = blocks.with_skewed_baselines(data, normal, offsets(data, values), z[noise_end:])

    model, kept = plain_model(data)
    return Transported(
        model,
        {"tau": tau.value, "coefficients": coefficients, "noise": noise.value, "mu": mu.value},
        tau.log_jacobian + log_sd.sum() + noise.log_jacobian + mu.log_jacobian,
        kept,
    )
