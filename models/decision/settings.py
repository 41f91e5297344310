"""The settings over which the `distribution` summary averages inside each draw.

This is the integral of equation 8 in Welton et al. (2015). Each rule is shifted at random in each
draw, so it is unbiased even for a model with steps and kinks.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtri

from schemas.decision.plan import CLOUD_POINTS, LINE_POINTS, Contrast
from schemas.results import Floats

LINE_STEP = 0.55
"""In SDs. For a smooth model the error of this trapezoid rule falls as exp(-2π² / (tau × step))."""


class Settings:
    """Stands for the joint heterogeneity of the effects that one strategy uses."""

    def __init__(self, contrasts: Mapping[str, Contrast], shifts: Floats) -> None:
        """`shifts[axis, draw]` are uniform, with at least an axis for each contrast."""
        self._names = sorted(contrasts)
        arms = sorted({(c.source, t) for c in contrasts.values() for t in (c.treatment, c.versus)})
        loadings = np.zeros((len(self._names), len(arms)))
        for row, each in enumerate(map(contrasts.__getitem__, self._names)):
            loadings[row, arms.index((each.source, each.treatment))] += np.sqrt(0.5)
            loadings[row, arms.index((each.source, each.versus))] -= np.sqrt(0.5)
        axes, sizes, _ = np.linalg.svd(loadings, full_matrices=False)
        rank = max(int((sizes > 1e-9).sum()), 1)
        self._loadings = (axes * sizes)[:, :rank]
        self._shifts = shifts[:rank]
        self.points = LINE_POINTS if rank == 1 else CLOUD_POINTS
        if rank > 1:
            from scipy.stats import qmc  # Slow to import, and seldom needed.

            self._net = qmc.Sobol(rank, rng=0, bits=30).random(CLOUD_POINTS // 2).T

    def of(self, draws: slice) -> tuple[dict[str, Floats], Floats]:
        """Each effect's departure from its mean, in taus, and the weights: `[point, draw]`."""
        shifts = self._shifts[:, None, draws]
        if len(shifts) == 1:
            normal = LINE_STEP * (np.arange(LINE_POINTS)[:, None] - LINE_POINTS / 2 + shifts)
            weights = np.exp(-0.5 * normal[0] ** 2)
        else:
            digits = (self._net[:, :, None] * 2**30).astype(int) ^ (shifts * 2**30).astype(int)
            half = ndtri((digits + 0.5) / 2**30)
            normal = np.concatenate([half, -half], axis=1)
            weights = np.ones(normal.shape[1:])
        departures = np.tensordot(self._loadings, normal, 1)
        return dict(zip(self._names, departures, strict=True)), weights / weights.sum(axis=0)
