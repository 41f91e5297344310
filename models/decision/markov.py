"""Cohort Markov models.

Each formula is evaluated on arrays `[cycle, time in state, draw]`, only along the axes on which it
depends, for a stretch of cycles small enough to stay in the processor's cache.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.decision.kernel import advance
from models.decision.totals import (
    LIFE_YEARS,
    UNDISCOUNTED_LIFE_YEARS,
    Followed,
    Key,
    Tick,
    add,
    amounts,
    at,
    worth,
)
from schemas.decision.cohorts import MOVE, START
from schemas.decision.expression import MODEL_CLOCKS, Formula
from schemas.decision.plan import Timing
from schemas.decision.scope import Scope
from schemas.decision.structure import Markov
from schemas.results import Floats, Ints

BLOCK = 512
STRETCH = 32_768
"""Values in the array of one formula."""
POOL = 4_000_000
"""Values of all formulas together, unless one cycle of one draw has more."""

type _Term = tuple[int, int, Floats]
"""A state, a target and a value: see the kernel."""
type _Amount = tuple[int, str, Formula]
"""A row of the totals, what it is called, and its formula."""


@dataclass(frozen=True)
class _State:
    index: int
    where: str
    memory: int
    chances: dict[str, Formula]
    one_offs: list[tuple[str, _Amount]]
    """With the state that a move must lead to."""
    rates: list[_Amount]


class MarkovCohort:
    def __init__(
        self,
        markov: Markov,
        timing: Timing,
        where: Callable[[str | None], str],
        tick: Tick,
    ) -> None:
        self._markov, self._timing, self._where, self._tick = markov, timing, where, tick
        self._index = {name: index for index, name in enumerate(markov.states)}
        self._rows: dict[tuple[Key, bool], int] = {}
        self._states = [self._state(name) for name in markov.states]
        self._slots = np.cumsum([0, *(state.memory for state in self._states)])
        self._worth = np.zeros((timing.cycles + 1, len(self._rows)))
        for (key, one_off), row in self._rows.items():
            self._worth[:, row] = worth(timing, key, one_off)
        self._width = sum(
            each.memory * (len(each.chances) + len(each.one_offs) + len(each.rates))
            for each in self._states
        )
        self._memory = max(timing.memory.values())
        self.block = max(1, min(BLOCK, POOL // 8 // self._width, 4 * STRETCH // self._memory))
        self._timeless = timing.uses.isdisjoint(MODEL_CLOCKS)
        self._pool = np.empty(0)

    def _state(self, name: str) -> _State:
        def rows(formulas: dict[Key, Formula], one_off: bool) -> list[_Amount]:
            return [
                (self._rows.setdefault((key, one_off), len(self._rows)), f"the {key[0]}", formula)
                for key, formula in formulas.items()
            ]

        state = self._markov.states[name]
        moves, rates, one_offs = state.moves(name), amounts(state), []
        if state.is_alive(name):
            rates |= {LIFE_YEARS: 1.0, UNDISCOUNTED_LIFE_YEARS: 1.0}
        for target, move in moves.items():
            on_entry = self._markov.states[target].on_entry if target != name else None
            for payoff in (move, on_entry):
                one_offs += [(target, amount) for amount in rows(amounts(payoff), True)]
        chances = {target: move.p for target, move in moves.items()}
        memory = self._timing.memory[name]
        return _State(
            self._index[name], self._where(name), memory, chances, one_offs, rows(rates, False)
        )

    def run(self, scope: Scope, size: int) -> Followed:
        timing = self._timing
        cohorts = np.zeros((2, self._slots[-1], size))
        with at(self._where(None)):
            for name, share in scope.shares(self._markov.start, START).items():
                cohorts[0, self._slots[self._index[name]]] = share
        totals = np.zeros((len(self._rows), size))
        trace = np.empty((timing.cycles + 1, len(self._states)))

        stretch = max(1, min(STRETCH // size, POOL // size // self._width))
        if self._timeless:
            stretch = max(stretch, 25 * POOL // size // self._width)
        starts = [0, *range(1, timing.cycles + 1, stretch), timing.cycles + 1]
        for first, end in zip(starts, starts[1:], strict=False):
            self._tick()
            tables, pool = self._pack(self._terms(scope, first, end), size)
            advance(first, end, self._slots, *tables, pool, self._worth, cohorts, totals, trace)

        followed = Followed(states=list(self._index), trace=trace)
        for (key, _), row in self._rows.items():
            add(followed.totals, key, totals[row])
        return followed

    def _terms(self, block: Scope, first: int, end: int) -> list[list[_Term]]:
        """The moves, one-off amounts and yearly rates of the cycles from `first` up to `end`."""
        cycles = np.arange(first, end, dtype=float)[:, None, None]
        scope = block.at_cycles(cycles, self._timing.length)
        counted = self._timing.weights[first:end].any()
        moves: list[_Term] = []
        one_offs: list[_Term] = []
        rates: list[_Term] = []
        for state in self._states:
            moving = staying = scope
            if state.memory > 1:
                stays = np.arange(min(state.memory, end), dtype=float)[None, :, None]
                moving, staying = scope.in_state_for(stays + 1), scope.in_state_for(stays)
            with at(state.where):
                if first > 0:
                    chances = moving.shares(state.chances, MOVE)
                    moves += [(state.index, self._index[to], p) for to, p in chances.items()]
                    one_offs += [
                        (state.index, row, chances[to] * moving.number(formula, what))
                        for to, (row, what, formula) in state.one_offs
                    ]
                if counted:
                    rates += [
                        (state.index, row, staying.number(formula, what))
                        for row, what, formula in state.rates
                    ]
        return [moves, one_offs, rates]

    def _pack(self, groups: list[list[_Term]], size: int) -> tuple[list[Ints], Floats]:
        """Lay the values out as the kernel reads them, reusing one buffer."""
        extents = [
            [value.shape[:2] if value.ndim == 3 else (1, 1) for *_, value in terms]
            for terms in groups
        ]
        needed = size * sum(cycles * slots for group in extents for cycles, slots in group)
        if needed > len(self._pool):
            self._pool = np.empty(needed)
        pool, row, tables = self._pool[:needed].reshape(-1, size), 0, []
        for terms, group in zip(groups, extents, strict=True):
            table = []
            for (state, target, value), (cycles, slots) in zip(terms, group, strict=True):
                pool[row : row + cycles * slots].reshape(cycles, slots, size)[:] = value
                table.append((state, target, row, slots * (cycles > 1), slots > 1))
                row += cycles * slots
            tables.append(np.array(table, np.int64).reshape(-1, 5))
        return tables, pool
