"""A standard deviation such as tau: its priors as one formula, and its map from the whole line."""

from types import ModuleType
from typing import Any

import numpy as np

from schemas import spread_priors as priors
from schemas.results import Floats

_TERMS = ("lower", "inverse_range", "log", "log_squared", "linear", "square", "cauchy")


def shape_of(prior: priors.SpreadPrior) -> Floats:
    """The prior as coefficients of `_TERMS`, so that it is data to the compiled model."""
    terms: dict[str, float]
    match prior:
        case priors.UniformSpread():
            terms = {"lower": prior.lower, "inverse_range": 1 / (prior.upper - prior.lower)}
        case priors.HalfNormalSpread():
            terms = {"square": 0.5 / prior.sd**2}
        case priors.NormalSpread():
            terms = {"square": 0.5 / prior.sd**2, "linear": -prior.mean / prior.sd**2}
        case priors.HalfCauchySpread():
            terms = {"cauchy": 1 / prior.scale**2}
        case priors.ExponentialSpread():
            terms = {"linear": prior.rate}
        case priors.GammaSpread():
            terms = {"log": prior.shape - 1, "linear": prior.rate}
        case priors.LogNormalSpread():
            power = 2 if prior.on == "tau_squared" else 1
            mean, precision = prior.meanlog / power, (power / prior.sdlog) ** 2
            terms = {"log": mean * precision - 1, "log_squared": precision / 2}
    return np.array([terms.get(term, 0.0) for term in _TERMS])


def in_units(shape: Floats, unit: float) -> Floats:
    """The shape of tau / `unit`."""
    scaled = shape * unit ** np.array([-1.0, 1, 0, 0, 1, 2, 2])
    scaled[2] -= 2 * shape[3] * np.log(unit)
    return scaled


def log_prior(tau: Any, shape: Any, maths: ModuleType = np) -> Any:
    """Up to a constant. `maths` is NumPy or PyTensor."""
    log_tau = maths.log(tau)
    return (
        (shape[2] - shape[3] * log_tau) * log_tau
        - (shape[4] + shape[5] * tau) * tau
        - maths.log1p(shape[6] * tau**2)
    )


def from_line(x: Any, shape: Any, maths: ModuleType = np) -> tuple[Any, Any]:
    """tau and log dtau/dx: a logistic curve onto a bounded range, an exponential otherwise."""
    excess = 1 / (maths.exp(-x) + shape[1])
    return shape[0] + excess, 2 * maths.log(excess) - x


def prior_share_below(tau: Floats, shape: Floats) -> Floats:
    x = np.linspace(-25, 15, 4001)
    grid, log_jacobian = from_line(x, shape)
    log_mass = log_prior(grid, shape) + log_jacobian
    mass = np.exp(log_mass - log_mass.max())
    return np.interp(tau, grid, (np.cumsum(mass) - mass / 2) / mass.sum())
