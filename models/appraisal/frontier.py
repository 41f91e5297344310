"""The cost-effectiveness frontier, from each strategy's expected cost and effect."""

import itertools
from collections.abc import Sequence

import numpy as np

from schemas.results import Floats, Row

ROUNDING = 1e-12
"""Numbers this close, relative to their size, differ only by the order of arithmetic."""


def frontier(strategies: Sequence[str], cost: Floats, effect: Floats) -> list[Row]:
    """The `strategies` table, cheapest first. Arrays are `[strategy]` or `[strategy, draw]`.

    An ICER is against the previous strategy on the frontier, `versus`. Strategies that tie in both
    cost and effect share a status and an ICER.
    """
    mean_cost, tied_cost, cost_noise = _means(cost)
    mean_effect, tied_effect, effect_noise = _means(effect)
    points = list(zip(tied_cost, tied_effect, strict=True))

    undominated: list[tuple[float, float]] = []
    for point in sorted(set(points), key=lambda point: (point[0], -point[1])):
        if not undominated or point[1] > undominated[-1][1]:
            undominated.append(point)

    hull: list[tuple[float, float]] = []
    for point in undominated:
        while len(hull) > 1:
            icer = _icer(point, hull[-2])
            excess = hull[-1][0] - hull[-2][0] - icer * (hull[-1][1] - hull[-2][1])
            if excess <= cost_noise + icer * effect_noise:
                break
            hull.pop()
        hull.append(point)

    rows = []
    for place in sorted(range(len(points)), key=lambda s: (*points[s], strategies[s])):
        point = points[place]
        beaten = "extendedly_dominated" if point in undominated else "dominated"
        row: Row = {
            "strategy": strategies[place],
            "cost": mean_cost[place],
            "effect": mean_effect[place],
            "icer": None,
            "status": "frontier" if point in hull else beaten,
            "versus": None,
            "incremental_cost": None,
            "incremental_effect": None,
        }
        if point in hull[1:]:
            before = hull[hull.index(point) - 1]
            row |= {
                "icer": _icer(point, before),
                "versus": min(s for s, at in zip(strategies, points, strict=True) if at == before),
                "incremental_cost": point[0] - before[0],
                "incremental_effect": point[1] - before[1],
            }
        rows.append(row)
    return rows


def _icer(point: tuple[float, float], versus: tuple[float, float]) -> float:
    return (point[0] - versus[0]) / (point[1] - versus[1])


def _means(draws: Floats) -> tuple[list[float], list[float], float]:
    """The means; the same with near ties made exact; and how near that is."""
    draws = np.asarray(draws, float).reshape(len(draws), -1)
    # Averaging departures from the first draw leaves a constant exactly as it was.
    means = draws[:, 0] + (draws - draws[:, :1]).mean(axis=1)
    noise = ROUNDING * float(np.abs(draws).mean(axis=1).max())
    tied = means.copy()
    order = np.argsort(means)
    for lower, upper in itertools.pairwise(order):
        if tied[upper] - tied[lower] <= noise:
            tied[upper] = tied[lower]
    return means.tolist(), tied.tolist(), noise
