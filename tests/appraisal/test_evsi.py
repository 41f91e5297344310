import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit, logit

from models.control import ModelFailure
from tests.appraisal.problems import linear_normal, normal_value
from tests.appraisal.support import ask, codes, row, versus_nothing

DRAWS = 20_000
SIZES = [3, 20, 150]
POPULATION = {"per_year": 5000, "years": 10, "discount": 0.035}


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def assert_curve(net, parameters, study, exact, rng, heterogeneity=None):
    sample = versus_nothing(rng.normal(0, net.std() / 2, DRAWS), net, parameters, heterogeneity)
    result = ask(sample, thresholds=[1], evppi={}, evsi={"s": {**study, "n": SIZES}})
    for found in result.tables["evsi"]:
        assert found["evsi"] == approx(exact(found["n"]), abs=3 * found["se"])
        assert found["se"] < 0.04 * row(result, "evpi")["evpi"]


def worth(chance, net):
    """Of choosing after data that have these chances and leave these expected net benefits."""
    return (chance * np.maximum(net, 0)).sum() - max((chance * net).sum(), 0)


def beta_arm(n, a, b):
    events = np.arange(n + 1)
    return stats.betabinom.pmf(events, n, a, b), (a + events) / (a + b + n)


def gamma_arm(time, shape, rate):
    events = np.arange(2000)
    return stats.nbinom.pmf(events, shape, rate / (rate + time)), (shape + events) / (rate + time)


def two_arms(control, treated, price):
    return worth(
        np.outer(control[0], treated[0]), np.subtract.outer(control[1], treated[1]) - price
    )


def test_one_binomial_arm(rng):
    p = rng.beta(3, 9, DRAWS)
    study = {"design": "one_arm_binomial", "probability": "p"}
    assert_curve(
        p - 0.3, {"p": p}, study, lambda n: two_arms(beta_arm(n, 3, 9), (1, [0]), 0.3), rng
    )


def test_one_poisson_arm(rng):
    rate = rng.gamma(2, 1 / 10, DRAWS)
    study = {"design": "one_arm_poisson", "rate": "r", "exposure": 2}

    def exact(n):
        return two_arms(gamma_arm(2 * n, 2, 10), (1, [0]), 0.22)

    assert_curve(rate - 0.22, {"r": rate}, study, exact, rng)


@pytest.mark.parametrize("way", ["treated", "log_odds_ratio", "log_risk_ratio", "log_hazard_ratio"])
def test_two_binomial_arms_however_the_effect_is_given(way, rng):
    p, q = rng.beta(8, 12, DRAWS), rng.beta(3, 7, DRAWS)
    effect = {
        "treated": q,
        "log_odds_ratio": logit(q) - logit(p),
        "log_risk_ratio": np.log(q / p),
        "log_hazard_ratio": np.log(np.log1p(-q) / np.log1p(-p)),
    }[way]
    study = {"design": "two_arm_binomial", "baseline": "p", way: "e"}

    def exact(n):
        return two_arms(beta_arm(n, 8, 12), beta_arm(n, 3, 7), 0.07)

    assert_curve(p - q - 0.07, {"p": p, "e": effect}, study, exact, rng)


def test_a_known_baseline(rng):
    q = rng.beta(3, 7, DRAWS)
    study = {"design": "two_arm_binomial", "baseline": 0.4, "log_odds_ratio": "e"}

    def exact(n):
        return two_arms((1, [0.4]), beta_arm(n, 3, 7), 0.07)

    assert_curve(0.33 - q, {"e": logit(q) - logit(0.4)}, study, exact, rng)


@pytest.mark.parametrize("way", ["treated", "log_rate_ratio"])
def test_two_poisson_arms(way, rng):
    r, s = rng.gamma(6, 1 / 10, DRAWS), rng.gamma(2, 1 / 5, DRAWS)
    study = {"design": "two_arm_poisson", "baseline": "r", way: "e", "exposure": 0.5}

    def exact(n):
        return two_arms(gamma_arm(n / 2, 6, 10), gamma_arm(n / 2, 2, 5), 0.15)

    effect = s if way == "treated" else np.log(s / r)
    assert_curve(r - s - 0.15, {"r": r, "e": effect}, study, exact, rng)


