"""Increasing maps that carry a standard normal z to a given one-dimensional density.

Between knots the log of the slope is linear in z: x = value + slope (exp(bend t) - 1) / bend, at
distance t from the piece's origin. Any such map is smooth and onto the whole line, with an exact
Jacobian, so an error in the fit costs speed alone.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from schemas.results import Floats

FIRST_KNOT, SPACING = -4.5, 0.5
KNOTS = np.arange(FIRST_KNOT, SPACING / 2 - FIRST_KNOT, SPACING)
_LEAST_BEND = 1e-4
_NEGLIGIBLE = 14.0
"""A fall in log density that lies beyond the last knot."""


def tabulate(
    log_density: Callable[[Floats], Floats], grid: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """Halves the cells of `grid` until straight lines follow the log density where it matters."""
    values = log_density(grid)
    rough = np.arange(len(grid) - 1)
    for _ in range(24):
        middles = (grid[rough] + grid[rough + 1]) / 2
        found = log_density(middles)
        left, right = values[rough], values[rough + 1]
        depth = max(values.max(), found.max()) - np.maximum(np.maximum(left, right), found)
        error = np.abs(found - (left + right) / 2)
        again = (depth < _NEGLIGIBLE) & (error > tolerance * (1 + depth))
        grid, values = np.insert(grid, rough + 1, middles), np.insert(values, rough + 1, found)
        halved = (rough + np.arange(len(rough)))[again]
        rough = np.column_stack([halved, halved + 1]).ravel()
        if not len(rough):
            break
    return grid, values


def fit_quantile_maps(x: Floats, log_density: Floats) -> tuple[Floats, Floats, Floats]:
    """`value, log_slope, bend`, each `[density, piece]`, from increasing grids `[density, point]`.

    Piece 0 lies below the first knot, which is its origin; piece i starts at knot i - 1.
    """
    log_density = np.maximum(log_density - log_density.max(axis=1, keepdims=True), -300)
    # The density is taken to be log-linear in each cell, which is exact in exponential tails.
    fall = np.maximum(np.abs(np.diff(log_density)), 1e-9)
    higher = np.exp(np.maximum(log_density[:, 1:], log_density[:, :-1]))
    mass = np.diff(x) * higher * -np.expm1(-fall) / fall
    total = mass.sum(axis=1, keepdims=True)
    below = np.cumsum(mass / total, axis=1)[:, :-1]
    above = np.cumsum(mass[:, ::-1] / total, axis=1)[:, -2::-1]
    z = ndtri(np.minimum(below, above)) * np.where(below < above, 1, -1)
    log_slopes = -(z**2) / 2 - np.log(2 * np.pi) / 2 - log_density[:, 1:-1] + np.log(total)

    value = np.array([np.interp(KNOTS, *curve) for curve in zip(z, x[:, 1:-1], strict=True)])
    log_slope = np.array([np.interp(KNOTS, *curve) for curve in zip(z, log_slopes, strict=True)])
    return _join(value, log_slope)


def _join(value: Floats, log_slope: Floats) -> tuple[Floats, Floats, Floats]:
    """Pieces that meet exactly, in value and slope."""
    bend = np.diff(log_slope) / SPACING
    bend[np.abs(bend) < _LEAST_BEND] = _LEAST_BEND
    log_slope = log_slope[:, :1] + _running_sum(bend * SPACING)
    joined = _running_sum(np.exp(log_slope[:, :-1]) * np.expm1(bend * SPACING) / bend)
    # An error in x matters most where the density is narrow and z is likely.
    weight = np.exp(-2 * (log_slope - log_slope.min(axis=1, keepdims=True)) - KNOTS**2 / 2)
    joined += np.average(value - joined, weights=weight, axis=1, keepdims=True)
    # The outer pieces steepen outwards, however slightly, so that the map is unbounded.
    outer = np.full((len(bend), 1), _LEAST_BEND)
    return (
        np.hstack([joined[:, :1], joined]),
        np.hstack([log_slope[:, :1], log_slope]),
        np.hstack([-outer, bend, outer]),
    )


def _running_sum(steps: Floats) -> Floats:
    return np.hstack([np.zeros((len(steps), 1)), np.cumsum(steps, axis=1)])


def linear_pieces(at_knots: Floats) -> tuple[Floats, Floats]:
    """Value and slope `[piece, ...]` of the broken line through `at_knots`, level at both ends."""
    level = np.zeros_like(at_knots[:1])
    return (
        np.concatenate([at_knots[:1], at_knots]),
        np.concatenate([level, np.diff(at_knots, axis=0) / SPACING, level]),
    )
