"""From z to the mappings, the effects and the studies' own effects, given tau and cv.

It is written in loops, with its own derivative, because a graph of many tiny arrays spends most of
a small fit's time in allocating them. `transport.py` fits its tables.

The common terms are the mappings, then the effects. A table has two rows for each piece of a
quantile map: values, then slopes.

- `by_tau`: the common terms' mean, and a lower triangular root of their covariance.
- `by_cv`: a shift of that mean and a factor of that root; then the parts of `linearised.Own`.
- `bending[mapping]`: it is floor + scale expm1(bend softplus(offset + slope x)).
- `cross[entry]`: a contrast, and a common term that takes from its pull.
"""

import numpy as np

from models.multi_outcome.likelihood import compiled
from schemas.results import Floats, Ints

_INNER, _SLOPE, _JACOBIAN_SLOPE = range(3)
"""Rows of `steps`, for the common terms. For a contrast, the first two are its pull and SD."""
_PULL, _SD = _INNER, _SLOPE


@compiled
def push(
    z: Floats,
    tau: float,
    distance: Floats,
    piece: Ints,
    by_tau: Floats,
    by_cv: Floats,
    bending: Floats,
    cross: Ints,
) -> tuple[Floats, Floats]:
    """The common terms, each contrast's standard noise and the log Jacobian; then what `pull_back`
    needs of the steps between. `piece` and `distance` place tau, then cv, in their maps."""
    size = int(np.sqrt(by_tau.shape[1]))
    contrasts, own = len(z) - size, size + size * size
    t, c, along_t, along_c = 2 * piece[0], 2 * piece[1], distance[0], distance[1]
    values, steps = np.empty(len(z) + 1), np.empty((3, len(z)))

    def of_tau(at: int) -> float:
        return by_tau[t, at] + along_t * by_tau[t + 1, at]

    def of_cv(at: int) -> float:
        return by_cv[c, at] + along_c * by_cv[c + 1, at]

    log_jacobian = 0.0
    for i in range(size):
        row, inner, common = size + i * size, 0.0, of_tau(i) + of_cv(i)
        for j in range(i + 1):
            inner += of_cv(row + j) * z[j]
        steps[_INNER, i] = inner
        for j in range(i + 1):
            common += of_tau(row + j) * steps[_INNER, j]
        values[i], steps[_SLOPE, i], steps[_JACOBIAN_SLOPE, i] = common, 1.0, 0.0
        log_jacobian += np.log(of_cv(row + i) * of_tau(row + i))

    # Straight where the data put a mapping, but never below its floor, and with a longer tail.
    for i in range(len(bending)):
        floor, scale, bend, slope = bending[i, 0], bending[i, 1], bending[i, 2], bending[i, 4]
        line = bending[i, 3] + slope * values[i]
        softplus = max(line, 0.0) + np.log1p(np.exp(-abs(line)))
        logistic, grown = np.exp(line - softplus), np.expm1(bend * softplus)
        values[i] = floor + scale * grown
        steps[_SLOPE, i] = scale * (grown + 1) * bend * logistic * slope
        steps[_JACOBIAN_SLOPE, i] = slope * (bend * logistic + 1 - logistic)
        log_jacobian += bend * softplus + line - softplus

    for i in range(contrasts):
        steps[_PULL, size + i] = of_cv(own + contrasts + i)
    for at in range(len(cross)):
        steps[_PULL, size + cross[at, 0]] -= of_cv(own + 2 * contrasts + at) * values[cross[at, 1]]
    for i in range(size, len(z)):
        sd = steps[_SD, i] = 1 / np.sqrt(1 + of_cv(own + i - size) * tau**2)
        values[i] = sd * (z[i] + sd * tau * steps[_PULL, i])
        log_jacobian += np.log(sd)
    values[-1] = log_jacobian
    return values, steps


@compiled
def pull_back(
    by_values: Floats,
    values: Floats,
    steps: Floats,
    z: Floats,
    tau: float,
    distance: Floats,
    piece: Ints,
    by_tau: Floats,
    by_cv: Floats,
    cross: Ints,
) -> tuple[Floats, float, Floats]:
    """From a gradient by the values of `push`, to that by z, tau and `distance`."""
    size, by_jacobian = int(np.sqrt(by_tau.shape[1])), by_values[-1]
    contrasts, own = len(z) - size, size + size * size
    t, c, along_t, along_c = 2 * piece[0], 2 * piece[1], distance[0], distance[1]
    by_z, by_step = np.zeros(len(z)), by_values.copy()

    def of_tau(at: int) -> float:
        return by_tau[t, at] + along_t * by_tau[t + 1, at]

    def of_cv(at: int) -> float:
        return by_cv[c, at] + along_c * by_cv[c + 1, at]

    by_spread = by_t = by_c = 0.0
    for i in range(size, len(z)):
        sd, pull, information = steps[_SD, i], steps[_PULL, i], own + i - size
        by_z[i], by_step[i] = by_values[i] * sd, by_values[i] * sd**2 * tau
        by_sd = by_values[i] * (z[i] + 2 * sd * tau * pull) + by_jacobian / sd
        by_spread += sd**2 * (by_values[i] * pull - by_sd * sd * of_cv(information) * tau)
        by_c += by_step[i] * by_cv[c + 1, information + contrasts]
        by_c -= by_sd * sd**3 * tau**2 / 2 * by_cv[c + 1, information]
    for at in range(len(cross)):
        by_pull, term, column = by_step[size + cross[at, 0]], cross[at, 1], own + 2 * contrasts + at
        by_step[term] -= by_pull * of_cv(column)
        by_c -= by_pull * values[term] * by_cv[c + 1, column]

    by_inner = np.zeros(size)
    for i in range(size - 1, -1, -1):
        row = size + i * size
        by_common = by_step[i] * steps[_SLOPE, i] + by_jacobian * steps[_JACOBIAN_SLOPE, i]
        by_t += by_common * by_tau[t + 1, i] + by_jacobian * by_tau[t + 1, row + i] / of_tau(
            row + i
        )
        by_c += by_common * by_cv[c + 1, i] + by_jacobian * by_cv[c + 1, row + i] / of_cv(row + i)
        for j in range(i + 1):
            by_inner[j] += by_common * of_tau(row + j)
            by_t += by_common * by_tau[t + 1, row + j] * steps[_INNER, j]
        for j in range(i + 1):
            by_z[j] += by_inner[i] * of_cv(row + j)
            by_c += by_inner[i] * by_cv[c + 1, row + j] * z[j]
    by_distance = np.empty(2)
    by_distance[0], by_distance[1] = by_t, by_c
    return by_z, by_spread, by_distance
