"""How much of the spread between draws is only the random error of their rules.

That error averages out of a mean, but a CEAC or an EVPI would take it for uncertainty.
"""

import numpy as np

from schemas.results import Floats

TRIAL_DRAWS = 256
NEGLIGIBLE = 0.02
"""As a share of the variance, so 1% of an SD."""
_ROUNDING = 1e-9


def error_share(first: Floats, second: Floats) -> float:
    """The largest in any total or difference between two, from two runs `[strategy, draw]`."""
    dust = (_ROUNDING * np.abs(first).max()) ** 2
    first, second = (np.vstack([each, np.zeros(each.shape[1])]) for each in (first, second))
    largest = 0.0
    for strategy in range(len(first) - 1):
        one, other = (each[strategy + 1 :] - each[strategy] for each in (first, second))
        error, whole = (one - other).var(axis=1) / 2, (one.var(axis=1) + other.var(axis=1)) / 2
        largest = max([largest, *(error[error > dust] / whole[error > dust])])
    return largest
