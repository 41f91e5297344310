"""The mode and curvature of a log density, from its gradient alone."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import LinAlgError, cho_solve, cholesky

from schemas.results import Floats

_STEP = 1e-6
_MOST_ROUNDS = 60
_CLOSE = 0.5
"""A squared distance from the mode, in posterior SDs, at which the curvature is good enough."""


def find_mode(
    density: Callable[[Floats], tuple[float, Floats]], start: Floats, tick: Callable[[], None]
) -> tuple[Floats, Floats]:
    """Newton's method. The precision that it returns is positive definite."""
    at = start
    value, gradient = density(at)
    for _ in range(_MOST_ROUNDS):
        precision, root = _positive(_curvature(density, at, gradient, tick))
        step = cho_solve((root, True), gradient, check_finite=False)
        distance = step @ gradient
        step /= max(1.0, abs(step).max() / 3)
        for _ in range(30):
            found, slope = density(at + step)
            if found > value and np.isfinite(slope).all():
                at, value, gradient = at + step, found, slope
                break
            step /= 2
        else:
            break
        if distance < _CLOSE:
            break
    return at, precision


def _curvature(
    density: Callable[[Floats], tuple[float, Floats]],
    at: Floats,
    gradient: Floats,
    tick: Callable[[], None],
) -> Floats:
    rows, moved = np.empty((len(at), len(at))), at.copy()
    for axis, row in enumerate(rows):
        if axis % 16 == 0:
            tick()
        moved[axis] += _STEP
        row[:] = density(moved)[1]
        moved[axis] = at[axis]
    rows = np.nan_to_num((gradient - rows) / _STEP, posinf=0, neginf=0)
    return (rows + rows.T) / 2


def _positive(matrix: Floats) -> tuple[Floats, Floats]:
    """With any negative curvature reversed; and the Cholesky factor of that."""
    try:
        return matrix, cholesky(matrix, lower=True, check_finite=False)
    except LinAlgError:
        scale = np.sqrt(np.maximum(abs(np.diag(matrix)), 1e-6))
        values, axes = np.linalg.eigh(matrix / np.outer(scale, scale))
        matrix = (axes * np.maximum(abs(values), 1e-6)) @ axes.T * np.outer(scale, scale)
        return matrix, cholesky(matrix, lower=True, check_finite=False)
