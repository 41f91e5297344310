"""Draws of a value set, from which the utility of any state follows."""

from dataclasses import dataclass

import numpy as np

from models.valuation.process import Process
from schemas.results import Floats, Ints
from schemas.valuation.trend import Trend


@dataclass(frozen=True)
class ValueSet:
    """A group is a country's population, or a profile in it. The last axis is the draw."""

    trend: Trend
    process: Process | None
    """None for the additive model."""
    country: Ints
    """Of each group."""
    decrements: Floats
    """`[country, term]`."""
    effect: Floats
    """`[group]`: the mean of exp(alpha), or of alpha in the additive model."""
    deviations: Floats
    """`[known state]`."""
    sigma_gp: Floats

    def utilities(self, states: Ints, noise: Floats | float) -> Floats:
        """`[state, group, draw]`.

        One standard normal `noise` a draw stands for all that the known states leave open. That
        makes each state right on its own and across groups; `averages` is right across states.
        """
        deviations: Floats | float = 0.0
        if self.process is not None:
            weights, variance = self.process.predict(states)
            deviations = weights @ self.deviations
            deviations += np.outer(np.sqrt(variance), self.sigma_gp * noise)
        design = self.trend.design(states)
        found = np.empty((len(states), *self.effect.shape))
        for group in range(len(self.country)):
            found[:, group] = self.combine(group, design, deviations)
        return found

    def combine(self, group: int, design: Floats, deviations: Floats | float) -> Floats:
        """`[row, draw]`, for rows of the trend's design or averages of them."""
        disutility = design @ self.decrements[self.country[group]]
        if self.process is None:
            return 1 - disutility + design[:, :1] * self.effect[group]
        disutility -= deviations
        disutility *= -self.effect[group]
        disutility += 1
        return disutility

    def averages(
        self, groups: Ints, states: Ints, shares: Floats, rng: np.random.Generator
    ) -> Floats:
        """Joint draws `[average, draw]` of mean utilities over `shares[average, state]`."""
        design = shares @ self.trend.design(states)
        deviations = np.zeros((len(shares), self.effect.shape[1]))
        if self.process is not None:
            weights, covariance = self.process.predict_sums(states, shares)
            values, vectors = np.linalg.eigh(covariance)
            root = vectors * np.sqrt(np.where(values > 1e-12, values, 0)) @ vectors.T
            noise = root @ rng.standard_normal(deviations.shape)
            noise[np.diag(covariance) == 0] = 0
            deviations = weights @ self.deviations + self.sigma_gp * noise
        rows = zip(groups, design[:, None], deviations, strict=True)
        return np.vstack([self.combine(*row) for row in rows])
