"""Skewed costs, zero costs and discrete effects give differences of natural-scale means."""

import numpy as np
import pytest
from scipy.special import expit

from tests.trial_cea.trials import QUICK, codes, columns, find, fit, increment, near, raw_difference


@pytest.mark.parametrize("zeros", [False, True])
@pytest.mark.parametrize("distribution", ["gamma", "lognormal"])
def test_skewed_costs_give_a_difference_of_means(distribution, zeros):
    rng, table = np.random.default_rng(3), columns(each=300)
    arm, luck = table["arm"], table["effect"] - 0.7
    size = np.exp(7 + 0.2 * arm + 0.05 * (table["age"] - 60) - 2 * luck)
    # The arms' shapes differ, so a difference of medians or at the mean age would be wrong.
    if distribution == "gamma":
        table["cost"] = size * rng.gamma(4 - 2 * arm, 1 / (4 - 2 * arm))
    else:
        table["cost"] = size * rng.lognormal(0, 0.4 + 0.4 * arm)
    if zeros:
        table["cost"] *= rng.random(len(arm)) < 0.5 + 0.3 * arm
    outcome = fit(table, cost_distribution=distribution, covariates=["age"], sampling=QUICK)
    for each in (0, 1):
        costs = table["cost"][arm == each]
        fitted = outcome.draws[f"mean_cost[{each}]"].mean()
        assert fitted == pytest.approx(costs.mean(), abs=1.5 * costs.std() / 30)
    assert near(increment(outcome, "cost"), raw_difference(table, "cost"), 1.5)
    assert ("zero_costs" in codes(outcome)) == zeros


def test_a_centre_with_many_zero_costs_keeps_its_own_mean():
    rng, table = np.random.default_rng(4), columns(centres=2, each=600)
    free = (table["centre"] == 0) & (table["arm"] == 1)
    table["cost"] *= rng.random(1200) > np.where(free, 0.6, 0.1)
    outcome = fit(table, cost_distribution="gamma", pooling="separate", sampling=QUICK)
    for centre in (0, 1):
        own = raw_difference(table, "cost", table["centre"] == centre)
        assert near(increment(outcome, "cost", "centre", centre=str(centre)), own, 1)


def test_a_binary_effect_is_a_risk_difference_over_the_patients():
    rng, table = np.random.default_rng(5), columns(each=400)
    log_odds = 0.2 * (table["age"] - 60)
    table["effect"] = 1 * (rng.random(2400) < expit(log_odds + table["arm"]))
    options = {"effect_distribution": "bernoulli", "covariates": ["age"], "pooling": "pooled"}
    row = increment(fit(table, **options, sampling=QUICK), "effect")
    assert near(row, (expit(log_odds + 1) - expit(log_odds)).mean())
    assert not near(row, expit(1) - 0.5)


def test_overdispersed_counts_need_the_negative_binomial():
    rng, table = np.random.default_rng(6), columns(each=100)
    table["effect"] = rng.poisson((4 - table["arm"]) * rng.gamma(1, 1, 600))
    narrow, wide = (
        fit(table, effect_distribution=each, pooling="pooled", sampling=QUICK)
        for each in ("poisson", "negative_binomial")
    )
    se = np.sqrt(sum(table["effect"][table["arm"] == arm].var() / 300 for arm in (0, 1)))
    assert increment(wide, "effect")["sd"] == pytest.approx(se, rel=0.15)
    assert near(increment(wide, "effect"), raw_difference(table, "effect"), 0.3)
    assert find(wide, "fit")[0]["dic"] < find(narrow, "fit")[0]["dic"] - 100
    assert "overdispersed" in codes(narrow)


def test_a_misfitting_lognormal_is_pointed_out():
    table = columns(each=200)
    table["cost"] = np.random.default_rng(7).gamma(0.5, 2000, 1200)
    options = {"cost_distribution": "lognormal", "pooling": "pooled", "sampling": QUICK}
    assert "cost_misfit" in codes(fit(table, **options))


def test_many_small_centres_do_not_inflate_the_mean_cost():
    rng, table = np.random.default_rng(8), columns(centres=60, each=4)
    level = rng.normal(7, 0.3, 60)[table["centre"]]
    table["cost"] = np.exp(level + 0.5 * table["arm"]) * rng.gamma(1, 1, 240)
    draws = fit(table, cost_distribution="gamma", sampling=QUICK).draws
    fitted = (draws["mean_cost[0]"] + draws["mean_cost[1]"]).mean() / 2
    assert fitted == pytest.approx(table["cost"].mean(), rel=0.08)


def test_costs_that_rise_with_each_event_keep_their_mean():
    rng, table = np.random.default_rng(9), columns(each=100)
    table["effect"] = rng.poisson(2 * rng.gamma(1, 1, 600))
    table["cost"] = rng.gamma(3, 100 + 500 * table["effect"])
    options = {"cost_distribution": "gamma", "effect_distribution": "negative_binomial"}
    draws = fit(table, **options, pooling="pooled", sampling=QUICK).draws
    assert draws["mean_cost[0]"].mean() == pytest.approx(table["cost"][::2].mean(), rel=0.06)


def test_an_arm_without_events_converges():
    table = columns()
    table["effect"] = table["arm"] * (np.random.default_rng(1).random(240) < 0.2)
    outcome = fit(table, effect_distribution="bernoulli", sampling=QUICK)
    assert near(increment(outcome, "effect"), raw_difference(table, "effect"), 1)
