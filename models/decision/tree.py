"""Rolling back one strategy's tree, for many draws at once."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from models.decision.totals import (
    LIFE_YEARS,
    UNDISCOUNTED_LIFE_YEARS,
    Followed,
    Tick,
    Totals,
    add,
    amounts,
    at,
)
from schemas.decision.cohorts import BRANCH
from schemas.decision.plan import ROOT, Arm, place
from schemas.decision.scope import Scope
from schemas.decision.sites import Path
from schemas.decision.structure import Markov, Node, Survival
from schemas.results import Floats

type Memo = dict[Any, Followed]
"""Cohorts already followed for the same draws, which other strategies and branches can reuse."""


class Rollback:
    """`given` holds the inputs, as arrays that broadcast against each other."""

    def __init__(
        self, strategy: str, arm: Arm, given: Mapping[str, Floats], memo: Memo, tick: Tick
    ) -> None:
        self.totals: Totals = {}
        self.cohorts: dict[Path, Followed] = {}
        self._strategy = strategy
        self._arm = arm
        self._memo = memo
        self._tick = tick
        self._scope = Scope(arm.definitions, given)
        self._visit(arm.tree, (arm.tree.name or ROOT,), np.ones(()))

    def _visit(self, node: Node, path: Path, reached: Floats) -> None:
        self._tick()
        own = amounts(node)
        if node.life_years is not None:
            own |= dict.fromkeys((LIFE_YEARS, UNDISCOUNTED_LIFE_YEARS), node.life_years)
        branches = node.labelled()
        with at(place(self._strategy, path)):
            for key, formula in own.items():
                add(self.totals, key, reached * self._scope.number(formula, f"the {key[0]}"))
            chances = {label: branch.p for label, branch in branches.items()}
            shares = self._scope.shares(chances, BRANCH) if chances else {}
        for label, share in shares.items():
            self._visit(branches[label], (*path, label), reached * share)
        if node.cohort:
            self.cohorts[path] = self._follow(node.cohort, path)
            for key, total in self.cohorts[path].totals.items():
                add(self.totals, key, reached * total)

    def _follow(self, cohort: Markov | Survival, path: Path) -> Followed:
        """Only over the draws and settings in which the cohort's own inputs differ."""
        arm, timing = self._arm, self._arm.timings[path]
        given = {name: each for name, each in self._scope.given.items() if name in timing.uses}
        own = frozenset((name, arm.definitions.formulas[name]) for name in arm.own & timing.uses)
        # Settings are each strategy's own, so a cohort that varies over them is not shared.
        averaged = any(each.ndim > 1 for each in given.values())
        key = (cohort.model_dump_json(), own, self._strategy if averaged else None)
        if key not in self._memo:
            shape = np.broadcast_shapes(*(each.shape for each in given.values()))
            flat = {name: np.broadcast_to(each, shape).ravel() for name, each in given.items()}
            # Imported here, so that a tree with no cohort never loads compiled code.
            from models.decision.blocks import follow

            followed = follow(
                cohort, timing, arm.definitions, flat, self._strategy, path, self._tick
            )
            followed.totals = {name: each.reshape(shape) for name, each in followed.totals.items()}
            self._memo[key] = followed
        return self._memo[key]
