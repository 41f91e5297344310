"""The additive model's likelihood, with each respondent's effect integrated out."""

import numpy as np

from models.valuation.likelihood import Likelihood, blank, compiled, span
from schemas.results import Floats, Ints


@compiled
def additive(
    disutility: Floats, expected: Floats, spreads: Floats, starts: Ints, cell: Ints, loss: Floats
) -> Likelihood:
    """loss ~ Normal(disutility - alpha, sigma²), whose integral has a closed form."""
    sigma, tau = spreads[0], spreads[1]
    by_disutility, by_expected, by_spreads, effects = blank(disutility, expected)
    precision, log = 1 / sigma**2, -len(loss) * np.log(sigma)
    counted, variance = -1, 0.0
    log_shrinkage = 0.0
    for respondent in range(len(expected)):
        n = starts[respondent + 1] - starts[respondent]
        if n != counted:
            counted, variance = n, 1 / (n * precision + 1 / tau**2)
            log_shrinkage = 0.5 * np.log(variance / tau**2)
        total = squares = 0.0
        for row in span(starts, respondent):
            residual = disutility[np.uint64(cell[row])] - expected[respondent] - loss[row]
            total += residual
            squares += residual * residual
        own = variance * precision * total
        log += log_shrinkage - 0.5 * precision * (squares - own * total)
        by_expected[respondent] = precision * (total - n * own)
        misfit = squares - 2 * own * total + n * (own**2 + variance)
        by_spreads[0] += (precision * misfit - n) / sigma
        by_spreads[1] += ((own**2 + variance) / tau**2 - 1) / tau
        alpha = expected[respondent] + own
        effects[0, respondent], effects[1, respondent] = alpha, own
        for row in span(starts, respondent):
            at = np.uint64(cell[row])
            by_disutility[at] -= precision * (disutility[at] - alpha - loss[row])
    return Likelihood(log, by_disutility, by_expected, by_spreads, effects)
