"""What the two models' marginal likelihoods have in common.

Valuations lie respondent by respondent, from `starts[j]`. Each has a `cell`, which is a country and
a state, and a `loss`, which is 1 - value. `expected` is the mean of each respondent's alpha.
"""

from typing import NamedTuple

import numba
import numpy as np

from schemas.results import Floats, Ints

compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})


class Likelihood(NamedTuple):
    log: float
    """Less the constant in 2 pi."""
    by_disutility: Floats
    by_expected: Floats
    by_spreads: Floats
    """The gradient in sigma, tau and kappa."""
    effects: Floats
    """`[2, respondent]`: the posterior mean of exp(alpha), or of alpha in the additive model, and
    that of alpha - `expected`."""


@compiled
def blank(disutility: Floats, expected: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    count = len(expected)
    return np.zeros(len(disutility)), np.empty(count), np.zeros(3), np.empty((2, count))


@compiled
def span(starts: Ints, respondent: int) -> range:
    """Unsigned, which spares the innermost loops a test for negative indices."""
    return range(np.uint64(starts[respondent]), np.uint64(starts[respondent + 1]))
