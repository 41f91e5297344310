"""The settings over which cost and effect are averaged inside each draw.

These are the integrals of equations 8 and 10 to 12 in Welton et al. (2015). Listed covariate values
are summed exactly. Random effects and continuous covariates are functions of standard normals,
whose rule is shifted at random in each draw, so it is unbiased even for a model with steps.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from models.decision.inputs import Inputs, stream
from schemas.decision.covariates import Continuous, Listed
from schemas.decision.plan import CLOUD_POINTS, LINE_POINTS, Contrast, Input
from schemas.results import Floats

LINE_STEP = 0.55
"""In SDs. For a smooth model the error of this trapezoid rule falls as exp(-2π² / (tau × step))."""
_SCORES = np.linspace(-6.2, 6.2, 4001)
"""Quantiles are interpolated between these, as those of a gamma or a beta are slow."""


class Settings:
    """Stands for the joint variation of the effects that one strategy uses."""

    def __init__(self, effects: Mapping[str, Input], inputs: Inputs) -> None:
        self._inputs = inputs
        self._contrasts = {
            name: origin
            for name in sorted(effects)
            if isinstance(origin := effects[name].origin, Contrast)
        }
        self._taus = {
            name: tau for name in self._contrasts if (tau := inputs[effects[name]].tau) is not None
        }
        self._loadings = _loadings([self._contrasts[name] for name in self._taus])
        mixes = {key: mix for each in self._contrasts.values() for key, mix in each.mixes.items()}
        self._continuous = {
            key: mix.distribution.quantile(ndtr(_SCORES))
            for key, mix in mixes.items()
            if isinstance(mix, Continuous)
        }
        listed = [mix for mix in mixes.values() if isinstance(mix, Listed)]
        self._shares: Floats = np.ones(1)
        for mix in listed:
            self._shares = np.outer(self._shares, mix.weights).ravel()
        places = np.indices([len(mix.rows) for mix in listed]).reshape(-1, len(self._shares))
        rows = dict(zip((mix.key for mix in listed), places, strict=True))
        self._listed = {
            slope: slope.mix.values(slope.regressor)[rows[slope.mix.key], None, None]
            for each in self._contrasts.values()
            for slope in each.slopes
            if isinstance(slope.mix, Listed)
        }
        axes = self._loadings.shape[1] + len(self._continuous)
        self._shifts = stream(inputs.seed, "settings").random((axes, inputs.size))
        self.points = len(self._shares) * (1, LINE_POINTS, CLOUD_POINTS)[min(axes, 2)]

    def of(self, draws: slice) -> tuple[dict[str, Floats], Floats]:
        """Each effect's departure from its mean, and the weights: `[point, draw]`."""
        normal, weights = _normal_rule(self._shifts[:, None, draws])
        weights = self._shares[:, None, None] * weights
        rank = self._loadings.shape[1]
        in_taus = dict(zip(self._taus, np.tensordot(self._loadings, normal[:rank], 1), strict=True))
        continuous = {
            key: np.interp(z, _SCORES, values)
            for (key, values), z in zip(self._continuous.items(), normal[rank:], strict=True)
        }
        departures = {}
        for name, contrast in self._contrasts.items():
            total = self._taus[name][draws] * in_taus[name] if name in in_taus else np.zeros(())
            for slope in contrast.slopes:
                if slope.mix is not None:
                    value = self._listed.get(slope, continuous.get(slope.mix.key))
                    assert value is not None
                    beta = self._inputs.slope(contrast, slope).draws[draws]
                    total = total + beta * (value - slope.mean)
            departures[name] = np.broadcast_to(total, weights.shape).reshape(self.points, -1)
        return departures, weights.reshape(self.points, -1)


def _loadings(contrasts: list[Contrast]) -> Floats:
    """`[contrast, axis]`: departures in taus, from as few independent normals as can be."""
    if not contrasts:
        return np.zeros((0, 0))
    arms = sorted({(c.source, t) for c in contrasts for t in (c.treatment, c.versus)})
    loadings = np.zeros((len(contrasts), len(arms)))
    for row, each in enumerate(contrasts):
        loadings[row, arms.index((each.source, each.treatment))] += np.sqrt(0.5)
        loadings[row, arms.index((each.source, each.versus))] -= np.sqrt(0.5)
    axes, sizes, _ = np.linalg.svd(loadings, full_matrices=False)
    return (axes * sizes)[:, sizes > 1e-9]


def _normal_rule(shifts: Floats) -> tuple[Floats, Floats]:
    """Points `[axis, point, draw]` and their weights, from uniform `shifts[axis, 1, draw]`."""
    if len(shifts) == 0:
        return shifts, np.ones(shifts.shape[1:])
    if len(shifts) == 1:
        normal = LINE_STEP * (np.arange(LINE_POINTS)[:, None] - LINE_POINTS / 2 + shifts)
        weights = np.exp(-0.5 * normal[0] ** 2)
        return normal, weights / weights.sum(axis=0)
    digits = (_net(len(shifts))[:, :, None] * 2**30).astype(int) ^ (shifts * 2**30).astype(int)
    half = ndtri((digits + 0.5) / 2**30)
    normal = np.concatenate([half, -half], axis=1)
    return normal, np.full(normal.shape[1:], 1 / CLOUD_POINTS)


@cache
def _net(axes: int) -> Floats:
    from scipy.stats import qmc  # Slow to import, and seldom needed.

    return np.asarray(qmc.Sobol(axes, rng=0, bits=30).random(CLOUD_POINTS // 2).T)
