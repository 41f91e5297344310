"""Checked trial arms."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from schemas.graphs import components
from schemas.meta_analysis import names
from schemas.meta_analysis.outcomes import Outcomes
from schemas.results import Bools, Floats, Ints

ZERO = ""
"""The reference of a baseline synthesis: a treatment whose linear predictor is 0 in every study,
so that a study's baseline is its effect against it."""


@dataclass(frozen=True)
class Network:
    """Arms are sorted by study, then treatment, so the order of rows changes nothing."""

    studies: tuple[str, ...]
    treatments: tuple[str, ...]
    """The reference comes first."""
    study: Ints
    treatment: Ints
    outcomes: Outcomes
    rows: Ints
    """Each arm's row in the table, or -1 if it is not one."""

    @cached_property
    def first_arms(self) -> Ints:
        """Each study's first arm, against which its own effects are given."""
        return np.flatnonzero(np.diff(self.study, prepend=-1))

    def arms_of(self, study: str) -> Ints:
        return np.flatnonzero(self.study == self.studies.index(study))

    def by_study(self, of_arms: Floats) -> Floats:
        return np.add.reduceat(of_arms, self.first_arms, axis=0)

    def in_any_arm(self, marked: Bools) -> Bools:
        return np.logical_or.reduceat(marked, self.first_arms)

    @cached_property
    def study_effect_names(self) -> list[str | None]:
        """For each arm, the name of its own effect under random effects; None for a first arm."""
        seen: Counter[tuple[int, int]] = Counter()
        labels: list[str | None] = []
        for s, t in zip(self.study.tolist(), self.treatment.tolist(), strict=True):
            labels.append(names.study_effect(self.studies[s], self.treatments[t], seen[s, t]))
            seen[s, t] += 1
        for arm in self.first_arms:
            labels[arm] = None
        return labels

    @cached_property
    def holds(self) -> Bools:
        """`[study, treatment]`."""
        holds = np.zeros((len(self.studies), len(self.treatments)), bool)
        holds[self.study, self.treatment] = True
        return holds

    def parts(self, studies: Bools) -> Ints:
        """A label for each treatment, shared by those that these studies connect."""
        arms = np.flatnonzero(studies[self.study])
        pairs = np.column_stack(
            [self.treatment[arms], self.treatment[self.first_arms[self.study[arms]]]]
        )
        return components(len(self.treatments), pairs)

    def earliest_arms(self, order: Sequence[str]) -> Ints:
        """Each study's arm of the treatment that comes first in `order`."""
        rank = np.array([order.index(name) for name in self.treatments])
        return np.lexsort((rank[self.treatment], self.study))[self.first_arms]

    def with_reference_arms(self) -> "Network":
        """With an unobserved arm of the reference in each study that lacks one."""
        lacking = np.flatnonzero(~self.holds[:, 0])
        at = self.first_arms[lacking]
        arms = np.insert(np.arange(len(self.study)), at, -1)
        return Network(
            self.studies,
            self.treatments,
            np.insert(self.study, at, lacking),
            np.insert(self.treatment, at, 0),
            self.outcomes.take(arms),
            np.insert(self.rows, at, -1),
        )
