"""Whether a set of draws meets the user's targets, and what to say if it does not."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.inference.diagnostics import COLUMNS, ESS_BULK, ESS_TAIL, RHAT, summarise
from models.inference.target import Target
from schemas.base import Sampling
from schemas.results import Floats, Ints

DIVERGENT_SHARE = 0.001
"""A fifth of the Monte Carlo error of a 2.5% tail probability at the default ESS."""
_VALUES_AT_ONCE = 200_000


def summarise_target(
    target: Target, stored: Floats, wanted: Ints, between: Callable[[], None]
) -> Floats:
    """Summaries of the `wanted` of `target.names`, in blocks: there may be thousands."""
    at_once = max(1, _VALUES_AT_ONCE // stored[0].size)
    summaries = np.empty((len(wanted), len(COLUMNS)))
    for first in range(0, len(wanted), at_once):
        block = wanted[first : first + at_once]
        draws, places = stored[block[block < target.stored]], block[block >= target.stored]
        if len(places):
            derived = target.derived.compute(
                places - target.stored, stored.reshape(len(stored), -1)
            )
            draws = np.concatenate([draws, derived.reshape(-1, *stored.shape[1:])])
        summaries[first : first + at_once] = summarise(draws)
        between()
    return summaries


def shortfalls(summaries: Floats, sampling: Sampling) -> Floats:
    """For each quantity, roughly how many times its draws it needs; at most 1 if it has enough."""
    with np.errstate(divide="ignore"):
        by_ess = sampling.ess / summaries[:, [ESS_BULK, ESS_TAIL]].min(axis=1)
    by_rhat = (summaries[:, RHAT] - 1) / (sampling.rhat - 1)
    return np.nan_to_num(np.maximum(by_ess, by_rhat), nan=np.inf, posinf=np.inf)


@dataclass(frozen=True)
class Posterior:
    target: Target
    sampling: Sampling
    sampler: str
    stored: Floats
    """`[quantity, chain, draw]`."""
    summaries: Floats
    """`[name, column]`, for all of `target.names`."""
    transitions: int
    divergences: int

    @property
    def draws(self) -> int:
        return self.stored[0].size

    @cached_property
    def shortfalls(self) -> Floats:
        return shortfalls(self.summaries, self.sampling)

    @property
    def diverged(self) -> bool:
        return self.divergences > DIVERGENT_SHARE * self.transitions

    @property
    def converged(self) -> bool:
        enough = self.shortfalls.max() <= 1 and self.draws >= self.sampling.min_draws
        return bool(enough and not self.diverged)

    def complaint(self) -> str:
        """What is wrong with an unconverged posterior."""
        worst = int(self.shortfalls.argmax())
        if self.shortfalls[worst] > 1:
            rhat, bulk, tail = self.summaries[worst, [RHAT, ESS_BULK, ESS_TAIL]]
            return (
                f"After {self.draws:,} draws, {self.target.names[worst]} has R-hat {rhat:.4f} "
                f"(target {self.sampling.rhat}), bulk ESS {bulk:,.0f} and tail ESS {tail:,.0f} "
                f"(target {self.sampling.ess:,})."
            )
        if self.diverged:
            return (
                f"{self.divergences:,} of {self.transitions:,} transitions diverged, so part of "
                "the posterior may be missing."
            )
        return f"There are {self.draws:,} of the {self.sampling.min_draws:,} draws asked for."
