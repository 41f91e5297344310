"""What each arm observed, whatever the likelihood."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from schemas.results import Bools, Floats, Ints

RATIOS = ("odds_ratio", "hazard_ratio", "rate_ratio", "risk_ratio")


@dataclass(frozen=True)
class Outcomes:
    """One entry an arm, NaN where a field does not apply. An arm with all NaN observed nothing."""

    n: Floats
    events: Floats
    time: Floats
    """A cloglog arm's follow-up, or a Poisson arm's exposure."""
    at_least: Floats
    """`[arm, cutpoint]`: the patients above each cutpoint of an ordered outcome."""
    mean: Floats
    se: Floats
    relative: Bools
    """Only differences between this study's `mean`s are data.

    Contrasts are held as arms: the baseline arm has mean 0 and its own variance, and each other
    arm its contrast and the rest of that contrast's variance. With a flat prior on the study's
    baseline, that is exactly the correlated likelihood of the contrasts.
    """

    @classmethod
    def blank(cls, arms: int, cutpoints: int = 0) -> Self:
        n, events, time, mean, se = np.full((5, arms), np.nan)
        at_least = np.full((arms, cutpoints), np.nan)
        return cls(n, events, time, at_least, mean, se, np.zeros(arms, bool))

    def take(self, arms: Ints) -> Self:
        """These arms in this order; -1 gives one that observed nothing."""
        blank = self.blank(1, self.at_least.shape[1])
        padded = (
            np.concatenate([getattr(self, field.name), getattr(blank, field.name)])
            for field in fields(self)
        )
        return type(self)(*(column[arms] for column in padded))

    @property
    def counted(self) -> Bools:
        return ~np.isnan(self.events)

    @property
    def measured(self) -> Bools:
        return ~np.isnan(self.mean)

    @property
    def graded(self) -> Bools:
        return ~np.isnan(self.at_least).all(axis=1)

    @property
    def observed(self) -> Bools:
        return self.counted | self.measured | self.graded

    def support(self, likelihood: str) -> tuple[Floats, Floats]:
        """How many observations bound each arm's linear predictor from below, and from above."""
        below = np.where(self.measured, np.inf, 0.0)
        above = below.copy()
        if likelihood == "ordered":
            counts = self.at_least[self.graded]
            below[self.graded] = np.nanmax(counts, axis=1)
            above[self.graded] = self.n[self.graded] - np.nanmin(counts, axis=1)
        else:
            below[self.counted] = self.events[self.counted]
            rest = (self.n - self.events)[self.counted]
            above[self.counted] = np.inf if likelihood == "poisson" else rest
        return below, above
