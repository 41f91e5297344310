"""The parametric part of a value set: a linear trend, or the additive model's tariff."""

from dataclasses import dataclass

import numpy as np

from schemas.results import Bools, Floats, Ints
from schemas.valuation.systems import FULL_HEALTH, System


@dataclass(frozen=True)
class Trend:
    system: System
    linear: bool
    n3: bool = False

    def names(self) -> list[str]:
        system = self.system
        if self.linear:
            return ["constant", *system.dimensions]
        levels = [
            f"{name}{'_' * (not name[-1].isalpha() or name == 'n')}{level}"
            for name, count in zip(system.dimensions, system.levels, strict=True)
            for level in range(2, count + 1)
        ]
        return ["constant", *levels, *["n3"] * self.n3]

    def design(self, states: Ints) -> Floats:
        """`[state, term]`: how often each decrement applies."""
        steps, levels = self.system.steps(states), np.array(self.system.levels)
        columns = [states != FULL_HEALTH]
        if self.linear:
            columns += list(steps.T)
        else:
            columns += [
                steps[:, dimension] == step
                for dimension, count in enumerate(levels)
                for step in range(1, count)
            ]
            columns += [(steps == levels - 1).any(axis=1)] * self.n3
        return np.column_stack(columns).astype(float)

    def reach(self) -> Floats:
        """The most times that each decrement can apply."""
        if self.linear:
            return np.array([1.0, *(count - 1 for count in self.system.levels)])
        return np.ones(len(self.names()))

    def _unseen(self, valued: Ints) -> Floats:
        """`[term, direction]`: changes of the decrements that leave these states as they are."""
        design = self.design(valued)
        values, vectors = np.linalg.eigh(design.T @ design)
        return vectors[:, values < 1e-8]

    def undetermined(self, valued: Ints) -> list[str]:
        """The terms that these states cannot tell apart."""
        free = np.square(self._unseen(valued)).sum(axis=1) > 1e-8
        return [name for name, is_free in zip(self.names(), free, strict=True) if is_free]

    def decided_by_prior(self, valued: Ints, states: Ints) -> Bools:
        return np.square(self.design(states) @ self._unseen(valued)).sum(axis=1) > 1e-8
