"""The compiled loop that moves a cohort through a stretch of cycles, for a block of draws.

A state has a slot for each time in it that must be told apart; its last slot holds all longer
stays. Probabilities and amounts are rows of `pool`, one value a draw. A term's row at the i-th
cycle of the stretch, for slot u, is `row + i × per_cycle + u × per_slot`.
"""

import numba
import numpy as np

from schemas.results import Floats, Ints

STATE, TARGET, ROW, PER_CYCLE, PER_SLOT = range(5)
"""The columns of a table of terms. An amount's target is its row of `totals` and `worth`."""

compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})


@compiled
def _accrue(
    terms: Ints, pool: Floats, step: int, slots: Ints, filled: int, cohort: Floats, worth: Floats,
    totals: Floats,
) -> None:  # fmt: skip
    for term in terms:
        weight = worth[term[TARGET]]
        if weight == 0:
            continue
        first, total = slots[term[STATE]], totals[term[TARGET]]
        for u in range(min(slots[term[STATE] + 1] - first, filled)):
            present = cohort[first + u]
            amount = pool[term[ROW] + step * term[PER_CYCLE] + u * term[PER_SLOT]]
            for draw in range(len(total)):
                total[draw] += weight * present[draw] * amount[draw]


@compiled
def _move(
    terms: Ints, pool: Floats, step: int, slots: Ints, filled: int, before: Floats, after: Floats
) -> None:
    for state in range(len(slots) - 1):
        after[slots[state] : min(slots[state + 1], slots[state] + filled + 1)] = 0.0
    for term in terms:
        first, end = slots[term[STATE]], slots[term[STATE] + 1]
        stays = term[TARGET] == term[STATE]
        for u in range(min(end - first, filled)):
            present = before[first + u]
            arrived = after[min(first + u + 1, end - 1) if stays else slots[term[TARGET]]]
            chance = pool[term[ROW] + step * term[PER_CYCLE] + u * term[PER_SLOT]]
            for draw in range(len(present)):
                arrived[draw] += present[draw] * chance[draw]


@compiled
def advance(
    first_cycle: int, end_cycle: int, slots: Ints, moves: Ints, one_offs: Ints, rates: Ints,
    pool: Floats, worth: Floats, cohorts: Floats, totals: Floats, trace: Floats,
) -> None:  # fmt: skip
    """`cohorts[cycle % 2, slot, draw]` is the cohort after a cycle. Cycle 0 has no moves."""
    for cycle in range(first_cycle, end_cycle):
        step, before, after = cycle - first_cycle, cohorts[(cycle + 1) % 2], cohorts[cycle % 2]
        if cycle > 0:
            _accrue(one_offs, pool, step, slots, cycle, before, worth[cycle], totals)
            _move(moves, pool, step, slots, cycle, before, after)
        _accrue(rates, pool, step, slots, cycle + 1, after, worth[cycle], totals)
        for state in range(len(slots) - 1):
            trace[cycle, state] = np.sum(after[slots[state] : slots[state + 1], 0])
