"""The likelihood of the studies' differences, with each study's own mappings integrated out.

A study's true differences are theta (1 + cv e), with a standard normal e for each instrument but
the baseline. Given theta the differences are linear in e, so its integral is exact.
"""

from typing import NamedTuple

import numba
import numpy as np

from schemas.results import Floats, Ints

compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


class Blocks(NamedTuple):
    """The differences, study by study."""

    bounds: Ints
    """`[study, 3]`: where its rows, precision matrix and instruments start; then the ends."""
    slot: Ints
    """Each row's instrument, counted within its study."""
    varies: Floats
    """0 for rows of the baseline instrument, whose mapping is 1 in every study; else 1."""
    observed: Floats
    precision: Floats
    """The inverse of each study's covariance matrix, end to end."""


@compiled
def _invert(matrix: Floats, size: int, column: Floats) -> float:
    """Inverts a flat positive definite matrix in place, by sweeps; returns its log determinant."""
    determinant, log_determinant = 1.0, 0.0
    for k in range(size):
        pivot = matrix[k * size + k]
        determinant *= pivot
        if determinant > 1e100:
            determinant, log_determinant = 1.0, log_determinant + np.log(determinant)
        inverse = 1 / pivot
        matrix[k * size + k] = 1.0
        for j in range(size):
            column[j] = matrix[k * size + j] * inverse
        for i in range(size):
            factor = matrix[i * size + k]
            matrix[i * size + k] = 0.0
            at = np.uint64(i * size)  # Unsigned indices let the loop use vector instructions.
            for j in range(np.uint64(size)):
                matrix[at + j] -= factor * column[j]
        for j in range(size):
            matrix[k * size + j] = column[j]
    return log_determinant + np.log(determinant)


@compiled
def log_likelihood(
    blocks: Blocks, theta: Floats, cv: float, gradient: Floats, fitted: Floats, deviance: Floats
) -> tuple[float, float]:
    """Up to a constant, with its derivative by cv; `gradient` gets that by theta.

    `fitted` and each study's `deviance` get their means over the studies' own mappings.
    """
    bounds, slot, varies, observed, precision = blocks
    most = 0
    for study in range(len(bounds) - 1):
        most = max(most, bounds[study + 1, 2] - bounds[study, 2])
    work = np.empty(most * (most + 2) + 2 * len(theta))
    pull, mean = work[:most], work[most : 2 * most]
    lever, residual = work[2 * most : 2 * most + len(theta)], work[2 * most + len(theta) :]
    covariance = residual[len(theta) :]
    for i in range(len(theta)):
        lever[i], residual[i] = theta[i] * varies[i], observed[i] - theta[i]
    total, by_cv = 0.0, 0.0
    for study in range(len(bounds) - 1):
        first, last = np.uint64(bounds[study, 0]), np.uint64(bounds[study + 1, 0])
        slots = bounds[study + 1, 2] - bounds[study, 2] if cv > 0 else 0

        # Given the data, e is normal with this mean and covariance.
        for at in range(slots * slots):
            covariance[at] = 0.0
        for k in range(slots):
            covariance[k * slots + k], pull[k] = 1.0, 0.0
        entry = np.uint64(bounds[study, 1])
        for i in range(first, last if slots else first):
            weighed, scale, row = 0.0, cv * cv * lever[i], slot[i] * slots
            for j in range(first, last):
                p = precision[entry + j - first]
                weighed += p * residual[j]
                covariance[np.uint64(row + slot[j])] += scale * p * lever[j]
            pull[slot[i]] += cv * lever[i] * weighed
            entry += last - first
        total -= _invert(covariance, slots, mean) / 2
        spread = 0.0
        for k in range(slots):
            expected = 0.0
            for j in range(slots):
                expected += covariance[k * slots + j] * pull[j]
            mean[k] = expected
            total -= expected**2 / 2
            spread += 1 - covariance[k * slots + k]
        for i in range(first, last):
            if slots:
                residual[i] -= cv * lever[i] * mean[slot[i]]
            fitted[i] = observed[i] - residual[i]

        misfit, entry = 0.0, np.uint64(bounds[study, 1])
        for i in range(first, last):
            weighed, widening, row = 0.0, 0.0, slot[i] * slots
            for j in range(first, last):
                weighed += precision[entry + j - first] * residual[j]
            misfit += weighed * residual[i]
            gradient[i] = weighed
            if slots:
                for j in range(first, last):
                    shared = covariance[np.uint64(row + slot[j])]
                    widening += precision[entry + j - first] * lever[j] * shared
                by_lever = weighed * mean[slot[i]] - cv * widening
                gradient[i] += cv * varies[i] * by_lever
                by_cv += lever[i] * by_lever
            entry += last - first
        total -= misfit / 2
        deviance[study] = misfit + spread
    return total, by_cv