@pytest.mark.parametrize("tau", [0, 1.5])
@pytest.mark.parametrize("vague_baseline", [False, True])
def test_two_normal_arms_with_a_study_effect_of_their_own(tau, vague_baseline, rng):
    d = rng.normal(0.3, 1, DRAWS)
    study = {"design": "two_arm_normal", "mean_difference": "d", "sd": 2}
    study |= {"baseline": "b"} if vague_baseline else {}

    def exact(n):
        return normal_value(0.3, (1 + tau**2 + 8 / n) ** -0.5)

    parameters = {"d": d, "b": rng.normal(0, 1000, DRAWS)}
    assert_curve(d, parameters, study, exact, rng, {"d": np.full(DRAWS, tau)})


def test_perfect_information_on_a_distribution_includes_its_tau(rng):
    mean, tau = rng.normal(0, 0.1, DRAWS), rng.uniform(0, 1, DRAWS)
    net = np.exp(mean + tau**2 / 2) - 1.2
    result = ask(versus_nothing(0.0, net, {"d": mean}, {"d": tau}), thresholds=[1])
    assert row(result, "evppi")["evppi"] == approx(row(result, "evpi")["evpi"], rel=0.002)


def design(rng, **changes):
    study = {"design": "two_arm_normal", "mean_difference": "x1", "sd": 10, "n": [50, 500, 10_000]}
    study |= {"fixed_cost": 1e5, "cost_per_patient": 500, **changes}
    asked = {"evppi": {"effect": ["x1"]}, "evsi": {"trial": study}, "population": POPULATION}
    return ask(linear_normal(rng, DRAWS), thresholds=[20_000], **asked)


@pytest.mark.parametrize(
    "changes", [{}, {"delay": 1.5, "uptake": 0.7}, {"delay": 1, "recruitment_per_year": 1000}]
)
def test_the_best_size_lies_between_those_tried(changes, rng):
    result = design(rng, **changes)
    n = np.arange(50, 10_001)
    wait = changes.get("delay", 0) + 2 * n / changes.get("recruitment_per_year", np.inf)
    reached = sum(5000 * np.clip(year + 1 - wait, 0, 1) / 1.035**year for year in range(10))
    reached *= changes.get("uptake", 1)
    cost = 1e5 + 2 * n * 500
    enbs = reached * normal_value(500, 1000 * np.sqrt(n / (n + 200))) - cost
    best = row(result, "designs")
    assert best["n"] == approx(n[enbs.argmax()], rel=0.15)
    assert enbs[best["n"] - 50] > 0.995 * enbs.max()
    assert best["enbs"] == approx(enbs.max(), abs=3 * best["enbs_se"])
    assert not result.warnings
    for tried in result.tables["evsi"]:
        place = tried["n"] - 50
        assert tried["enbs"] == approx(reached[place] * tried["evsi"] - cost[place])
        assert tried["enbs"] <= best["enbs"]
    (headline,) = result.headline
    assert (headline["n[trial]"], headline["enbs[trial]"]) == (best["n"], best["enbs"])
    assert headline["population_evppi[effect]"] == row(result, "evppi")["population_evppi"]


def test_a_best_size_at_the_edge_is_pointed_out(rng):
    result = design(rng, n=[20, 100])
    assert (row(result, "designs")["n"], codes(result)) == (100, {"best_size_at_edge"})


def test_a_study_that_never_pays_is_pointed_out(rng):
    result = design(rng, fixed_cost=1e9)
    assert row(result, "designs")["worthwhile"] is False
    assert codes(result) == {"study_not_worthwhile"}


def test_without_a_population_there_is_no_enbs(rng):
    study = {"design": "one_arm_normal", "mean": "x6", "sd": 1, "n": [10]}
    result = ask(linear_normal(rng, DRAWS), thresholds=[15_000], evsi={"s": study})
    assert (row(result, "evsi")["evsi"], row(result, "evsi")["enbs"]) == (0, None)
    assert codes(result) == {"no_population"}


def test_an_impossible_arm_fails_rather_than_being_clipped(rng):
    x = rng.standard_normal(500)
    study = {"design": "two_arm_binomial", "baseline": "p", "log_risk_ratio": "x", "n": [10]}
    with pytest.raises(ModelFailure, match="log_risk_ratio, must be a probability"):
        ask(versus_nothing(0.0, x, {"p": expit(x), "x": x}), evsi={"s": study})
