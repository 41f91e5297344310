"""The valuation models in PyMC, and the change of variables under which they are sampled.

Equations 4 to 7 of Kharroubi, O'Hagan and Brazier, or with `switches` off their equation 2.
Respondents' effects are integrated out, so the sampler sees only the population's parameters.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch import numba_funcify

from models.inference.graph import Tensor, Transported, apply_quantile_map, locate
from models.inference.spread import from_line, log_prior
from models.valuation.additive import additive
from models.valuation.data import Data
from models.valuation.multiplicative import multiplicative

__all__ = ["Data", "build"]


def _marginal(disutility, expected, spreads, starts, cell, loss, multiplies):  # type: ignore[no-untyped-def]
    contiguous = np.ascontiguousarray
    given = (
        contiguous(disutility),
        contiguous(expected),
        contiguous(spreads),
        contiguous(starts),
        contiguous(cell),
        contiguous(loss),
    )
    found = multiplicative(*given) if multiplies[0] else additive(*given)
    return np.asarray(found.log), found.by_disutility, found.by_expected, found.by_spreads


class MarginalLikelihood(Op):
    """The log likelihood, then its gradient in the first three inputs, from one pass."""

    __props__ = ()

    def make_node(self, *inputs: Tensor) -> Apply:
        return Apply(self, list(inputs), [pt.dscalar(), pt.dvector(), pt.dvector(), pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        for output, value in zip(outputs, _marginal(*inputs), strict=True):
            output[0] = value

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[place < 3, False, False, False] for place in range(len(node.inputs))]

    def pullback(self, inputs: Tensor, outputs: Tensor, cotangents: Tensor) -> list[Tensor]:
        gradients = [cotangents[0] * gradient for gradient in outputs[1:]]
        return gradients + [disconnected_type() for _ in inputs[3:]]


@numba_funcify.register(MarginalLikelihood)
def _compile_marginal(op: Op, **_: Any) -> Callable[..., Any]:
    return numba.njit(_marginal)


def natural_model(data: Data) -> tuple[pm.Model, list[Tensor]]:
    with pm.Model(check_bounds=False) as model:
        spreads = [pm.Flat(name) for name in ("sigma_gp", "sigma", "tau")]
        for place, spread in enumerate(spreads):
            pm.Potential(f"{spread.name}_prior", log_prior(spread, data.spread_shapes[place], pt))
        sigma_gp, sigma, tau = spreads
        kappa = pm.Normal("kappa", data.kappa_prior[0], data.kappa_prior[1])
        theta = pm.Normal("theta", 0, data.theta_sd, shape=data.theta_sd.shape)
        process = pm.Normal("process", 0, sigma_gp, shape=data.root.shape[1:])

        decrements = pm.Flat("decrements", shape=(data.country_means.shape[0], data.trend.shape[1]))
        average = decrements.mean(axis=0)
        mean, sd, shift_sd = (data.decrement_prior[place] for place in range(3))
        pm.Potential("average_prior", -(((average - mean) / sd) ** 2) / 2)
        pm.Potential("shift_prior", -(((decrements - average) / shift_sd) ** 2))

        disutility = pt.dot(decrements, data.trend.T) - pt.dot(data.root, process)
        likelihood = MarginalLikelihood()(
            disutility.ravel(),
            pt.dot(data.covariates, theta),
            pt.stack([sigma, tau, kappa * data.switches[1]]),
            data.starts,
            data.cell,
            data.loss,
            data.switches,
        )
        pm.Potential("valuations", likelihood[0])
    return model, [pt.stack([*spreads, kappa]), theta, decrements.ravel(), process]


def build(z: Tensor, data: Data) -> Transported:
    """z gives sigma_gp, then all the rest, which given sigma_gp is close to normal."""
    piece, distance = locate(z[0])
    value, slope, bend = (data.sigma_gp_map[part, piece] for part in range(3))
    x, log_slope = apply_quantile_map(value, slope, bend, distance)
    sigma_gp, sigma_gp_jacobian = from_line(x, data.spread_shapes[0], pt)
    sd = 1 / pt.sqrt(data.firm + data.loose / sigma_gp**2)
    y = pt.dot(data.axes, sd * (z[1:] + sd * data.centre))

    sigma, sigma_jacobian = from_line(y[0], data.spread_shapes[1], pt)
    tau, tau_jacobian = from_line(y[1], data.spread_shapes[2], pt)
    countries, terms = data.country_means.shape[0], data.trend.shape[1]
    theta_end = 3 + data.theta_sd.shape[0]
    trend_end = theta_end + countries * terms
    theta, process = y[3:theta_end], y[trend_end:]
    # The data fix only a country's typical multiplier times its trend less the process.
    log_multiplier = data.switches[0] * pt.dot(data.country_means, theta)
    of_means = y[theta_end:trend_end].reshape((countries, terms))
    decrements = of_means * pt.exp(-log_multiplier)[:, None] + pt.dot(data.absorbed, process)

    model, kept = natural_model(data)
    spreads = {"sigma_gp": sigma_gp, "sigma": sigma, "tau": tau}
    log_jacobian = log_slope + sigma_gp_jacobian + sigma_jacobian + tau_jacobian
    return Transported(
        model,
        spreads | {"kappa": y[2], "theta": theta, "decrements": decrements, "process": process},
        log_jacobian + pt.log(sd).sum() - terms * log_multiplier.sum(),
        kept,
    )
