"""Rules that average a function of independent standard normals inside each draw.

Each is shifted or turned at random in every draw, so its error averages out over the draws.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import gammaincinv, ndtr, ndtri

from schemas.decision.plan import CLOUD_POINTS, LINE_POINTS
from schemas.results import Floats

LINE_STEP = 0.55
"""In SDs. For a smooth model the error of this trapezoid rule falls as exp(-2π² / (tau × step))."""
STAR_PAIRS = 14
LEVELS = 4
SCORES = np.linspace(-6.2, 6.2, 4001)
"""Quantiles are interpolated between these, as those of a gamma or a beta are slow."""


class Rule(NamedTuple):
    points: int
    place: Callable[[int, int, Generator], tuple[Floats, Floats]]
    """For so many axes and draws: the normals `[axis, point, draw]`, and `[point, draw]` weights.

    It takes random numbers draw by draw, so that blocks of any size give the same.
    """


def rules_for(axes: int) -> list[Rule]:
    """At most `LEVELS`, from the cheapest, which suits a smooth model, to the finest."""
    if axes == 0:
        return [Rule(1, lambda _, draws, __: (np.zeros((0, 1, draws)), np.ones((1, draws))))]
    if axes == 1:
        return [Rule(n, partial(_line, n)) for n in (LINE_POINTS * 4**k for k in range(LEVELS))]
    stars = [Rule(STAR_PAIRS // axes * axes * 2 + 1, _stars)] * (STAR_PAIRS // axes > 1)
    sizes = (CLOUD_POINTS * 4**k for k in range(LEVELS - 1))
    return stars + [Rule(n, partial(_cloud, n)) for n in sizes]


def _line(points: int, _: int, draws: int, rng: Generator) -> tuple[Floats, Floats]:
    step = LINE_STEP * LINE_POINTS / points
    normal = step * (np.arange(points)[:, None] - points / 2 + rng.random(draws))
    weights = np.exp(-0.5 * normal**2)
    return normal[None], weights / weights.sum(axis=0)


def _stars(axes: int, draws: int, rng: Generator) -> tuple[Floats, Floats]:
    """A spherical-radial rule: the centre, and stars of opposite points on orthogonal axes.

    With a radius r from chi(axes + 2) and weights 1 / (2 r²), each star is unbiased, and exact for
    a cubic. The centre's weight can be negative, which would magnify a step.
    """
    turns, quantiles = _star_tables(axes)
    random = rng.standard_normal((draws, axes * axes + 1))
    frames, upper = np.linalg.qr(random[:, 1:].reshape(draws, axes, axes))
    frames *= np.sign(upper.diagonal(0, 1, 2))[:, None]  # So that every direction is as likely.
    shares = (np.arange(len(turns))[:, None] + ndtr(random[:, 0])) / len(turns)
    radii = np.repeat(np.interp(ndtri(shares), SCORES, quantiles), axes, axis=0)
    half = (frames @ np.hstack(list(turns))).transpose(1, 2, 0) * radii
    weights = 1 / (2 * len(turns) * radii**2)
    normal = np.concatenate([half, -half, np.zeros((axes, 1, draws))], axis=1)
    return normal, np.vstack([weights, weights, 1 - 2 * weights.sum(axis=0)])


@cache
def _star_tables(axes: int) -> tuple[Floats, Floats]:
    """How each star is turned against the draw's own axes, and the radius at each of `SCORES`."""
    random = np.random.default_rng(0).standard_normal((STAR_PAIRS // axes, axes, axes))
    return np.linalg.qr(random).Q, np.sqrt(2 * gammaincinv(axes / 2 + 1, ndtr(SCORES)))


def _cloud(points: int, axes: int, draws: int, rng: Generator) -> tuple[Floats, Floats]:
    shifts = rng.random((draws, axes)).T[:, None]
    digits = (_net(points, axes)[:, :, None] * 2**30).astype(int) ^ (shifts * 2**30).astype(int)
    half = ndtri((digits + 0.5) / 2**30)
    return np.concatenate([half, -half], axis=1), np.full((points, draws), 1 / points)


@cache
def _net(points: int, axes: int) -> Floats:
    from scipy.stats import qmc  # Slow to import, and seldom needed.

    return np.asarray(qmc.Sobol(axes, rng=0, bits=30).random(points // 2).T)
