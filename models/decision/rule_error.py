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
    """The largest, from two runs `[cost or effect, strategy, draw]`.

    It looks at totals, differences between them, and net benefit where two strategies tie.
    """
    dust = _ROUNDING * np.abs(first).max(axis=(1, 2))
    runs = np.pad([first, second], [(0, 0), (0, 0), (0, 1), (0, 0)])
    largest = 0.0
    for strategy in range(first.shape[1]):
        differences = runs[:, :, strategy + 1 :] - runs[:, :, strategy, None]
        cost, effect = differences.swapaxes(0, 1)
        dearer, better = (each.mean(axis=(0, 2))[:, None] for each in (cost, effect))
        # A multiple of net benefit at the ICER, that needs no division.
        net, net_dust = (
            dearer * effect - better * cost,
            abs(dearer) * dust[1] + abs(better) * dust[0],
        )
        for (one, other), least in ((cost, dust[0]), (effect, dust[1]), (net, net_dust.ravel())):
            error, whole = (one - other).var(axis=1) / 2, (one.var(axis=1) + other.var(axis=1)) / 2
            real = error > least**2
            largest = max([largest, *(error[real] / whole[real])])
    return min(largest, 1.0)
