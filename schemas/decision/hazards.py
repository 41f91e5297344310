"""Cumulative hazards of the standard survival curves, parameterised as in R's flexsurv."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from schemas.results import Floats

type FamilyName = Literal[
    "exponential",
    "weibull",
    "weibull_ph",
    "gompertz",
    "lognormal",
    "loglogistic",
    "gamma",
    "generalised_gamma",
]

CERTAIN = 1e12
"""A cumulative hazard that nobody survives. Unlike infinity, it can be subtracted from itself."""


@dataclass(frozen=True)
class Family:
    coefficients: tuple[str, ...]
    positive: tuple[str, ...]
    formula: Callable[..., Floats]

    def cumulative_hazard(self, time: Floats, *values: Floats) -> Floats:
        """NaN where the time or a coefficient is out of range."""
        given = [
            np.where(value > 0, value, np.nan) if name in self.positive else value
            for name, value in zip(self.coefficients, values, strict=True)
        ]
        return np.minimum(self.formula(np.where(time >= 0, time, np.nan), *given), CERTAIN)

    def survival(self, time: Floats, *values: Floats) -> Floats:
        return np.exp(-self.cumulative_hazard(time, *values))


def _generalised_gamma(time: Floats, mu: Floats, sigma: Floats, q: Floats) -> Floats:
    w = (np.log(time) - mu) / sigma
    near_zero = abs(q) < 1e-6  # There it is the lognormal.
    q = np.where(near_zero, 1.0, q)
    shape = q**-2
    shape, scaled, falling = np.broadcast_arrays(shape, shape * np.exp(q * w), q < 0)
    surviving = np.empty(scaled.shape)
    surviving[falling] = special.gammainc(shape[falling], scaled[falling])
    surviving[~falling] = special.gammaincc(shape[~falling], scaled[~falling])
    if near_zero.any():
        return -np.where(near_zero, special.log_ndtr(-w), np.log(surviving))
    return -np.log(surviving)


def _power(ratio_log: Floats, shape: Floats) -> Floats:
    return np.exp(shape * ratio_log)


SHAPE_AND_SCALE, SHAPE_AND_RATE = ("shape", "scale"), ("shape", "rate")
FAMILIES: dict[str, Family] = {
    "exponential": Family(("rate",), ("rate",), lambda t, rate: rate * t),
    "weibull": Family(
        SHAPE_AND_SCALE, SHAPE_AND_SCALE, lambda t, a, b: _power(np.log(t) - np.log(b), a)
    ),
    "weibull_ph": Family(
        SHAPE_AND_SCALE, SHAPE_AND_SCALE, lambda t, a, m: m * _power(np.log(t), a)
    ),
    "gompertz": Family(SHAPE_AND_RATE, ("rate",), lambda t, a, b: b * t * special.exprel(a * t)),
    "lognormal": Family(
        ("meanlog", "sdlog"), ("sdlog",), lambda t, m, s: -special.log_ndtr((m - np.log(t)) / s)
    ),
    "loglogistic": Family(
        SHAPE_AND_SCALE, SHAPE_AND_SCALE, lambda t, a, b: np.log1p(_power(np.log(t) - np.log(b), a))
    ),
    "gamma": Family(
        SHAPE_AND_RATE, SHAPE_AND_RATE, lambda t, a, b: -np.log(special.gammaincc(a, b * t))
    ),
    "generalised_gamma": Family(("mu", "sigma", "q"), ("sigma",), _generalised_gamma),
}
