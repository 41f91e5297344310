"""Checked trial arms, and what their pattern of events can identify."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from schemas.graphs import strong_components
from schemas.meta_analysis import names
from schemas.results import Ints


@dataclass(frozen=True)
class Network:
    """Arms are sorted by study, then treatment, so the order of rows changes nothing."""

    studies: tuple[str, ...]
    treatments: tuple[str, ...]
    """The reference comes first."""
    study: Ints
    treatment: Ints
    events: Ints
    n: Ints

    @cached_property
    def first_arms(self) -> Ints:
        """Each study's first arm, against which its own effects are given."""
        return np.flatnonzero(np.diff(self.study, prepend=-1))

    def arms_of(self, study: str) -> Ints:
        return np.flatnonzero(self.study == self.studies.index(study))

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

    def blocks(self, tied_to_reference: Iterable[int] = ()) -> Ints:
        """A label for each treatment, then each study, shared by those that the data hold together.

        An arm with an event bounds its log odds below, and an arm with a non-event bounds it
        above. A difference is bounded on both sides only inside a strongly connected component
        of those bounds; between components the likelihood never turns down, and the prior decides.
        """
        offset = len(self.treatments)
        arms = np.column_stack([self.treatment, self.study + offset])
        edges = arms[self.events > 0].tolist() + arms[self.events < self.n, ::-1].tolist()
        for treatment in tied_to_reference:
            edges += [[0, treatment], [treatment, 0]]
        return strong_components(offset + len(self.studies), edges)
