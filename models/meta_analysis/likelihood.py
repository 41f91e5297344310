"""The arms' likelihood in NumPy, for the approximation and the deviance."""

from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace

import numpy as np
from scipy import special

from models.meta_analysis import links
from schemas.meta_analysis.outcomes import Outcomes
from schemas.results import Floats, Ints


def _softplus(eta: Floats) -> Floats:
    # Several times faster than `np.logaddexp`, which has no vector instructions.
    return np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta)))


_BORROWED = ("clip", "exp", "expm1", "log", "log1p", "maximum", "minimum", "where")
NUMPY = SimpleNamespace(
    softplus=_softplus, erfc=special.erfc, **{name: getattr(np, name) for name in _BORROWED}
)


@dataclass(frozen=True)
class Cells:
    """Counts that each have one probability or rate. An arm's cells lie side by side."""

    arm: Ints
    count: Floats


@dataclass(frozen=True)
class Thresholds:
    """The cutpoints that each arm of an ordered outcome reports, in order.

    There is a cell below each threshold, and one above an arm's last.
    """

    arm: Ints
    cutpoint: Ints
    cell_below: Ints
    first: Ints
    last: Ints
    later: Ints
    """The thresholds that are an arm's first, its last, and not its first."""


def cutpoints(gaps: Floats) -> Floats:
    """`[cutpoint, column]`. The first is 0, as the baselines set the level."""
    return np.vstack([np.zeros((1, gaps.shape[1])), np.cumsum(gaps, axis=0)])


@dataclass(frozen=True)
class Likelihood:
    """Predictors are `[arm, column]` in units of `unit`, and gaps `[gap, column or 1]`."""

    outcomes: Outcomes
    family: str
    link: str
    unit: float

    @cached_property
    def counted(self) -> Ints:
        return np.flatnonzero(self.outcomes.counted)

    @cached_property
    def log_time(self) -> Floats:
        return np.log(np.nan_to_num(self.outcomes.time[self.counted], nan=1.0))

    @cached_property
    def measured(self) -> tuple[Ints, Floats, Floats]:
        """The normal arms, their means and their precisions."""
        arms = np.flatnonzero(self.outcomes.measured)
        return arms, self.outcomes.mean[arms] / self.unit, (self.unit / self.outcomes.se[arms]) ** 2

    @cached_property
    def cells(self) -> Cells:
        outcomes, arms = self.outcomes, self.counted
        events = outcomes.events[arms]
        if self.family == "poisson":
            return Cells(arms, events)
        if self.family != "ordered":
            counts = np.column_stack([events, outcomes.n[arms] - events]).ravel()
            return Cells(np.repeat(arms, 2), counts)
        above = np.column_stack([outcomes.n, outcomes.at_least, 0 * outcomes.n])
        arm, place = np.nonzero(~np.isnan(above))
        inside = np.flatnonzero(arm[:-1] == arm[1:])
        return Cells(arm[inside], -np.diff(above[arm, place])[inside])

    @cached_property
    def thresholds(self) -> Thresholds:
        arm, cutpoint = np.nonzero(~np.isnan(self.outcomes.at_least))
        is_first = np.diff(arm, prepend=-1) != 0
        cell_below = np.arange(len(arm)) + np.cumsum(is_first) - 1
        marked = (is_first, np.diff(arm, append=-1) != 0, ~is_first)
        return Thresholds(arm, cutpoint, cell_below, *map(np.flatnonzero, marked))

    def _log_shares(self, eta: Floats, gaps: Floats) -> Floats:
        at, link = self.thresholds, links.BINOMIAL[self.link]
        above, below = link(eta[at.arm] - cutpoints(gaps)[at.cutpoint], NUMPY)
        shares = np.empty((len(self.cells.arm), eta.shape[1]))
        shares[at.cell_below[at.first]] = below[at.first]
        shares[at.cell_below[at.last] + 1] = above[at.last]
        shares[at.cell_below[at.later]] = links.between(above, below, at.later - 1, at.later, NUMPY)
        return shares

    def log_fitted(self, eta: Floats, gaps: Floats) -> Floats:
        """`[cell, column]`: the log of each cell's probability, or of its expected count."""
        if self.family == "ordered":
            return self._log_shares(eta, gaps)
        shifted = eta[self.counted] + self.log_time[:, None]
        if self.family != "binomial":
            return shifted
        return np.stack(links.BINOMIAL[self.link](shifted, NUMPY), axis=1).reshape(-1, eta.shape[1])

    def of_cells(self, log_fitted: Floats) -> Floats:
        """`[arm, column]`: the log likelihood of each arm's cells, up to a constant."""
        cells, total = self.cells, np.zeros((len(self.outcomes.n), log_fitted.shape[1]))
        terms = cells.count[:, None] * log_fitted
        if self.family == "poisson":
            terms -= links.rate(log_fitted, NUMPY)
        if len(terms):
            total[cells.arm[self._first_cells]] = np.add.reduceat(terms, self._first_cells)
        return total

    @cached_property
    def _first_cells(self) -> Ints:
        return np.flatnonzero(np.diff(self.cells.arm, prepend=-1))

    def __call__(self, eta: Floats, gaps: Floats) -> Floats:
        total = self.of_cells(self.log_fitted(eta, gaps))
        arms, mean, precision = self.measured
        total[arms] = -precision[:, None] * (eta[arms] - mean[:, None]) ** 2 / 2
        return total
