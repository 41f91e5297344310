"""A trial as read: its patients, in an order that does not depend on the table's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from schemas.results import Bools, Floats, Ints
from schemas.trial_cea.options import Quantity


@dataclass(frozen=True)
class Covariate:
    name: str
    columns: range
    """Its rows of `Trial.x`: a number, or an indicator of each category but the first."""
    levels: dict[str, tuple[float, ...]]
    """The columns' values in each category. A number with just two values has two."""


@dataclass(frozen=True)
class Centres:
    covariates: tuple[str, ...]
    z: Floats
    """`[centre, covariate]`."""
    new: dict[str, Floats]
    """The covariates of centres outside the trial."""

    def standardised(self, z: Floats) -> Floats:
        return (z - self.z.mean(axis=0)) / self.z.std(axis=0)


@dataclass(frozen=True)
class Trial:
    """Missing values are NaN."""

    centres: tuple[str, ...]
    arms: tuple[str, ...]
    """The control first."""
    centre: Ints
    arm: Ints
    effect: Floats
    cost: Floats
    covariates: dict[str, Covariate]
    column_names: tuple[str, ...]
    x: Floats
    """`[column, patient]`."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.centres), len(self.arms)

    @cached_property
    def cell(self) -> Ints:
        return self.centre * len(self.arms) + self.arm

    @cached_property
    def patients(self) -> Ints:
        """`[centre, arm]`."""
        return self.count(np.ones(len(self.arm), bool))

    @cached_property
    def x_mean(self) -> Floats:
        return np.nanmean(self.x, axis=1)

    @cached_property
    def x_sd(self) -> Floats:
        return np.nanstd(self.x, axis=1)

    @cached_property
    def incomplete(self) -> list[Covariate]:
        """The covariates with missing values."""
        gaps = np.isnan(self.x).any(axis=1)
        return [each for each in self.covariates.values() if gaps[each.columns[0]]]

    def outcome(self, quantity: Quantity) -> Floats:
        return self.cost if quantity == "cost" else self.effect

    def count(self, marked: Bools) -> Ints:
        """`[centre, arm]`."""
        cells = len(self.centres) * len(self.arms)
        return np.bincount(self.cell[marked], minlength=cells).reshape(self.shape)

    def columns_of(self, covariates: list[str]) -> list[int]:
        return [column for name in covariates for column in self.covariates[name].columns]
