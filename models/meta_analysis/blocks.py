"""Steps of the change of variables that both compiled meta-analyses take."""

from dataclasses import dataclass

import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from models.inference.graph import Tensor, apply_quantile_map, locate
from models.inference.spread import from_line
from models.meta_analysis.data import Core
from models.meta_analysis.model import contrast_sd


@dataclass(frozen=True)
class Block:
    value: Tensor
    log_jacobian: Tensor


def spread_block(table: Tensor, at: Tensor, distance: Tensor, shape: Tensor) -> Block:
    """SDs, through column `at` of their quantile maps' `table`."""
    x, log_slope = apply_quantile_map(table[0][at], table[1][at], table[2][at], distance)
    spread, log_jacobian = from_line(x, shape, pt)
    return Block(spread, (log_slope + log_jacobian).sum())


def noise_block(data: Core, tau: Tensor, pull: Tensor, z: Tensor) -> Block:
    """The random effects over their SD: from their prior if tau is small, else from the data.

    `pull` is what the coefficients leave of the contrasts' own.
    """
    spread = contrast_sd(data, tau)
    sd = 1 / pt.sqrt(1 + data.precision * spread**2)
    return Block(sd * (z + sd * spread * pull), pt.log(sd).sum())


def with_skewed_baselines(data: Core, mu: Tensor, offsets: Tensor, z: Tensor) -> Block:
    """`mu`, but for studies with few events; see `skewed.py`."""
    piece, distance = locate(z[data.skewed])
    at = data.skewed_start + piece
    level, log_slope = apply_quantile_map(
        data.skewed_value[at], data.skewed_log_slope[at], data.skewed_bend[at], distance
    )
    terms = data.term_log_weight + data.term_side * offsets[data.term_arm]
    largest = disconnected_grad(terms[data.term_table].max(axis=1))
    total = pt.zeros(data.skewed.shape)[data.term_study].inc(
        pt.exp(terms - largest[data.term_study])
    )
    mu = mu[data.skewed].set(level - (largest + pt.log(total)) / data.skewed_side)
    return Block(mu, log_slope.sum())
