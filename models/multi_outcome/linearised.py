"""The synthesis as a linear mixed model, about given mappings and study effects.

It only shapes the change of variables. The `common` terms are the mappings, then the effects.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import helmert

from models.multi_outcome.design import Design
from models.multi_outcome.elimination import cross_products, eliminate
from schemas.results import Floats, Ints

_LARGEST_SPREAD = 1e3
"""In standard units. Beyond it, elimination would lose every digit."""


class Own(NamedTuple):
    """What the data say of each study's contrasts, `[point, ...]`, given the common terms."""

    information: Floats
    pull: Floats
    cross: Floats
    """How much each common term takes from the pull; see `Linearised.cross_contrast`."""


@cache
def _contrasts(arms: int) -> Floats:
    """With a variance of 1 each, they give any two arms a difference of variance 1."""
    return helmert(arms).T / np.sqrt(2)


def _within(counts: Ints) -> tuple[Ints, Ints]:
    """For groups of these sizes laid end to end, each member's group and place in it."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]


class Linearised:
    def __init__(self, design: Design) -> None:
        self._design = design
        trials, blocks = design.trials, design.blocks
        self.size = design.mappings + design.effects
        slots, arms = np.diff(blocks.bounds[:, 2]), np.diff(trials.arm_bounds)
        # Columns: own mappings, own contrasts, the arms' effects, the mappings, the data.
        self._counts = np.column_stack([slots, arms - 1, 2 * slots + 2 * arms])
        self.weights = np.zeros((len(trials.arm_study), arms.max() - 1))
        """`[arm, contrast of its study]`."""
        for count in np.unique(arms).tolist():
            alike = np.tile(_contrasts(count), ((arms == count).sum(), 1))
            self.weights[arms[trials.arm_study] == count, : count - 1] = alike
        first_contrast = trials.arm_bounds - np.arange(len(arms) + 1)
        self.contrasts = int(first_contrast[-1])
        self.weight_arm, self.weight_place = _within((arms - 1)[trials.arm_study])
        self.weight_contrast = first_contrast[trials.arm_study[self.weight_arm]] + self.weight_place

        # The data follow the common terms; the anchor's mapping and the reference go to a spare.
        data, spare = self.size, self.size + 1
        widths = slots + arms + 1
        starts = np.cumsum(widths) - widths
        self._shared = np.full(widths.sum(), data)
        self._arm_place = np.arange(len(trials.arm_study)) - trials.arm_bounds[trials.arm_study]
        self._shared[starts[trials.arm_study] + self._arm_place] = np.where(
            design.arm_effect > 0, design.mappings + design.arm_effect - 1, spare
        )
        self._shared[(starts + arms)[trials.study] + blocks.slot] = np.where(
            design.outcome > 0, design.outcome - 1, spare
        )

        contrast_study, contrast_place = _within(arms - 1)
        contrast, column = _within((arms - 1 + widths)[contrast_study])
        study = contrast_study[contrast]
        beyond = column - (arms - 1)[study]
        term = np.where(beyond >= 0, self._shared[starts[study] + np.maximum(beyond, 0)], spare)
        self._own_study, self._own_is_private = study, beyond < 0
        self._own_parts = (column == contrast_place[contrast], term == data, term < data)
        self.cross_contrast, self.cross_common = contrast[term < data], term[term < data]
        self._products = np.empty(0)

    def differences(self, d: Floats, contrasts: Floats) -> Floats:
        """Each row's true difference on the anchor."""
        design, trials = self._design, self._design.trials
        terms = self.weights[self.weight_arm, self.weight_place] * contrasts[self.weight_contrast]
        level = np.append(0, d)[design.arm_effect] + np.bincount(self.weight_arm, terms)
        return level[trials.arm] - level[trials.versus]

    def move_to(self, mappings: Floats, delta: Floats) -> None:
        self._about = mappings, delta
        design, trials, blocks = self._design, self._design.trials, self._design.blocks
        slots, contrasts, size = self._counts[trials.study].T
        rows, mapping = np.arange(len(delta)), np.append(1, mappings)[design.outcome]
        width = self.weights.shape[1]
        columns = np.zeros((len(rows), size.max() + width))
        columns[rows, blocks.slot] = mapping * delta * blocks.varies
        columns[rows[:, None], slots[:, None] + np.arange(width)] = mapping[:, None] * (
            self.weights[trials.arm] - self.weights[trials.versus]
        )
        effects = slots + contrasts
        columns[rows, effects + self._arm_place[trials.arm]] = mapping
        columns[rows, effects + self._arm_place[trials.versus]] = -mapping
        columns[rows, effects + contrasts + 1 + blocks.slot] = delta
        columns[rows, size - 1] = blocks.observed + mapping * delta * (design.outcome > 0)
        self._products = cross_products(blocks, columns, self._counts[:, 2].copy())

    def _eliminate(self, tau: Floats, cv: Floats, recorded: int) -> tuple[Floats, Floats, Floats]:
        design = self._design
        spreads = np.column_stack([cv * design.random_mappings, tau * design.random_effects])
        variances = np.minimum(spreads, _LARGEST_SPREAD) ** 2
        total, own = (
            np.zeros((len(tau), self.size + 2, self.size + 2)),
            np.empty((len(tau), recorded)),
        )
        log_determinant = eliminate(
            self._products, self._counts, self._shared, variances, total, own
        )
        return total[:, :-1, :-1], log_determinant, own

    def common(self, tau: Floats, cv: Floats) -> tuple[Floats, Floats]:
        """The cross-products of the common terms and the data, and a log determinant."""
        return self._eliminate(tau, cv, 0)[:2]

    def own(self, cv: Floats) -> Own:
        rows = self._eliminate(0 * cv, cv, len(self._own_study))[2]
        information, pull, cross = (rows[:, part] for part in self._own_parts)
        return Own(np.maximum(information, 0), pull, cross)

    def turn_contrasts(self, cv: float) -> None:
        """Makes the contrasts of each multi-arm study independent."""
        contrasts, arm_study = self._counts[:, 1], self._design.trials.arm_study
        if contrasts.max() == 1:
            return
        rows = self._eliminate(np.zeros(1), np.array([cv]), len(self._own_study))[2][0]
        for count in np.unique(contrasts[contrasts > 1]).tolist():
            information = rows[self._own_is_private & (contrasts[self._own_study] == count)]
            axes = np.linalg.eigh(information.reshape(-1, count, count))[1]
            arms = contrasts[arm_study] == count
            turned = self.weights[arms, :count].reshape(-1, count + 1, count) @ axes
            self.weights[arms, :count] = turned.reshape(-1, count)
        self.move_to(*self._about)
