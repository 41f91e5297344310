"""The settings over which cost and effect are averaged inside each draw.

These are the integrals of equations 8 and 10 to 12 in Welton et al. (2015). Listed covariate values
are summed exactly. Random effects and continuous covariates are functions of standard normals.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr

from models.decision.inputs import Inputs
from models.decision.rules import SCORES, rules_for
from schemas.decision.covariates import MAX_COMBINATIONS, Continuous, Listed
from schemas.decision.plan import CLOUD_POINTS, Contrast, Input
from schemas.decision.streams import stream
from schemas.results import Floats

MOST_POINTS = MAX_COMBINATIONS * CLOUD_POINTS
"""A rule is refined no further than this, with all listed values."""


class Settings:
    """Stands for the joint variation of the effects that one strategy uses."""

    def __init__(
        self, effects: Mapping[str, Input], inputs: Inputs, level: int, placing: str
    ) -> None:
        """`level` is how fine a rule to use, and `placing` names its random numbers."""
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
            key: mix.distribution.quantile(ndtr(SCORES))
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
        self._axes = self._loadings.shape[1] + len(self._continuous)
        cheapest, *finer = rules_for(self._axes)[: level + 1]
        affordable = [rule for rule in finer if len(self._shares) * rule.points <= MOST_POINTS]
        self._rule = [cheapest, *affordable][-1]
        self._rng = stream(inputs.seed, placing)
        self.is_random = self._axes > 0
        self.points = len(self._shares) * self._rule.points

    def of(self, draws: slice) -> tuple[dict[str, Floats], Floats]:
        """Each effect's departure from its mean, and the weights: `[point, draw]`.

        Call it for each block of draws in turn.
        """
        normal, weights = self._rule.place(self._axes, draws.stop - draws.start, self._rng)
        weights = self._shares[:, None, None] * weights
        rank = self._loadings.shape[1]
        in_taus = dict(zip(self._taus, np.tensordot(self._loadings, normal[:rank], 1), strict=True))
        continuous = {
            key: np.interp(z, SCORES, values)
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
