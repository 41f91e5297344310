"""Cohort Markov models.

Each formula is evaluated on arrays `[cycle, time in state, draw]`, only along the axes on which it
depends, for a stretch of cycles small enough to stay in the processor's cache.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from models.decision.factors import chance, factors, product
from models.decision.kernel import NO_REST, advance
from models.decision.totals import (
    LIFE_YEARS,
    UNDISCOUNTED_LIFE_YEARS,
    Followed,
    Key,
    Tick,
    add,
    amounts,
    at,
    discount,
    worth,
)
from schemas.decision.cohorts import MOVE, START
from schemas.decision.expression import MODEL_CLOCKS, REST, STATE_CLOCKS, Formula
from schemas.decision.plan import Timing
from schemas.decision.scope import Definitions, Scope, Unsound
from schemas.decision.structure import Markov
from schemas.results import Floats, Ints

BLOCK = 512
STRETCH = 131_072
"""Values in the array of one formula."""
POOL = 4_000_000
"""Values of all formulas together, unless one cycle of one draw has more."""
ONE = np.ones(())

type _Term = tuple[int, int, list[Floats], bool]
"""A state, a target (see the kernel), the factors of a value, and whether that is a hazard."""


@dataclass(frozen=True)
class _Amount:
    key: Key
    formula: Formula
    row: int
    """Of the kernel's totals."""


@dataclass(frozen=True)
class _State:
    index: int
    where: str
    memory: int
    chances: dict[str, Formula]
    one_offs: list[tuple[str, _Amount]] = field(default_factory=list)
    """With the state to which a move must lead."""
    changing: list[_Amount] = field(default_factory=list)
    steady: list[_Amount] = field(default_factory=list)
    """Rates that never change. Their rows add up years in the state, and are shared."""


