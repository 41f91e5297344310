"""The fast sampler's transition, for densities that are close to a standard normal.

Split HMC (Shahbaba et al. 2014) moves exactly under a normal and is kicked only by what the
density adds to it, so a step or two cross the whole posterior. Coordinates that a vague prior
decides are cut off by walls a hundred times narrower than they are wide. No step size suits those,
so HMC leaves them alone and they are slice sampled (Neal 2003).
"""

from typing import NamedTuple

import numba
import numpy as np

from models.inference.pointers import evaluate
from schemas.results import Floats, Ints

TOLERANCE = 2.5
"""A trajectory whose energy changes by more than this is tried again in smaller steps."""
REFINEMENT, LEVELS = 3, 5
SLICE_WIDTH = 5.0

compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


class Geometry(NamedTuple):
    """The normal that HMC moves under. A scale of 0 marks a coordinate in `walled`."""

    centre: Floats
    scale: Floats
    walled: Ints
    steps: int


class Tally(NamedTuple):
    acceptance: float
    """Summed over the transitions, for the first step size that each tried."""
    divergences: int
    evaluations: int


@compiled
def _split(state: Floats, size: int) -> tuple[Floats, Floats, Floats]:
    """A state is z, its gradient, the kept quantities and the log density, in one array."""
    return state[:size], state[size : 2 * size], state[2 * size : -1]


@compiled
def _refresh(address: int, layout: Ints, state: Floats) -> None:
    z, gradient, kept = _split(state, layout[0])
    state[-1] = evaluate(address, layout, z, gradient, kept)


@compiled
def _copy(source: Floats, target: Floats) -> None:
    for at in range(len(source)):  # Several times faster than numba's slice assignment.
        target[at] = source[at]


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _travel(
    address: int,
    layout: Ints,
    geometry: Geometry,
    state: Floats,
    momentum: Floats,
    angle: float,
    steps: int,
) -> float:
    """Moves `state` and `momentum` through `angle`; returns the log of the density ratio."""
    z, gradient, _ = _split(state, layout[0])
    centre, scale = geometry.centre, geometry.scale
    step = angle / steps
    cos, sin = np.cos(step), np.sin(step)
    gain = -state[-1]
    for at in range(len(z)):
        gain += momentum[at] ** 2 / 2
    for _ in range(steps):
        for at in range(len(z)):
            if scale[at] > 0:
                u = (z[at] - centre[at]) / scale[at]
                kicked = momentum[at] + step / 2 * (gradient[at] * scale[at] + u)
                z[at] = centre[at] + scale[at] * (cos * u + sin * kicked)
                momentum[at] = cos * kicked - sin * u
        _refresh(address, layout, state)
        if not np.isfinite(state[-1]):
            return -np.inf
        for at in range(len(z)):
            if scale[at] > 0:
                u = (z[at] - centre[at]) / scale[at]
                momentum[at] += step / 2 * (gradient[at] * scale[at] + u)
    for at in range(len(z)):
        gain -= momentum[at] ** 2 / 2
    return gain + state[-1]


@compiled
def _hmc(
    address: int,
    layout: Ints,
    geometry: Geometry,
    state: Floats,
    scratch: Floats,
    rng: np.random.Generator,
) -> Tally:
    """One transition at the coarsest step size that conserves energy.

    The move is reversible only if the way back would choose the same step size, so the coarser
    ones must fail from the far end too.
    """
    size = layout[0]
    proposal, ghost = scratch[0], scratch[1]
    drawn, momentum, ghost_momentum = scratch[2, :size], scratch[3, :size], scratch[4, :size]
    for at in range(size):
        drawn[at] = rng.standard_normal()
    angle = np.pi / 2 * rng.uniform(0.85, 1.25)
    threshold = np.log(rng.random())
    acceptance, evaluations = 0.0, 0
    for level in range(LEVELS):
        steps = geometry.steps * REFINEMENT**level
        _copy(state, proposal)
        _copy(drawn, momentum)
        gain = _travel(address, layout, geometry, proposal, momentum, angle, steps)
        evaluations += steps
        if not abs(gain) < TOLERANCE:
            continue
        if level == 0:
            acceptance = np.exp(min(gain, 0.0))
        accepted = threshold < gain
        for coarser in range(level if accepted else 0):
            steps = geometry.steps * REFINEMENT**coarser
            _copy(proposal, ghost)
            _copy(momentum, ghost_momentum)
            back = _travel(address, layout, geometry, ghost, ghost_momentum, -angle, steps)
            evaluations += steps
            if abs(back) < TOLERANCE:
                accepted = False
                break
        if accepted:
            _copy(proposal, state)
        return Tally(acceptance, 0, evaluations)
    return Tally(0.0, 1, evaluations)


@compiled
def _slice(
    address: int, layout: Ints, state: Floats, proposal: Floats, at: int, rng: np.random.Generator
) -> int:
    """Updates one coordinate by shrinking a randomly placed bracket; returns the evaluations."""
    level = state[-1] - rng.standard_exponential()
    low = state[at] - SLICE_WIDTH * rng.random()
    high = low + SLICE_WIDTH
    _copy(state, proposal)
    for evaluations in range(1, 50):
        proposal[at] = rng.uniform(low, high)
        _refresh(address, layout, proposal)
        if proposal[-1] > level:
            _copy(proposal, state)
            return evaluations
        if proposal[at] < state[at]:
            low = proposal[at]
        else:
            high = proposal[at]
    return 50


@compiled
def advance(
    address: int,
    layout: Ints,
    geometry: Geometry,
    state: Floats,
    thin: int,
    first: int,
    record: Floats,
    rng: np.random.Generator,
) -> Tally:
    """Fills each row of `record` with the state from entry `first` on, `thin` transitions apart."""
    scratch = np.empty((5, len(state)))
    acceptance, divergences, evaluations = 0.0, 0, 0
    for row in record:
        for _ in range(thin):
            for at in geometry.walled:
                evaluations += _slice(address, layout, state, scratch[0], at, rng)
            tally = _hmc(address, layout, geometry, state, scratch, rng)
            acceptance += tally.acceptance
            divergences += tally.divergences
            evaluations += tally.evaluations
        _copy(state[first : first + len(row)], row)
    return Tally(acceptance, divergences, evaluations)
