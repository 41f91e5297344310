"""The exact posterior of a pairwise meta-analysis under the default priors, by quadrature."""

import numpy as np
from scipy import stats
from scipy.integrate import cumulative_trapezoid
from scipy.special import log_expit, logsumexp

EFFECT = np.sinh(np.linspace(-6.9, 6.9, 501))
TAU = np.linspace(0, 5, 101)


def _log_likelihood(control, treated):
    """Of a study's log odds ratio, with the mean of its two log odds integrated out."""
    mean = np.arange(-550, 550, 0.2)[:, None]
    total = stats.norm.logpdf(mean, 0, 100)
    for arm, eta in ((control, mean - EFFECT / 2), (treated, mean + EFFECT / 2)):
        total = total + arm["n"] * log_expit(eta) - (arm["n"] - arm["events"]) * eta
    return logsumexp(total, axis=0)


def _quantiles(grid, density, shares):
    cumulative = cumulative_trapezoid(density, grid, initial=0)
    return np.interp(shares, cumulative / cumulative[-1], grid)


def exact_quantiles(data, random, shares):
    taus = TAU if random else TAU[:1]
    deviation = np.linspace(-6, 6, 241)
    own = EFFECT[:, None, None] + taus[:, None] * deviation
    log_density = stats.norm.logpdf(EFFECT, 0, 100)[:, None]
    for control, treated in zip(data[::2], data[1::2], strict=True):
        likelihood = np.interp(own, EFFECT, _log_likelihood(control, treated))
        log_density = log_density + logsumexp(likelihood - deviation**2 / 2, axis=2)
    density = np.exp(log_density - log_density.max())
    if not random:
        return {"d[B]": _quantiles(EFFECT, density[:, 0], shares)}
    return {
        "d[B]": _quantiles(EFFECT, np.trapezoid(density, taus, axis=1), shares),
        "tau": _quantiles(taus, np.trapezoid(density, EFFECT, axis=0), shares),
    }
