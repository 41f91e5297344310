"""The synthesis in PyMC, and the change of variables under which it is sampled.

A study's effect on an instrument is its effect on the anchor instrument times a mapping (Lu,
Kounali and Ades 2014, equations 5 to 8). Everything is in the standard units of `design.py`, in
which all mappings are positive.
"""

import pymc as pm
import pytensor.tensor as pt

from models.inference.graph import Tensor, Transported, apply_quantile_map, locate
from models.inference.spread import from_line, log_prior
from models.multi_outcome.data import Data
from models.multi_outcome.likelihood import Blocks
from models.multi_outcome.operations import Likelihood, Push

__all__ = ["Data", "build"]


def natural_model(data: Data) -> tuple[pm.Model, list[Tensor]]:
    with pm.Model(check_bounds=False) as model:
        spreads = pm.Flat("spreads", shape=data.random.shape)  # tau, then cv
        pm.Potential("spread_priors", log_prior(spreads, data.spread_shapes, pt))
        mapping = pm.Flat("mapping", shape=data.bending.shape[:1])
        pm.Potential("mapping_prior", log_prior(mapping, data.mapping_shape, pt))
        d = pm.Flat("d", shape=(data.counts[0],))
        # Effects correlate at 0.5, so that the prior is the same whatever the reference.
        off = (d - data.effect_prior[0]) / data.effect_prior[1]
        pm.Potential("d_prior", off.sum() ** 2 / (off.shape[0] + 1) - (off**2).sum())
        noise = pm.Normal("noise", shape=(data.counts[1],))

        used = spreads * data.random
        level = pt.concatenate([[0.0], d])[data.arm_effect][data.weight_arm].inc(
            used[0] * data.weight * noise[data.weight_contrast]
        )
        theta = pt.concatenate([[1.0], mapping])[data.outcome] * (
            level[data.arm] - level[data.versus]
        )
        blocks = [getattr(data, name) for name in Blocks._fields]
        pm.Potential("differences", Likelihood()(theta, used[1], *blocks)[0])
    return model, [spreads, mapping, d, level]


def build(z: Tensor, data: Data) -> Transported:
    """z gives tau and cv, then the mappings and effects, then the studies' own effects."""
    piece, distance = locate(z[:2])
    pieces = data.spread_maps[2 * piece + pt.arange(2)]
    x, log_slope = apply_quantile_map(pieces[:, 0], pieces[:, 1], pieces[:, 2], distance)
    spreads, log_jacobian = from_line(x, data.spread_shapes, pt)

    tables = (data.by_tau, data.by_cv, data.bending, data.cross)
    rest: Tensor = Push()(z[2:], (spreads * data.random)[0], distance, piece, *tables)[0]
    mappings, common = data.bending.shape[0], data.bending.shape[0] + data.counts[0]
    values = {
        "spreads": spreads,
        "mapping": rest[:mappings],
        "d": rest[mappings:common],
        "noise": rest[common:-1],
    }
    model, kept = natural_model(data)
    return Transported(model, values, (log_slope + log_jacobian).sum() + rest[-1], kept)
