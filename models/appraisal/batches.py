"""Monte Carlo error that allows for autocorrelation, from consecutive batches of draws."""

from collections.abc import Iterator
from math import isqrt

import numpy as np

from schemas.results import Floats, Ints

MAX_BATCHES = 100
MAX_LAG = 100


class Batches:
    def __init__(self, draws: int) -> None:
        self.draws = draws
        self.count = min(MAX_BATCHES, max(isqrt(draws), min(draws, 20)))
        self.edges: Ints = np.arange(self.count + 1) * draws // self.count
        self.sizes: Ints = np.diff(self.edges)
        self.of_draw: Ints = np.repeat(np.arange(self.count), self.sizes)

    def chunks(self, rows: int) -> Iterator[slice]:
        """Stretches of draws, so short that arrays with this many rows stay small."""
        step = min(16_384, max(1024, 2**19 // rows))
        for start in range(0, self.draws, step):
            yield slice(start, min(start + step, self.draws))

    def within(self, chunk: slice) -> Iterator[tuple[int, slice]]:
        """Each batch that meets a chunk, and its place in the chunk."""
        edges = np.maximum(self.edges - chunk.start, 0).tolist()
        for batch in range(self.of_draw[chunk.start], self.of_draw[chunk.stop - 1] + 1):
            yield batch, slice(edges[batch], edges[batch + 1])

    def se(self, sums: Floats) -> Floats:
        """The standard error of a mean over draws, from its `sums[batch, quantity]`."""
        departures = sums - np.outer(self.sizes, sums.sum(axis=0) / self.draws)
        # Less 3, not 1, so that errors over this estimate of their SD have a variance of one.
        widening = self.count / max(self.count - 3, 1)
        return np.sqrt((departures**2).sum(axis=0) * widening) / self.draws

    def drift(self, series: Floats) -> bool:
        """Whether centred `series[quantity, draw]` move more slowly than any usable chain."""
        means = np.add.reduceat(series, self.edges[:-1], axis=1) / self.sizes
        following = (means[:, 1:] * means[:, :-1]).sum(axis=1)
        return bool((following > max(0.5, 3.5 / self.count**0.5) * (means**2).sum(axis=1)).any())

    def dependent(self, series: Floats) -> bool:
        """Whether any of these centred series is clearly autocorrelated."""
        between = self.se(np.add.reduceat(series, self.edges[:-1], axis=1).T) ** 2
        alone = (series**2).mean(axis=1) / self.draws
        slow = between > alone * (1 + 5 * (2 / self.count) ** 0.5)
        return bool(slow.any() or (abs(_autocorrelation(series, 1)) > 4 / self.draws**0.5).any())


def _autocorrelation(series: Floats, lag: int) -> Floats:
    return np.vecdot(series[:, lag:], series[:, :-lag]) / (np.vecdot(series, series) + 1e-300)


def inflation(inputs: Floats, outcomes: Floats) -> float:
    """How much autocorrelation widens the variance of coefficients on these centred inputs."""
    factor, clear = 1.0, 4 / inputs.shape[1] ** 0.5
    for lag in range(1, min(MAX_LAG, inputs.shape[1] // 10)):
        of_inputs = abs(_autocorrelation(inputs, lag)).max()
        if of_inputs < clear:
            break
        if lag == 1:
            outcomes = outcomes - outcomes @ inputs.T @ np.linalg.pinv(inputs @ inputs.T) @ inputs
        of_residuals = abs(_autocorrelation(outcomes, lag)).max()
        if of_residuals < clear:
            break
        factor += 2 * of_inputs * of_residuals
    return factor
