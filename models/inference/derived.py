"""Reported quantities that are too many to store, and are not linear in those that are stored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from schemas.results import Floats, Ints

type Derive = Callable[[Ints, Floats], Floats]
"""From places among the derived quantities and `stored[quantity, draw]` to `[place, draw]`."""


def derived_quantities(derive: Derive, *, count: int, stored: int) -> Floats:
    """For `Target.combinations`: a matrix in all that the samplers ask of one, but never formed."""
    return cast(Floats, _Matrix(derive, (count, stored)))


@dataclass(frozen=True)
class _Rows:
    derive: Derive
    places: Ints

    def __matmul__(self, stored: Floats) -> Floats:
        return self.derive(self.places, stored) if len(self.places) else stored[:0]


@dataclass(frozen=True)
class _Matrix:
    derive: Derive
    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, places: Ints) -> _Rows:
        return _Rows(self.derive, places)
