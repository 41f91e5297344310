"""Trials as differences between arms, in an order that does not depend on the table's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from schemas.results import Floats, Ints


@dataclass(frozen=True)
class Trials:
    studies: tuple[str, ...]
    treatments: tuple[str, ...]
    """The reference comes first."""
    outcomes: tuple[str, ...]
    """The baseline outcome comes first."""

    # One entry an arm, study by study. Each study's comparator comes first.
    arm_study: Ints
    arm_treatment: Ints

    # One entry a difference, study by study.
    outcome: Ints
    arm: Ints
    versus: Ints
    diff: Floats
    arm_se: Floats
    """The part of the difference's standard error that comes from `arm`."""
    versus_se: Floats

    @cached_property
    def se(self) -> Floats:
        return np.hypot(self.arm_se, self.versus_se)

    @cached_property
    def study(self) -> Ints:
        return self.arm_study[self.arm]

    @cached_property
    def row_bounds(self) -> Ints:
        return np.searchsorted(self.study, np.arange(len(self.studies) + 1))

    @cached_property
    def arm_bounds(self) -> Ints:
        return np.searchsorted(self.arm_study, np.arange(len(self.studies) + 1))

    @cached_property
    def by_comparison(self) -> Floats:
        """`[pair of arms, outcome]`: each difference over its standard error, or else NaN."""
        pair = np.unique(self.arm * len(self.arm_study) + self.versus, return_inverse=True)[1]
        scores = np.full((pair.max() + 1, len(self.outcomes)), np.nan)
        scores[pair, self.outcome] = self.diff / self.se
        return scores

    @cached_property
    def units(self) -> Floats:
        """The typical size of a difference on each instrument, little moved by vague studies."""
        size = self.diff**2 + self.se**2
        units = np.empty(len(self.outcomes))
        for outcome in range(len(units)):
            rows = self.outcome == outcome
            weights = 1 / (self.se[rows] ** 2 + np.median(size[rows]))
            units[outcome] = np.sqrt(size[rows] @ weights / weights.sum())
        return units

    @cached_property
    def error_scales(self) -> Floats:
        """In proportion to patients' SDs on each instrument: standard errors, within studies."""
        indicators = np.eye(len(self.outcomes))[self.outcome]
        counts = np.diff(self.row_bounds)[:, None]
        indicators -= (np.add.reduceat(indicators, self.row_bounds[:-1]) / counts)[self.study]
        return np.exp(np.linalg.lstsq(indicators, np.log(self.se), rcond=1e-9)[0])

    def covariance(self, study: int, correlations: Floats) -> Floats:
        """Of a study's differences: the sum of what each arm adds to those it is in."""
        rows = slice(*self.row_bounds[study : study + 2])
        arms = np.arange(*self.arm_bounds[study : study + 2])
        parts = (self.arm[rows, None] == arms) * self.arm_se[rows, None]
        parts -= (self.versus[rows, None] == arms) * self.versus_se[rows, None]
        outcome = self.outcome[rows]
        return correlations[outcome[:, None], outcome] * (parts @ parts.T)
