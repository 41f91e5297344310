"""The marginal likelihoods against brute force, and their gradients against differences."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from models.valuation.additive import additive
from models.valuation.multiplicative import multiplicative


def survey(rng, respondents, sigma, tau, kappa):
    counts = rng.integers(0, 16, respondents)
    starts = np.r_[0, counts.cumsum()]
    disutility, expected = rng.uniform(-0.05, 1.5, 20), rng.normal(0, 0.2, respondents)
    cell, who = rng.integers(0, 20, starts[-1]), np.repeat(np.arange(respondents), counts)
    own = rng.normal(0, tau, respondents)[who]
    loss = rng.normal(np.exp(expected[who] + own) * disutility[cell], sigma * np.exp(kappa * own))
    return disutility, expected, np.array([sigma, tau, kappa]), starts, cell, loss


def brute_force(disutility, expected, spreads, starts, cell, loss):
    sigma, tau, kappa = spreads
    a = np.linspace(-25, 12, 150_001)[:, None]
    terms = stats.norm.logpdf(
        loss, np.exp(expected + a) * disutility[cell], sigma * np.exp(kappa * a)
    )
    heights = terms.sum(axis=1) + stats.norm.logpdf(a[:, 0], 0, tau)
    return logsumexp(heights) + np.log(a[1, 0] - a[0, 0]) + len(loss) * np.log(2 * np.pi) / 2


@pytest.mark.parametrize("respondent", ["as modelled", "never trades", "above 1", "erratic"])
def test_quadrature_matches_brute_force(respondent):
    rng = np.random.default_rng(1)
    for _ in range(20):
        sigma, tau = np.exp(rng.uniform(np.log([0.02, 0.01]), np.log([1, 1.2])))
        *rest, loss = survey(rng, 1, sigma, tau, rng.uniform(-0.5, 1))
        loss = {
            "as modelled": loss,
            "never trades": 0 * loss,
            "above 1": -abs(loss) / 10,
            "erratic": rng.choice([0.0, 2.0], len(loss)),
        }[respondent]
        assert multiplicative(*rest, loss).log == pytest.approx(brute_force(*rest, loss), abs=2e-5)


def test_the_additive_likelihood_is_multivariate_normal():
    given = survey(np.random.default_rng(2), 30, 0.3, 0.4, 0)
    disutility, expected, _, starts, cell, loss = given
    who = np.repeat(np.arange(30), np.diff(starts))
    covariance = 0.3**2 * np.eye(len(loss)) + 0.4**2 * (who[:, None] == who)
    exact = stats.multivariate_normal.logpdf(loss, disutility[cell] - expected[who], covariance)
    assert additive(*given).log == pytest.approx(exact + len(loss) * np.log(2 * np.pi) / 2)


@pytest.mark.parametrize("likelihood", [multiplicative, additive])
def test_gradients(likelihood):
    rng = np.random.default_rng(3)
    given = survey(rng, 150, 0.3, 0.4, 0.5)
    found = likelihood(*given)
    for position, gradient in enumerate([found.by_disutility, found.by_expected, found.by_spreads]):
        step = 1e-4 * rng.standard_normal(len(gradient))
        ahead, behind = (
            likelihood(*given[:position], given[position] + sign * step, *given[position + 1 :]).log
            for sign in (1, -1)
        )
        assert (ahead - behind) / 2 == pytest.approx(gradient @ step, rel=1e-3)
