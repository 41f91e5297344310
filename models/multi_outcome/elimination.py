"""Integrates each study's own terms out of a linear mixed model, by Gaussian elimination.

A study's columns are its own mappings, then its own contrasts, then whatever all studies share.
"""

import numpy as np

from models.multi_outcome.likelihood import Blocks, compiled
from schemas.results import Floats, Ints


@compiled
def cross_products(blocks: Blocks, columns: Floats, sizes: Ints) -> Floats:
    """Each study's columns' cross-products under its precision, end to end."""
    bounds = blocks.bounds
    products, weighed, start = np.zeros((sizes * sizes).sum()), np.empty(columns.shape[1]), 0
    for study, size in enumerate(sizes):
        first, last, entry = bounds[study, 0], bounds[study + 1, 0], bounds[study, 1]
        for i in range(first, last):
            for b in range(size):
                weighed[b] = 0.0
            for j in range(first, last):
                for b in range(size):
                    weighed[b] += blocks.precision[entry] * columns[j, b]
                entry += 1
            for a in range(size):
                if columns[i, a] != 0:
                    for b in range(size):
                        products[start + a * size + b] += columns[i, a] * weighed[b]
        start += size * size
    return products


@compiled
def _absorb(matrix: Floats, size: int, first: int, last: int, variance: float) -> float:
    """Integrates out terms with this prior variance, in the upper triangle of a flat matrix."""
    log_determinant = 0.0
    for k in range(first, last if variance > 0 else first):
        pivot = 1 + variance * max(matrix[k * size + k], 0.0)
        log_determinant += np.log(pivot)
        row = matrix[k * size : (k + 1) * size]
        for i in range(k + 1, size):
            factor, at = row[i] * variance / pivot, np.uint64(i * size)
            for j in range(np.uint64(i), np.uint64(size)):
                matrix[at + j] -= factor * row[j]
    return log_determinant


@compiled
def eliminate(
    products: Floats, counts: Ints, shared: Ints, variances: Floats, total: Floats, own: Floats
) -> Floats:
    """For each row of `variances` (cv², tau²), returns a log determinant and adds up `total`.

    `counts` holds each study's own mappings, own contrasts and size; `shared` the places in
    `total` of its other columns. `own`, unless empty, gets its contrasts' rows, with its mappings
    integrated out.
    """
    log_determinants = np.zeros(len(variances))
    matrix = np.empty(counts[:, 2].max() ** 2)
    for point in range(len(variances)):
        start = placed = recorded = 0
        for study in range(len(counts)):
            slots, size = counts[study, 0], counts[study, 2]
            private = slots + counts[study, 1]
            for at in range(size * size):
                matrix[at] = products[start + at]
            log_determinants[point] += _absorb(matrix, size, 0, slots, variances[point, 0])
            for i in range(slots, private if own.size else slots):
                for j in range(slots, size):
                    own[point, recorded] = matrix[min(i, j) * size + max(i, j)]
                    recorded += 1
            log_determinants[point] += _absorb(matrix, size, slots, private, variances[point, 1])
            for i in range(private, size):
                a = shared[placed + i - private]
                total[point, a, a] += matrix[i * size + i]
                for j in range(i + 1, size):
                    b = shared[placed + j - private]
                    total[point, a, b] += matrix[i * size + j]
                    total[point, b, a] += matrix[i * size + j]
            start += size * size
            placed += size - private
    return log_determinants