class MarkovCohort:
    def __init__(
        self,
        markov: Markov,
        timing: Timing,
        definitions: Definitions,
        where: Callable[[str | None], str],
        tick: Tick,
    ) -> None:
        self._markov, self._timing, self._where, self._tick = markov, timing, where, tick
        self._index = {name: index for index, name in enumerate(markov.states)}
        self._rows: dict[tuple[object, float, bool], int] = {}
        self._states = [self._state(name, definitions) for name in markov.states]
        self._slots = np.cumsum([0, *(state.memory for state in self._states)])
        rests = [[to for to, p in each.chances.items() if p == REST] for each in self._states]
        self._rests = np.array([self._index[to[0]] if to else NO_REST for to in rests])
        self._worth = np.zeros((timing.cycles + 1, len(self._rows)))
        for (_, rate, one_off), row in self._rows.items():
            self._worth[:, row] = worth(timing, rate, one_off)
        self._width = sum(
            each.memory * (len(each.chances) + len(each.one_offs) + len(each.changing))
            for each in self._states
        )
        memory = max(timing.memory.values())
        self.block = max(1, min(BLOCK, POOL // 8 // self._width, STRETCH // memory))
        self._pool = np.empty(0)

    def _state(self, name: str, definitions: Definitions) -> _State:
        def amount(key: Key, formula: Formula, sums: object, one_off: bool = False) -> _Amount:
            kind = (sums, discount(self._timing, key), one_off)
            return _Amount(key, formula, self._rows.setdefault(kind, len(self._rows)))

        given = self._markov.states[name]
        moves, rates = given.moves(name), amounts(given)
        chances = {target: move.p for target, move in moves.items()}
        state = _State(self._index[name], self._where(name), self._timing.memory[name], chances)
        if name in self._timing.living:
            rates |= {LIFE_YEARS: 1.0, UNDISCOUNTED_LIFE_YEARS: 1.0}
        for key, formula in rates.items():
            if definitions.reach([formula]).isdisjoint(MODEL_CLOCKS | STATE_CLOCKS):
                state.steady.append(amount(key, formula, name))
            else:
                state.changing.append(amount(key, formula, key))
        for target, move in moves.items():
            on_entry = self._markov.states[target].on_entry if target != name else None
            for key, formula in (*amounts(move).items(), *amounts(on_entry).items()):
                state.one_offs.append((target, amount(key, formula, key, one_off=True)))
        return state

    def run(self, scope: Scope, size: int) -> Followed:
        timing = self._timing
        cohorts = np.zeros((2, self._slots[-1], size))
        with at(self._where(None)):
            for name, share in scope.shares(self._markov.start, START).items():
                cohorts[0, self._slots[self._index[name]]] = share
        totals = np.zeros((len(self._rows), size))
        trace = np.empty((timing.cycles + 1, len(self._states)))

        stretch = max(1, min(STRETCH // size, POOL // size // self._width))
        if timing.uses.isdisjoint(MODEL_CLOCKS):
            stretch = max(stretch, 25 * POOL // max(size, 25) // self._width)
        for first, end in pairwise([0, *range(1, timing.cycles + 1, stretch), timing.cycles + 1]):
            self._tick()
            packed = self._pack(self._terms(scope, first, end), end - first, size)
            reached = advance(
                first, end, self._slots, self._rests, *packed, self._worth, cohorts, totals, trace
            )
            if reached < end or not np.isfinite(totals).all():
                self._refuse(scope, first, min(reached + 1, end))

        followed = Followed(states=list(self._index), trace=trace)
        summed = {a.row: a.key for s in self._states for a in (*s.changing, *_of_moves(s))}
        for row, key in summed.items():
            add(followed.totals, key, totals[row])
        timeless = scope.with_length(timing.length)
        for state in self._states:
            with at(state.where):
                for each in state.steady:
                    rate = timeless.number(each.formula, f"the {each.key[0]}")
                    add(followed.totals, each.key, rate * totals[each.row])
        return followed

    def _scopes(self, block: Scope, first: int, end: int) -> list[tuple[_State, Scope, Scope]]:
        """For each state, the clocks of those who move in a cycle and of those there at its end."""
        cycles = np.arange(first, end, dtype=float)[:, None, None]
        scope = block.at_cycles(cycles, self._timing.length)
        scopes = []
        for state in self._states:
            if state.memory == 1:
                scopes.append((state, scope, scope))
            else:
                stays = np.arange(min(state.memory, end), dtype=float)[None, :, None]
                scopes.append((state, scope.in_state_for(stays + 1), scope.in_state_for(stays)))
        return scopes

    def _terms(self, block: Scope, first: int, end: int) -> list[list[_Term]]:
        """The moves, one-off amounts and yearly rates of the cycles from `first` up to `end`."""
        moves: list[_Term] = []
        one_offs: list[_Term] = []
        rates: list[_Term] = []
        for state, moving, staying in self._scopes(block, first, end):
            if first > 0:
                explicit = {to: p for to, p in state.chances.items() if p != REST}
                moves += [
                    (state.index, self._index[to], *chance(moving, p)) for to, p in explicit.items()
                ]
                for to, each in state.one_offs:
                    if to in explicit:
                        parts = factors(moving, explicit[to])
                    else:
                        parts = [ONE - sum(map(moving.value, explicit.values()))]
                    one_offs.append(
                        (state.index, each.row, parts + factors(moving, each.formula), False)
                    )
            rates += [
                (state.index, a.row, factors(staying, a.formula), False) for a in state.changing
            ]
            rates += [(state.index, row, [], False) for row in {each.row for each in state.steady}]
        return [moves, one_offs, rates]

    def _pack(
        self, groups: list[list[_Term]], cycles: int, size: int
    ) -> tuple[Ints, Ints, Floats, Floats]:
        """Lay the terms out as the kernel reads them. Row 0 of the pool is all ones."""
        terms = [term for group in groups for term in group]
        scales, table, values, row = np.ones((len(terms), cycles)), [], [(0, 1, 1, ONE)], 1
        for scale, (state, target, parts, is_hazard) in zip(scales, terms, strict=True):
            others = []
            for factor in parts:
                if factor.ndim == 0 or factor.shape[1:] == (1, 1):
                    scale *= factor.ravel()
                else:
                    others.append(factor)
            if not others:
                table.append((state, target, 0, 0, 0, is_hazard))
                continue
            value = product(others)
            steps, slots = value.shape[:2] if value.ndim == 3 else (1, 1)
            table.append((state, target, row, slots * (steps > 1), slots > 1, is_hazard))
            values.append((row, steps, slots, value))
            row += steps * slots
        if row * size > len(self._pool):
            self._pool = np.empty(row * size)
        pool = self._pool[: row * size].reshape(row, size)
        for start, steps, slots, value in values:
            pool[start : start + steps * slots].reshape(steps, slots, size)[:] = value
        ends = np.cumsum([len(group) for group in groups])
        return np.array(table, np.int64).reshape(-1, 6), ends, scales, pool

    def _refuse(self, block: Scope, first: int, end: int) -> None:
        """Go over these cycles again with every check, to say what the kernel found unsound."""
        for cycle in range(first, end):
            for state, moving, staying in self._scopes(block, cycle, cycle + 1):
                checks = [
                    (staying, each) for each in state.changing if self._worth[cycle, each.row]
                ]
                with at(state.where):
                    if cycle > 0:
                        moving.shares(state.chances, MOVE)
                        checks += [(moving, each) for each in _of_moves(state)]
                    for scope, each in checks:
                        scope.number(each.formula, f"the {each.key[0]}")
            self._tick()
        with at(self._where(None)):
            raise Unsound(f"cycle {end - 1}: a probability or an amount is out of range.")


def _of_moves(state: _State) -> list[_Amount]:
    return [each for _, each in state.one_offs]
