"""Predictive intervals: where a new study's true effect would lie."""

import numpy as np
from scipy.special import ndtri

from schemas.results import Floats

_REPEATS_UP_TO = 16_000


def predictive_intervals(effects: Floats, tau: Floats, rng: np.random.Generator) -> Floats:
    """`[effect, bound]` of the central 95% of Normal(effect, tau²) over the draws.

    Each draw is used with several stratified deviations, so that simulating the new study adds
    little to the posterior's own Monte Carlo error.
    """
    repeats = max(1, _REPEATS_UP_TO // len(tau))
    count = repeats * len(tau)
    strata = np.arange(count).reshape(repeats, -1)
    deviations = tau * ndtri((rng.permuted(strata, axis=1) + 0.5) / count)
    tail = round(0.025 * (count - 1))
    return np.array(
        [np.sort((effect + deviations).ravel())[[tail, -1 - tail]] for effect in effects]
    )
