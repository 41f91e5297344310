"""Names of a synthesis's quantities, in its `parameters` table and its draws."""

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations

import numpy as np

from schemas.multi_outcome.trials import Trials
from schemas.results import Ints

TAU, CV = "tau", "cv"


def _indexed(stem: str, *labels: str | None) -> str:
    # Labels are quoted where a comma could make two names collide.
    shown = [
        json.dumps(label, ensure_ascii=False) if "," in label or '"' in label else label
        for label in labels
        if label is not None
    ]
    return f"{stem}[{', '.join(shown)}]"


def effect(treatment: str | None, outcome: str) -> str:
    """Against the reference. Pooled effects have no treatment."""
    return _indexed("effect", treatment, outcome)


def predictive(treatment: str | None, outcome: str) -> str:
    return _indexed("predictive", treatment, outcome)


def contrast(treatment: str, versus: str, outcome: str) -> str:
    return _indexed("contrast", treatment, versus, outcome)


def mapping(source: str, target: str) -> str:
    return _indexed("mapping", source, target)


def tau(outcome: str) -> str:
    return _indexed(TAU, outcome)


def study_effect(study: str, treatment: str) -> str:
    """On the baseline outcome, against the study's comparator."""
    return _indexed("delta", study, treatment)


@dataclass(frozen=True)
class Quantities:
    """Those that one fit reports."""

    trials: Trials
    pooled: bool
    random_effects: bool
    random_mappings: bool

    @property
    def treatments(self) -> tuple[str | None, ...]:
        """Those with an effect of their own."""
        return (None,) if self.pooled else self.trials.treatments[1:]

    @property
    def predicts(self) -> bool:
        return self.random_effects or self.random_mappings

    @cached_property
    def outcome_pairs(self) -> list[tuple[int, ...]]:
        return list(permutations(range(len(self.trials.outcomes)), 2))

    @cached_property
    def treatment_pairs(self) -> list[tuple[int, int]]:
        """Places in `treatments`, the one compared against first."""
        return list(combinations(range(len(self.treatments)), 2))

    @cached_property
    def later_arms(self) -> Ints:
        """The arms with a study effect."""
        later = np.delete(np.arange(len(self.trials.arm_study)), self.trials.arm_bounds[:-1])
        return later if self.random_effects else later[:0]

    @cached_property
    def stored(self) -> tuple[str, ...]:
        """The columns of the draws."""
        trials, outcomes = self.trials, self.trials.outcomes
        cells = [(treatment, outcome) for treatment in self.treatments for outcome in outcomes]
        studies, treatments = trials.arm_study, trials.arm_treatment
        return (
            *(effect(*cell) for cell in cells),
            *[TAU, *map(tau, outcomes)] * self.random_effects,
            *[CV] * self.random_mappings,
            *(predictive(*cell) for cell in cells if self.predicts),
            *(mapping(outcomes[a], outcomes[b]) for a, b in self.outcome_pairs),
            *(
                study_effect(trials.studies[studies[arm]], trials.treatments[treatments[arm]])
                for arm in self.later_arms
            ),
        )
