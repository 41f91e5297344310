"""The multiplicative model's likelihood, with each respondent's effect integrated out.

With a = alpha - E[alpha] and m = exp(a), a respondent's log integrand is

    -a² / (2 tau²) - n kappa a - Q(a) / 2,    Q(a) = exp(-2 kappa a) (C - 2 B m + A m²),

where A, B and C are sums over their n valuations. The trapezoid rule converges exponentially on
it, once coarse grids have closed in on where it is not negligible. That needs no mode, and
works alike for a peak and a long shoulder. The only peak sharp enough to slip between the nodes is
at the least-squares value m = B / A, so that point is always looked at too.

Respondents are taken `LANES` at a time, in rows of one flat array at constant offsets: the compiler
can then see that no rows overlap, and uses vector instructions.
"""

import math

import numba
import numpy as np

from models.valuation.likelihood import Likelihood, blank, compiled, span
from schemas.results import Floats, Ints

LANES = 64
(N, A, B, C) = range(0, 4 * LANES, LANES)
"""Rows that go into `integrate`."""
(LOG_INTEGRAL, E_M, E_A, E_AA, E_Q, E_AQ, E_VM, E_VMM) = range(4 * LANES, 12 * LANES, LANES)
"""Rows that come out. E is the respondent's posterior mean, and v = exp(-2 kappa a)."""
(_TOTAL, _LOW, _HIGH, _STEP, _PEAK, _FIRST, _LAST) = range(12 * LANES, 19 * LANES, LANES)
(_M, _M_RATIO, _V, _V_RATIO) = range(19 * LANES, 23 * LANES, LANES)
(_BEST, _BEST_HEIGHT, _SHARPNESS, _SCOUTED) = range(23 * LANES, 27 * LANES, LANES)

_SCOUTS, _ENOUGH_INSIDE, _MAX_ZOOMS = 20, 8, 12
_FEWEST_NODES, _MOST_NODES, _WIDEST_STEP = 18, 4000, 0.14
_NEGLIGIBLE = 15.0
"""A fall in the log integrand."""
_FARTHEST, _LARGEST_KAPPA, _LARGEST_TAU = 50.0, 5.0, 10.0
"""Within these no exponential overflows."""
WORK_SIZE = _SCOUTED + _SCOUTS * LANES

_SERIES = tuple(1 / math.factorial(power) for power in range(9, -1, -1))
_inlined = numba.njit(inline="always", error_model="numpy", fastmath={"contract"})


@compiled
def _exp(x: float) -> float:
    """To 11 digits. Unlike a call to the C library's, it leaves a loop free to be vectorised."""
    x = x if x > -700.0 else -700.0
    x = x if x < 700.0 else 700.0
    doublings = np.floor(x * (1 / math.log(2)) + 0.5)
    rest = x - doublings * math.log(2)
    total = 0.0
    for coefficient in _SERIES:
        total = total * rest + coefficient
    return total * np.int64((np.int64(doublings) + 1023) << 52).view(np.float64)


@compiled
def _lay_grid(work: Floats, nodes: int, kappa: float) -> None:
    """Nodes lie strictly between the ends, and their exponentials follow by multiplication."""
    for at in range(LANES):
        step = (work[_HIGH + at] - work[_LOW + at]) / (nodes + 1)
        work[_STEP + at] = step
        work[_M + at] = _exp(work[_LOW + at])
        work[_M_RATIO + at] = _exp(step)
        work[_V + at] = _exp(-2 * kappa * work[_LOW + at])
        work[_V_RATIO + at] = _exp(-2 * kappa * step)


@_inlined
def _next_node(
    work: Floats, at: int, node: int, precision: float, kappa: float
) -> tuple[float, float, float, float, float]:
    """The log integrand, a, m, v and Q."""
    a = work[_LOW + at] + (node + 1) * work[_STEP + at]
    m = work[_M + at] = work[_M + at] * work[_M_RATIO + at]
    v = work[_V + at] = work[_V + at] * work[_V_RATIO + at]
    q = v * (work[C + at] + m * (work[A + at] * m - 2 * work[B + at]))
    return -a * (0.5 * precision * a + work[N + at] * kappa) - 0.5 * q, a, m, v, q


