"""The Gaussian process over health states, and its prediction from some states to any others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.spatial.distance import cdist

from schemas.results import Floats, Ints
from schemas.valuation.systems import FULL_HEALTH, System

_NUGGET = 1e-8
"""Independent variance, relative to the process's, that keeps smooth correlations invertible."""
_STATES_AT_ONCE = 200


@dataclass(frozen=True)
class Process:
    """With variance 1, and 0 at full health, which stands apart from the other states."""

    system: System
    roughness: tuple[float, ...]
    known: Ints
    """The states at which its draws are held."""

    def correlation(self, states: Ints, others: Ints) -> Floats:
        scaled = (self.system.steps(each) * np.sqrt(self.roughness) for each in (states, others))
        smooth = np.exp(-cdist(*scaled, "sqeuclidean")) + _NUGGET * (states[:, None] == others)
        return smooth * np.outer(states != FULL_HEALTH, others != FULL_HEALTH)

    @cached_property
    def root(self) -> Floats:
        return cholesky(self.correlation(self.known, self.known), lower=True)

    def predict(self, states: Ints) -> tuple[Floats, Floats]:
        """The weights `[state, known state]` of the conditional mean, and the variance about it."""
        weights = (states[:, None] == self.known).astype(float)
        unknown = ~weights.any(axis=1) & (states != FULL_HEALTH)
        variance = np.zeros(len(states))
        if unknown.any():
            correlation = self.correlation(states[unknown], self.known)
            weights[unknown] = self._solve(correlation)
            variance[unknown] = 1 + _NUGGET - (weights[unknown] * correlation).sum(axis=1)
        return weights, np.maximum(variance, 0)

    def predict_sums(self, states: Ints, shares: Floats) -> tuple[Floats, Floats]:
        """The same for sums `shares[sum, state]` of the states, with their whole covariance."""
        is_known = states[:, None] == self.known
        weights, unknown = shares @ is_known, ~is_known.any(axis=1)
        states, shares = states[unknown], shares[:, unknown]
        covariance, with_known = np.zeros((len(shares), len(shares))), np.zeros_like(weights)
        for first in range(0, len(states), _STATES_AT_ONCE):
            block = slice(first, first + _STATES_AT_ONCE)
            covariance += shares[:, block] @ (self.correlation(states[block], states) @ shares.T)
            with_known += shares[:, block] @ self.correlation(states[block], self.known)
        solved = self._solve(with_known)
        return weights + solved, covariance - solved @ with_known.T

    def _solve(self, correlation: Floats) -> Floats:
        return cho_solve((self.root, True), correlation.T, check_finite=False).T
