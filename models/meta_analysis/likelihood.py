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
    low: Ints
    high: Ints
    """The cutpoints round an ordered cell, as places in `cutpoint_table`."""


def cutpoint_table(gaps: Floats) -> Floats:
    """`[place, column]`. The first real cutpoint is 0, as the baselines set the level."""
    edge = np.full((1, gaps.shape[1]), links.OUTERMOST)
    return np.vstack([-edge, 0 * edge, np.cumsum(gaps, axis=0), edge])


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
        outcomes, arms, none = self.outcomes, self.counted, np.empty(0, np.int64)
        events = outcomes.events[arms]
        if self.family == "poisson":
            return Cells(arms, events, none, none)
        if self.family != "ordered":
            counts = np.column_stack([events, outcomes.n[arms] - events]).ravel()
            return Cells(np.repeat(arms, 2), counts, none, none)
        above = np.column_stack([outcomes.n, outcomes.at_least, 0 * outcomes.n])
        arm, place = np.nonzero(~np.isnan(above))
        inside = np.flatnonzero(arm[:-1] == arm[1:])
        counts = -np.diff(above[arm, place])[inside]
        return Cells(arm[inside], counts, place[inside], place[inside + 1])

    def log_fitted(self, eta: Floats, gaps: Floats) -> Floats:
        """`[cell, column]`: the log of each cell's probability, or of its expected count."""
        cells = self.cells
        if self.family == "ordered":
            cuts, link = cutpoint_table(gaps), links.BINOMIAL[self.link]
            return links.between(
                link, eta[cells.arm] - cuts[cells.low], eta[cells.arm] - cuts[cells.high], NUMPY
            )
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