@compiled
def _zoom(work: Floats, precision: float, kappa: float) -> bool:
    """Narrows each range to its nodes that matter; true if all were already well resolved."""
    _lay_grid(work, _SCOUTS, kappa)
    heights = work[_SCOUTED:].reshape(_SCOUTS, LANES)
    for at in range(LANES):
        work[_PEAK + at] = work[_BEST_HEIGHT + at]
        work[_FIRST + at], work[_LAST + at] = _SCOUTS, -1.0
    for node in range(_SCOUTS):
        for at in range(LANES):
            height = _next_node(work, at, node, precision, kappa)[0]
            heights[node, at] = height
            work[_PEAK + at] = height if height > work[_PEAK + at] else work[_PEAK + at]
    for node in range(_SCOUTS):
        place = float(node)
        for at in range(LANES):
            inside = heights[node, at] > work[_PEAK + at] - _NEGLIGIBLE
            first, last = work[_FIRST + at], work[_LAST + at]
            work[_FIRST + at] = place if inside & (place < first) else first
            work[_LAST + at] = place if inside else last
    unresolved = 0
    for at in range(LANES):
        first, last = work[_FIRST + at], work[_LAST + at]
        before_best = np.floor((work[_BEST + at] - work[_LOW + at]) / work[_STEP + at])
        counts = work[_BEST_HEIGHT + at] > work[_PEAK + at] - _NEGLIGIBLE
        first = before_best - 1 if counts & (before_best < first) else first
        last = before_best if counts & (before_best > last + 1) else last
        work[_HIGH + at] = work[_LOW + at] + (last + 2) * work[_STEP + at]
        work[_LOW + at] += first * work[_STEP + at]
        unresolved += last - first + 1 < _ENOUGH_INSIDE
    return unresolved == 0


@compiled
def _first_range(work: Floats, tau: float, kappa: float) -> None:
    for at in range(LANES):
        usable = (work[A + at] > 0) & (work[B + at] > 0)
        work[_BEST + at] = np.log(work[B + at] / work[A + at]) if usable else 0.0
    for at in range(LANES):
        a, centre = work[_BEST + at], -work[N + at] * kappa * tau**2
        m, v = _exp(a), _exp(-2 * kappa * a)
        q = v * (work[C + at] + m * (work[A + at] * m - 2 * work[B + at]))
        work[_BEST_HEIGHT + at] = (a * (centre - 0.5 * a)) / tau**2 - 0.5 * q
        work[_SHARPNESS + at] = np.sqrt(v * work[A + at]) * m
        at_zero = -0.5 * (work[C + at] - 2 * work[B + at] + work[A + at])
        known = at_zero if at_zero > work[_BEST_HEIGHT + at] else work[_BEST_HEIGHT + at]
        # As Q is never negative, all beyond this reach is negligible beside the known height.
        reach = np.sqrt(centre**2 + 2 * tau**2 * (_NEGLIGIBLE - known))
        work[_LOW + at] = max(centre - reach, -_FARTHEST)
        work[_HIGH + at] = min(centre + reach, _FARTHEST)


@compiled
def _nodes_needed(work: Floats, kappa: float) -> int:
    least_density = max(1.0, 1 - kappa, kappa) / _WIDEST_STEP
    wanted = float(_FEWEST_NODES)
    for at in range(LANES):
        counts = work[_BEST_HEIGHT + at] > work[_PEAK + at] - _NEGLIGIBLE
        density = max(least_density, 1.2 * work[_SHARPNESS + at] if counts else 0.0)
        needed = (work[_HIGH + at] - work[_LOW + at]) * density
        wanted = needed if needed > wanted else wanted
    return int(min(wanted, _MOST_NODES + 1))


