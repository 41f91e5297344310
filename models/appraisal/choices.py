"""Which strategy is best in each draw at every threshold, and what choosing it gains.

Net benefit is a line in the threshold, so a strategy is best over one run of thresholds. Sums over
such runs are differences and a cumulative sum, whose cost hardly depends on how many there are.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.appraisal.frontier import ROUNDING
from schemas.results import Bools, Floats, Ints

FEW_THRESHOLDS = 4
"""So few are quickest compared one by one."""


@dataclass(frozen=True)
class Runs:
    """`strategy` is best in `draw` at thresholds `first` to `last - 1`; ties split `share`."""

    draw: Ints
    strategy: Ints
    first: Ints
    last: Ints
    share: Floats
    thresholds: int

    def total(self, values: Floats | float, key: Ints | int = 0, keys: int = 1) -> Floats:
        """`[key, threshold]`: the sum of `values`, one a run, over the runs that hold there."""
        width = self.thresholds + 1
        weights = self.share * values
        steps = np.bincount(key * width + self.first, weights, keys * width)
        steps -= np.bincount(key * width + self.last, weights, keys * width)
        return steps.reshape(keys, width)[:, :-1].cumsum(axis=1, dtype=float)

    def only(self, kept: Bools) -> "Runs":
        parts = (self.draw, self.strategy, self.first, self.last)
        draw, strategy, first, last = (part[kept] for part in parts)
        return Runs(draw, strategy, first, last, self.share[kept], self.thresholds)

    def departures(self, optimal: Ints) -> tuple["Runs", Ints]:
        """The parts of runs that depart from `optimal[threshold]`, and what each departs from."""
        starts = np.flatnonzero(np.diff(optimal, prepend=-1))
        parts = []
        for start, stop in zip(starts, [*starts[1:], len(optimal)], strict=True):
            departs = self.strategy != optimal[start]
            kept = np.flatnonzero(departs & (self.first < stop) & (self.last > start))
            first, last = np.maximum(self.first[kept], start), np.minimum(self.last[kept], stop)
            parts.append((kept, first, last))
        kept, first, last = (np.concatenate(part) for part in zip(*parts, strict=True))
        runs = Runs(
            self.draw[kept], self.strategy[kept], first, last, self.share[kept], self.thresholds
        )
        return runs, optimal[first]


def best_runs(cost: Floats, effect: Floats, thresholds: Floats) -> Runs:
    """`cost` and `effect` are `[strategy, draw]`; `thresholds` rise, and none is negative."""
    lowest, highest = _spans(cost, effect)
    reached = (lowest <= highest) & (lowest <= thresholds[-1]) & (highest >= thresholds[0])
    flat = np.flatnonzero(reached)
    strategy = flat // cost.shape[1]
    draw = flat - strategy * cost.shape[1]
    first = _count_below(thresholds, lowest.take(flat), "left")
    last = _count_below(thresholds, highest.take(flat), "right")
    tied = np.bincount(draw, last - first, cost.shape[1]) > len(thresholds)
    if not tied.any():
        return Runs(draw, strategy, first, last, np.ones(len(draw)), len(thresholds))

    ends = np.zeros((2, *cost.shape), np.int64)
    ends[:, strategy, draw] = first, last
    alone = ~tied[draw]
    parts = [(draw[alone], strategy[alone], first[alone], last[alone], np.ones(alone.sum()))]
    parts += _shared(ends[0][:, tied], ends[1][:, tied], np.flatnonzero(tied))
    draw, strategy, first, last, share = (np.concatenate(part) for part in zip(*parts, strict=True))
    return Runs(draw, strategy, first, last, share, len(thresholds))


def _count_below(thresholds: Floats, values: Floats, side: Literal["left", "right"]) -> Ints:
    """`searchsorted`, which is slow, for only those values that even spacing would misplace."""
    if len(thresholds) <= FEW_THRESHOLDS:
        passed = values > thresholds[:, None] if side == "left" else values >= thresholds[:, None]
        return np.asarray(passed.sum(axis=0))
    step = (thresholds[-1] - thresholds[0]) / max(len(thresholds) - 1, 1) or 1.0
    near = np.clip(values, thresholds[0] - step, thresholds[-1] + step)
    offset = (near - thresholds[0]) / step
    guess = np.ceil(offset) if side == "left" else np.floor(offset) + 1
    counts = np.clip(guess, 0, len(thresholds)).astype(np.int64)
    # No comparison with NaN holds, so nothing is misplaced beyond the ends.
    below, above = np.append(np.nan, thresholds)[counts], np.append(thresholds, np.nan)[counts]
    if side == "left":
        wrong = np.flatnonzero((below >= values) | (above < values))
    else:
        wrong = np.flatnonzero((below > values) | (above <= values))
    counts[wrong] = np.searchsorted(thresholds, values[wrong], side)
    return counts


def _spans(cost: Floats, effect: Floats) -> tuple[Floats, Floats]:
    """The least and greatest threshold at which no other strategy is better beyond rounding."""
    lowest, highest = np.zeros(cost.shape), np.full(cost.shape, np.inf)
    generous_cost = cost - ROUNDING * np.abs(cost).max(axis=0)
    generous_effect = effect + ROUNDING * np.abs(effect).max(axis=0)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for rival in range(len(cost)):
            for others in (slice(rival), slice(rival + 1, None)):
                dearer = generous_cost[others] - cost[rival]
                # Adding zero turns -0.0 into 0.0, so that an infinite crossing has the right sign.
                better = generous_effect[others] - effect[rival] + 0.0
                crossing = dearer / better
                # NaN marks the bound that does not apply, and fmax and fmin pass over it.
                gains = better >= 0
                np.fmax(lowest[others], crossing * (gains / gains), out=lowest[others])
                np.fmin(highest[others], crossing * (~gains / ~gains), out=highest[others])
    return lowest, highest


def _shared(
    first: Ints, last: Ints, draws: Ints
) -> Iterator[tuple[Ints, Ints, Ints, Ints, Floats]]:
    """Cut overlapping runs wherever the number of tied strategies can change."""
    cuts = np.sort(np.concatenate([first, last]), axis=0)
    for start, stop in itertools.pairwise(cuts):
        holds = (first <= start) & (start < last) & (start < stop)
        strategy, place = np.nonzero(holds)
        yield draws[place], strategy, start[place], stop[place], 1 / holds.sum(axis=0)[place]
