"""The compiled loop that moves a cohort through a stretch of cycles, for a block of draws.

A state has a slot for each time in it that must be told apart; its last slot holds all longer
stays. At the i-th cycle of the stretch, a term's value for slot u and each draw is
`scales[term, i] × pool[row + i × per_cycle + u × per_slot]`.
"""

import math

import numba
import numpy as np

from schemas.decision.scope import TOLERANCE
from schemas.results import Floats, Ints

STATE, TARGET, ROW, PER_CYCLE, PER_SLOT, IS_HAZARD = range(6)
"""The columns of the table of terms. An amount's target is its row of `totals` and `worth`."""
NO_REST = -1
SMALL_HAZARD = 0.25
_SERIES = tuple((-1) ** n / math.factorial(n + 1) for n in range(11, -1, -1))

compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
inlined = numba.njit(inline="always")


@compiled
def _chance(hazard: float) -> float:
    """1 - exp(-hazard), exact to rounding up to `SMALL_HAZARD`. Unlike `exp`, it vectorises."""
    total = 0.0
    for coefficient in _SERIES:
        total = total * hazard + coefficient
    return total * hazard


@inlined
def _row(terms: Ints, term: int, step: int, slot: int) -> int:
    return terms[term, ROW] + step * terms[term, PER_CYCLE] + slot * terms[term, PER_SLOT]


@inlined
def _arrival(slots: Ints, state: int, slot: int, target: int) -> int:
    return min(slots[state] + slot + 1, slots[state + 1] - 1) if target == state else slots[target]


@compiled
def _accrue(
    terms: Ints, scales: Floats, pool: Floats, step: int, slots: Ints, filled: int,
    cohort: Floats, worth: Floats, totals: Floats,
) -> None:  # fmt: skip
    for term in range(len(terms)):
        state, target = terms[term, STATE], terms[term, TARGET]
        if worth[target] == 0:
            continue
        weight = worth[target] * scales[term, step]
        for u in range(min(slots[state + 1] - slots[state], filled)):
            here, row = slots[state] + u, _row(terms, term, step, u)
            for draw in range(pool.shape[1]):
                totals[target, draw] += weight * cohort[here, draw] * pool[row, draw]


@compiled
def _move(
    terms: Ints, scales: Floats, pool: Floats, step: int, slots: Ints, filled: int,
    rests: Ints, before: Floats, after: Floats, left: Floats,
) -> int:  # fmt: skip
    """Terms are sorted by state. Counts the probabilities, and sums of them, that are unsound."""
    unsound, end = 0, 0
    for state in range(len(rests)):
        for slot in range(slots[state], min(slots[state + 1], slots[state] + filled + 1)):
            for draw in range(len(left)):
                after[slot, draw] = 0.0
    for state in range(len(rests)):
        first = end
        while end < len(terms) and terms[end, STATE] == state:
            end += 1
        for u in range(min(slots[state + 1] - slots[state], filled)):
            here = slots[state] + u
            for draw in range(len(left)):
                left[draw] = 1.0
            for term in range(first, end):
                there = _arrival(slots, state, u, terms[term, TARGET])
                scale, row = scales[term, step], _row(terms, term, step, u)
                if terms[term, IS_HAZARD]:
                    for draw in range(len(left)):
                        chance = _chance(scale * pool[row, draw])
                        after[there, draw] += before[here, draw] * chance
                        left[draw] -= chance
                        unsound += chance < -TOLERANCE
                    continue
                for draw in range(len(left)):
                    chance = scale * pool[row, draw]
                    after[there, draw] += before[here, draw] * chance
                    left[draw] -= chance
                    unsound += chance < -TOLERANCE
            if rests[state] == NO_REST:
                for draw in range(len(left)):
                    unsound += not abs(left[draw]) <= TOLERANCE
            else:
                there = _arrival(slots, state, u, rests[state])
                for draw in range(len(left)):
                    after[there, draw] += before[here, draw] * left[draw]
                    unsound += not left[draw] >= -TOLERANCE
    return unsound


@compiled
def advance(
    first_cycle: int, end_cycle: int, slots: Ints, rests: Ints, terms: Ints, ends: Ints,
    scales: Floats, pool: Floats, worth: Floats, cohorts: Floats, totals: Floats, trace: Floats,
) -> int:  # fmt: skip
    """The first cycle with an unsound probability, or else `end_cycle`.

    `terms` holds the moves, the one-off amounts and the yearly rates, which stop at `ends`.
    `cohorts[cycle % 2, slot, draw]` is the cohort after a cycle. Cycle 0 has no moves.
    """
    left = np.empty(pool.shape[1])
    a, b = ends[0], ends[1]
    for cycle in range(first_cycle, end_cycle):
        i, before, after = cycle - first_cycle, cohorts[(cycle + 1) % 2], cohorts[cycle % 2]
        if cycle > 0:
            if _move(terms[:a], scales[:a], pool, i, slots, cycle, rests, before, after, left):
                return cycle
            _accrue(terms[a:b], scales[a:b], pool, i, slots, cycle, before, worth[cycle], totals)
        _accrue(terms[b:], scales[b:], pool, i, slots, cycle + 1, after, worth[cycle], totals)
        for state in range(len(rests)):
            trace[cycle, state] = 0.0
            for slot in range(slots[state], slots[state + 1]):
                trace[cycle, state] += after[slot, 0]
    return end_cycle
