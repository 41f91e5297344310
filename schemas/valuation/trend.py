"""The parametric part of a value set: the Gaussian process's trend, or the additive tariff."""

from dataclasses import dataclass

import numpy as np

from schemas.results import Bools, Floats, Ints
from schemas.valuation.systems import FULL_HEALTH, System


@dataclass(frozen=True)
class Trend:
    system: System
    slopes: bool
    """A slope for each dimension, as under the Gaussian process."""
    levels: bool
    """A term for each level. Beside slopes these are bends, of the middle levels alone."""
    n3: bool

    @property
    def leading(self) -> int:
        """How many terms come before the bends. Only these have vague priors, and so need data."""
        return 1 + len(self.system.levels) if self.slopes else len(self.names())

    def _levels(self) -> list[tuple[int, int]]:
        """The dimension and level of each term for a level."""
        return [
            (dimension, level)
            for dimension, count in enumerate(self.system.levels if self.levels else ())
            for level in range(2, count + 1 - self.slopes)
        ]

    def names(self) -> list[str]:
        dimensions, levels = self.system.dimensions, []
        for dimension, level in self._levels():
            name = dimensions[dimension]
            joint = "_" * (not name[-1].isalpha() or name == "n")
            levels.append(f"{name}{joint}{level}{'_bend' * self.slopes}")
        return ["constant", *dimensions * self.slopes, *levels, *["n3"] * self.n3]

    def design(self, states: Ints) -> Floats:
        """`[state, term]`: how often each decrement applies."""
        steps = self.system.steps(states)
        columns = [
            states != FULL_HEALTH,
            *list(steps.T) * self.slopes,
            *(steps[:, dimension] == level - 1 for dimension, level in self._levels()),
            *[(steps + 1 == self.system.levels).any(axis=1)] * self.n3,
        ]
        return np.column_stack(columns).astype(float)

    def reach(self) -> Floats:
        """The most times that each decrement can apply."""
        reach = np.ones(len(self.names()))
        if self.slopes:
            reach[1 : self.leading] = np.array(self.system.levels) - 1
        return reach

    def _unseen(self, valued: Ints) -> Floats:
        """`[leading term, direction]`: changes of them that leave these states as they are."""
        design = self.design(valued)[:, : self.leading]
        values, vectors = np.linalg.eigh(design.T @ design)
        return vectors[:, values < 1e-8]

    def undetermined(self, valued: Ints) -> list[str]:
        """The terms that these states cannot tell apart."""
        free = np.square(self._unseen(valued)).sum(axis=1) > 1e-8
        return [name for name, is_free in zip(self.names(), free, strict=False) if is_free]

    def decided_by_prior(self, valued: Ints, states: Ints) -> Bools:
        moved = self.design(states)[:, : self.leading] @ self._unseen(valued)
        beyond = self.system.steps(states) > self.worst_valued(valued)
        return (np.square(moved).sum(axis=1) > 1e-8) | beyond.any(axis=1)

    def worst_valued(self, valued: Ints) -> Ints:
        """In each dimension, as steps from its best level. A slope says nothing further down."""
        return self.system.steps(valued).max(axis=0)
