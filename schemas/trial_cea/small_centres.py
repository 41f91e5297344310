"""How far too high a skewed outcome's mean would come out, from one centre's arm alone.

The log of a few patients' mean is so uncertain that its exponential has a long upper tail. That
does not average away over centres, as their noise does.
"""

import numpy as np

from schemas.results import Bools, Floats
from schemas.trial_cea.trial import Trial

SKEWED = ("gamma", "lognormal", "negative_binomial")


def inflation(
    trial: Trial, values: Floats, informs: Bools, distribution: str, own_variance: Bools
) -> tuple[Floats, float]:
    """The log of the ratio `[centre, arm]`; and a patient's variance, over the mean squared."""
    sizes, cell = trial.count(informs), trial.cell[informs]
    values = values[informs] if distribution == "negative_binomial" else np.log(values[informs])
    means = (np.bincount(cell, values, sizes.size) / np.maximum(sizes.ravel(), 1))[cell]
    spread = ((values - means) ** 2).sum() / max(len(cell) - int((sizes > 0).sum()), 1)
    if distribution == "gamma":
        spread = np.sqrt(1 + 2 * spread) - 1  # Nearly inverts the trigamma function.
    elif distribution == "negative_binomial":
        spread = max(spread - means.mean(), 0) / (means**2).mean()
    # An uncertain SD and theta of its own add to it, by about this much in simulated trials.
    each = spread * np.where(own_variance, 3.5 + spread if distribution == "lognormal" else 2.5, 1)
    return each / np.maximum(sizes, 1) * (sizes > 0), float(spread)
