"""The synthesis in PyMC, and the change of variables under which it is sampled.

A study's effect on an instrument is its effect on the anchor instrument times a mapping (Lu,
Kounali and Ades 2014, equations 5 to 8). Everything is in the standard units of `design.py`, in
which all mappings are positive.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_funcify, numba_njit

from models.inference.graph import Tensor, Transported, apply_quantile_map, locate
from models.inference.spread import from_line, log_prior
from models.multi_outcome.data import Data
from models.multi_outcome.likelihood import Blocks, log_likelihood

__all__ = ["Data", "build"]

type Place = tuple[Tensor, Tensor]
"""A piece of a quantile map, and the distance along it."""


def _likelihood(theta, cv, bounds, slot, varies, observed, precision):  # type: ignore[no-untyped-def]
    gradient, fitted = np.empty(len(theta)), np.empty(len(theta))
    blocks = Blocks(bounds, slot, varies, observed, precision)
    total, by_cv = log_likelihood(blocks, theta, cv.item(), gradient, fitted, np.empty(len(bounds)))
    return np.array(total), gradient, np.array(by_cv)


class Likelihood(Op):
    """`likelihood.log_likelihood`, with its derivatives by theta and cv."""

    __props__ = ()

    def make_node(self, *inputs: Tensor) -> Any:
        return Apply(self, inputs, [pt.dscalar(), pt.dvector(), pt.dscalar()])

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        for output, value in zip(outputs, _likelihood(*inputs), strict=True):
            output[0] = value

    def connection_pattern(self, node: Any) -> list[list[bool]]:
        return [[place < 2, False, False] for place in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        constant = [DisconnectedType()() for _ in inputs[2:]]
        return [cotangents[0] * outputs[1], cotangents[0] * outputs[2], *constant]


@numba_funcify.register(Likelihood)
def _compile_likelihood(op: Likelihood, **_: Any) -> Any:
    return numba_njit(_likelihood)


def natural_model(data: Data) -> tuple[pm.Model, list[Tensor]]:
    with pm.Model(check_bounds=False) as model:
        tau, cv = pm.Flat("tau"), pm.Flat("cv")
        pm.Potential("tau_prior", log_prior(tau, data.tau_shape, pt))
        pm.Potential("cv_prior", log_prior(cv, data.cv_shape, pt))
        mapping = pm.Flat("mapping", shape=data.mapping_scale.shape)
        pm.Potential("mapping_prior", log_prior(mapping, data.mapping_shape, pt))
        d = pm.Flat("d", shape=(data.diagonal.shape[0] - data.mapping_scale.shape[0],))
        # Effects correlate at 0.5, so that the prior is the same whatever the reference.
        off = (d - data.effect_prior[0]) / data.effect_prior[1]
        pm.Potential("d_prior", off.sum() ** 2 / (off.shape[0] + 1) - (off**2).sum())
        noise = pm.Normal("noise", shape=(data.pull_by_cv.shape[1],))

        level = pt.concatenate([[0.0], d])[data.arm_effect][data.weight_arm].inc(
            tau * data.random[0] * data.weight * noise[data.weight_contrast]
        )
        theta = pt.concatenate([[1.0], mapping])[data.outcome] * (
            level[data.arm] - level[data.versus]
        )
        blocks = [getattr(data, name) for name in Blocks._fields]
        pm.Potential("differences", Likelihood()(theta, cv * data.random[1], *blocks)[0])
    return model, [tau[None], cv[None], mapping, d, level]


def _spread(z: Tensor, quantile_map: Tensor, shape: Tensor) -> tuple[Tensor, Tensor, Place]:
    piece, distance = locate(z)
    x, log_slope = apply_quantile_map(
        quantile_map[0, piece], quantile_map[1, piece], quantile_map[2, piece], distance
    )
    value, log_jacobian = from_line(x, shape, pt)
    return value, log_slope + log_jacobian, (piece, distance)


def _look_up(table: Tensor, place: Place) -> Tensor:
    piece, distance = place
    return table[2 * piece] + distance * table[2 * piece + 1]


def build(z: Tensor, data: Data) -> Transported:
    """z gives tau and cv, then the mappings and effects, then the studies' own effects."""
    tau, tau_jacobian, at_tau = _spread(z[0], data.tau_map, data.tau_shape)
    cv, cv_jacobian, at_cv = _spread(z[1], data.cv_map, data.cv_shape)
    mappings, size = data.mapping_scale.shape[0], data.diagonal.shape[0]

    common, log_jacobian = z[2 : 2 + size], tau_jacobian + cv_jacobian
    for root in (_look_up(data.root_by_cv, at_cv), _look_up(data.root_by_tau, at_tau)):
        common = (root.reshape((size, size)) * common).sum(axis=1)
        log_jacobian += pt.log(root[data.diagonal]).sum()
    common += _look_up(data.mean_by_tau, at_tau) + _look_up(data.mean_by_cv, at_cv)

    # Straight where the data put a mapping, but never below 0, and with a longer upper tail.
    line = data.mapping_offset + data.mapping_slope * common[:mappings]
    bent = data.mapping_bend * pt.softplus(line)
    mapping, d = data.mapping_scale * pt.expm1(bent), common[mappings:]
    log_jacobian += (bent - pt.softplus(-line)).sum()

    pull = _look_up(data.pull_by_cv, at_cv)[data.cross_contrast].inc(
        -_look_up(data.cross_by_cv, at_cv) * pt.concatenate([mapping, d])[data.cross_common]
    )
    spread = tau * data.random[0]
    sd = 1 / pt.sqrt(1 + _look_up(data.information_by_cv, at_cv) * spread**2)
    noise = sd * (z[2 + size :] + sd * spread * pull)

    model, kept = natural_model(data)
    values = {"tau": tau, "cv": cv, "mapping": mapping, "d": d, "noise": noise}
    return Transported(model, values, log_jacobian + pt.log(sd).sum(), kept)