@compiled
def integrate(work: Floats, tau: float, kappa: float) -> bool:
    """False if the integrals cannot be vouched for, which takes absurd parameters."""
    if not (abs(kappa) < _LARGEST_KAPPA and 0 < tau < _LARGEST_TAU):
        return False
    precision = 1 / tau**2
    _first_range(work, tau, kappa)
    for _ in range(_MAX_ZOOMS):
        if _zoom(work, precision, kappa):
            break
    nodes = _nodes_needed(work, kappa)
    if nodes > _MOST_NODES:
        return False
    _lay_grid(work, nodes, kappa)
    for at in range(E_M, _TOTAL + LANES):
        work[at] = 0.0
    for node in range(nodes):
        for at in range(LANES):
            height, a, m, v, q = _next_node(work, at, node, precision, kappa)
            weight = _exp(height - work[_PEAK + at])
            work[_TOTAL + at] += weight
            work[E_M + at] += weight * m
            work[E_A + at] += weight * a
            work[E_AA + at] += weight * a * a
            work[E_Q + at] += weight * q
            work[E_AQ + at] += weight * a * q
            work[E_VM + at] += weight * m * v
            work[E_VMM + at] += weight * m * v * m
    for at in range(LANES):
        share = 1 / work[_TOTAL + at]
        for row in range(E_M, _TOTAL, LANES):
            work[row + at] *= share
    for at in range(LANES):
        area = work[_TOTAL + at] * work[_STEP + at] / (tau * math.sqrt(2 * math.pi))
        work[LOG_INTEGRAL + at] = work[_PEAK + at] + np.log(area)
    return True


@compiled
def multiplicative(
    disutility: Floats, expected: Floats, spreads: Floats, starts: Ints, cell: Ints, loss: Floats
) -> Likelihood:
    """loss ~ Normal(exp(alpha) disutility, (sigma exp(kappa (alpha - expected)))²)."""
    sigma, tau, kappa = spreads[0], spreads[1], spreads[2]
    by_disutility, by_expected, by_spreads, effects = blank(disutility, expected)
    work, scales = np.zeros(WORK_SIZE), np.empty(LANES)
    precision, log = 1 / sigma**2, -len(loss) * np.log(sigma)
    for first in range(0, len(expected), LANES):
        count = min(LANES, len(expected) - first)
        for at in range(count):
            a = b = c = 0.0
            for row in span(starts, first + at):
                own = disutility[np.uint64(cell[row])]
                a += own * own
                b += own * loss[row]
                c += loss[row] * loss[row]
            scale = scales[at] = np.exp(expected[first + at])
            work[N + at] = starts[first + at + 1] - starts[first + at]
            work[A + at] = a * precision * scale**2
            work[B + at] = b * precision * scale
            work[C + at] = c * precision
        for at in range(count, LANES):  # Spare lanes repeat the first, so need no more nodes.
            for row in (N, A, B, C):
                work[row + at] = work[row]
        if not integrate(work, tau, kappa):  # The samplers count this as a divergence.
            return Likelihood(np.nan, by_disutility, np.zeros_like(expected), by_spreads, effects)
        for at in range(count):
            n, vm, vmm = work[N + at], work[E_VM + at], work[E_VMM + at]
            log += work[LOG_INTEGRAL + at]
            by_expected[first + at] = work[B + at] * vm - work[A + at] * vmm
            by_spreads[0] += (work[E_Q + at] - n) / sigma
            by_spreads[1] += (work[E_AA + at] / tau**2 - 1) / tau
            by_spreads[2] += work[E_AQ + at] - n * work[E_A + at]
            effects[0, first + at] = scales[at] * work[E_M + at]
            effects[1, first + at] = work[E_A + at]
            pull, push = vm * scales[at] * precision, vmm * scales[at] ** 2 * precision
            for row in span(starts, first + at):
                own = np.uint64(cell[row])
                by_disutility[own] += pull * loss[row] - push * disutility[own]
    return Likelihood(log, by_disutility, by_expected, by_spreads, effects)
