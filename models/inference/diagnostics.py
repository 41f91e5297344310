"""Posterior summaries with rank-normalised R-hat and ESS (Vehtari et al. 2021).

The same numbers as ArviZ's, which the tests check, from one sort of each quantity.
"""

from functools import lru_cache

import numba
import numpy as np
from scipy.special import ndtri

from schemas.results import Floats, Ints, Row

COLUMNS = ("mean", "sd", "median", "lower", "upper", "mcse", "rhat", "ess_bulk", "ess_tail")
RHAT, ESS_BULK, ESS_TAIL = (COLUMNS.index(name) for name in ("rhat", "ess_bulk", "ess_tail"))

compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


def summarise(draws: Floats) -> Floats:
    """`[quantity, column]` from `[quantity, chain, draw]`, with an even number of draws a chain."""
    quantities, chains, length = draws.shape
    flat = np.require(draws.reshape(quantities, -1), np.float64, ["C", "W"])
    return _summarise(flat, _orders(flat), _scores(chains * length), 2 * chains)


def summary_rows(summaries: Floats) -> list[Row]:
    values = np.where(np.isfinite(summaries), summaries, None)  # type: ignore[call-overload]
    return [dict(zip(COLUMNS, row, strict=True)) for row in values.tolist()]


def _orders(draws: Floats) -> Ints:
    """A faster `argsort`: each draw's place rides through `sort` in its last bits."""
    places = (1 << draws.shape[1].bit_length()) - 1
    if places >= 1 << 16:  # More bits would blur the order.
        return draws.argsort(axis=1)
    tagged = draws.view(np.int64) & ~places
    tagged |= np.arange(draws.shape[1])
    tagged.view(np.float64).sort(axis=1)
    tagged &= places
    return tagged


@lru_cache(maxsize=1)
def _scores(count: int) -> Floats:
    """The normal score of each rank and half rank, which tied draws share."""
    return ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))


@compiled
def _summarise(draws: Floats, orders: Ints, scores: Floats, halves: int) -> Floats:
    count = draws.shape[1]
    summaries = np.empty((len(draws), 9))
    ordered, distances, work = np.empty(count), np.empty(count), np.empty(count)
    by_distance = np.empty(count, np.int64)
    for quantity in range(len(draws)):
        values, order, row = draws[quantity], orders[quantity], summaries[quantity]
        for rank in range(count):
            ordered[rank] = values[order[rank]]
        for draw in range(count):
            work[draw] = values[draw]
        row[0] = _centre(work)
        row[1] = np.sqrt(_dot(work, work) / (count - 1))
        row[2] = _quantile(ordered, 0.5)
        row[3] = _quantile(ordered, 0.025)
        row[4] = _quantile(ordered, 0.975)
        row[5] = row[1] / np.sqrt(_mixing(work, halves, True)[1])

        _score(ordered, order, scores, work)
        rhat, row[7] = _mixing(work, halves, True)
        _fold(ordered, order, row[2], distances, by_distance)
        _score(distances, by_distance, scores, work)
        row[6] = np.maximum(rhat, _mixing(work, halves, False)[0])

        row[8] = np.inf
        for share in (0.05, 0.95):
            cut = _quantile(ordered, share)
            for draw in range(count):
                work[draw] = 1.0 if values[draw] <= cut else 0.0
            row[8] = np.minimum(row[8], _mixing(work, halves, True)[1])
    return summaries


@compiled
def _quantile(ordered: Floats, share: float) -> float:
    place = share * (len(ordered) - 1)
    below = int(place)
    return ordered[below] + (place - below) * (ordered[below + 1] - ordered[below])


@compiled
def _score(ordered: Floats, order: Ints, scores: Floats, scored: Floats) -> None:
    first = 0
    for last in range(len(ordered)):
        if last + 1 == len(ordered) or ordered[last + 1] != ordered[last]:
            for rank in range(first, last + 1):
                scored[order[rank]] = scores[first + last]
            first = last + 1


@compiled
def _fold(ordered: Floats, order: Ints, median: float, distances: Floats, by: Ints) -> None:
    """Sorts by distance from the median, by merging the two sorted halves from their far ends."""
    low, high = 0, len(ordered) - 1
    for rank in range(len(ordered) - 1, -1, -1):
        below, above = median - ordered[low], ordered[high] - median
        is_low = below > above
        distances[rank] = below if is_low else above
        by[rank] = order[low if is_low else high]
        low += is_low
        high -= 1 - is_low


@compiled
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for at in range(len(a)):
        total += a[at] * b[at]
    return total


@compiled
def _centre(values: Floats) -> float:
    """Subtracts and returns the mean. numba's own `mean` uses no vector instructions."""
    total = 0.0
    for at in range(len(values)):
        total += values[at]
    mean = total / len(values)
    for at in range(len(values)):
        values[at] -= mean
    return mean


@compiled
def _autocovariance(centred: Floats, length: int, lag: int) -> float:
    """Of chains of this length that lie end to end."""
    total = _dot(centred[lag:], centred)
    for join in range(length, len(centred), length):
        for at in range(join, join + lag):
            total -= centred[at] * centred[at - lag]
    return total / len(centred)


@compiled
def _mixing(values: Floats, halves: int, with_ess: bool) -> tuple[float, float]:
    """Split R-hat and Geyer's ESS, taking only as many lags as matter. Overwrites `values`."""
    length = len(values) // halves
    means = np.empty(halves)
    for half in range(halves):
        means[half] = _centre(values[half * length : (half + 1) * length])
    within = _autocovariance(values, length, 0) * length / (length - 1)
    pooled = within * (length - 1) / length + means.var() * halves / (halves - 1)
    rhat = np.sqrt(pooled / within)
    if not with_ess or not pooled > 0:
        return rhat, np.nan
    time, previous, even = -1.0, np.inf, 1.0
    for lag in range(0, length - 2, 2):
        even = 1 - (within - _autocovariance(values, length, lag)) / pooled if lag else 1.0
        pair = even + 1 - (within - _autocovariance(values, length, lag + 1)) / pooled
        if pair <= 0 or lag + 4 >= length:
            break
        previous = min(previous, pair)
        time += 2 * previous
    return rhat, values.size / max(time + max(even, 0.0), 1 / np.log10(values.size))
