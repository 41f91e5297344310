"""Partitioned-survival models, on arrays `[cycle, draw]`."""

from collections.abc import Callable

import numpy as np

from models.decision.totals import (
    LIFE_YEARS,
    UNDISCOUNTED_LIFE_YEARS,
    Followed,
    Key,
    add,
    amounts,
    at,
    discount,
    worth,
)
from schemas.decision.expression import Formula
from schemas.decision.hazards import FAMILIES
from schemas.decision.plan import Timing
from schemas.decision.scope import LARGEST, POSITIVE, TOLERANCE, Scope
from schemas.decision.structure import DEAD, UNITS_A_YEAR, Curve, Survival, Waning
from schemas.results import Floats

BLOCK_VALUES = 65_536


class SurvivalCohort:
    def __init__(
        self, survival: Survival, timing: Timing, where: Callable[[str | None], str]
    ) -> None:
        self._survival, self._timing, self._where = survival, timing, where
        self._cycles = np.arange(timing.cycles + 1.0)[:, None]
        self.block = max(1, BLOCK_VALUES // (timing.cycles + 1))

    def run(self, scope: Scope, size: int) -> Followed:
        states, length = self._survival.states, self._timing.length
        followed = Followed(states=[*(state.name for state in states), DEAD])
        counts = scope.at_cycles(self._cycles, length)
        middles = scope.at_cycles(self._cycles[1:], length, midway=True)
        floor = None
        if self._survival.background_mortality is not None:
            with at(self._where(None)):
                yearly = middles.number(self._survival.background_mortality, "the mortality", 0)
            floor = yearly * length

        curves: list[Floats] = []
        for state in reversed(states):
            with at(self._where(state.name)):
                curve = self._curve(state.until, scope, middles, floor, size)
                if curves:
                    curve = self._not_above(curve, curves[0], counts, followed)
            curves.insert(0, curve)

        occupancy = [curves[0], *map(np.subtract, curves[1:], curves)]
        for state, present, curve in zip(states, occupancy, curves, strict=True):
            with at(self._where(state.name)):
                for key, formula in amounts(state).items():
                    self._accrue(followed, scope, key, formula, present, one_off=False)
                if state.on_event:
                    events = -np.diff(curve, axis=0, prepend=1.0)
                    for key, formula in amounts(state.on_event).items():
                        self._accrue(followed, scope, key, formula, events, one_off=True)
        for key in (LIFE_YEARS, UNDISCOUNTED_LIFE_YEARS):
            self._accrue(followed, scope, key, 1.0, curves[-1], one_off=False)
        followed.trace = np.column_stack(
            [*(each[:, 0] for each in occupancy), 1 - curves[-1][:, 0]]
        )
        return followed

    def _accrue(
        self,
        into: Followed,
        scope: Scope,
        key: Key,
        formula: Formula,
        people: Floats,
        one_off: bool,
    ) -> None:
        weights = worth(self._timing, discount(self._timing, key), one_off)
        counted = slice(int(one_off or weights[0] == 0), -1 if weights[-1] == 0 else None)
        scope = scope.at_cycles(self._cycles[counted], self._timing.length)
        amount, people = scope.number(formula, f"the {key[0]}"), people[counted]
        if amount.ndim == 2:
            amount, people = np.ones(()), people * amount
        add(into.totals, key, amount * (weights[counted] @ people))

    def _curve(
        self, curve: Curve, scope: Scope, middles: Scope, floor: Floats | None, size: int
    ) -> Floats:
        """In each cycle the fitted hazard takes the hazard ratio, and then the floor."""
        family, formulas = FAMILIES[curve.family], curve.coefficients()
        coefficients = [
            scope.number(formulas[name], name, POSITIVE if name in family.positive else -LARGEST)
            for name in family.coefficients
        ]
        time = self._cycles * (self._timing.length * UNITS_A_YEAR[curve.time_unit])
        hazard = np.diff(family.cumulative_hazard(time, *coefficients), axis=0)
        if np.isnan(hazard.min()) and (point := middles.first(np.isnan(hazard))):
            point.refuse("the curve cannot be computed.", formulas.values())
        if curve.hazard_ratio != 1:
            ratio = middles.number(curve.hazard_ratio, "the hazard ratio", 0)
            if curve.waning:
                ratio = ratio + (1 - ratio) * self._waned(curve.waning, scope)
            hazard = hazard * ratio
        if floor is not None:
            hazard = np.maximum(hazard, floor)
        surviving = np.ones((len(self._cycles), size))
        surviving[1:] = np.exp(-np.cumsum(hazard, axis=0))
        return surviving

    def _waned(self, waning: Waning, scope: Scope) -> Floats:
        """The share of the effect that has worn off, averaged over each cycle."""
        starts = scope.number(waning.starts, "the start of waning", 0)
        span = scope.number(waning.ends, "the end of waning", 0) - starts
        if point := scope.first(span < 0):
            point.refuse("waning ends before it starts.", [waning.starts, waning.ends])
        since = np.maximum(self._cycles * self._timing.length - starts, 0)
        rising = np.minimum(since, span)
        integral = since - rising + rising**2 / np.maximum(2 * span, POSITIVE)
        return np.diff(integral, axis=0) / self._timing.length

    def _not_above(self, curve: Floats, later: Floats, counts: Scope, followed: Followed) -> Floats:
        excess = curve - later
        if excess.max() > TOLERANCE:
            if self._survival.crossing == "refuse" and (point := counts.first(excess > TOLERANCE)):
                point.refuse(
                    "its curve lies above the next state's, which would leave fewer than nobody "
                    'in that state. Change the curves, or set "crossing": "cap" to lower this one '
                    "to the next wherever they cross."
                )
            followed.capped = max(followed.capped, float(excess.max()))
        return np.minimum(curve, later)
