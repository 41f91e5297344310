"""Skewed costs, zero costs and discrete effects give differences of natural-scale means."""

import numpy as np
import pytest
from scipy.special import expit

from tests.support import faults_of
from tests.trial_cea.trials import (
    QUICK,
    codes,
    columns,
    find,
    fit,
    increment,
    near,
    raw_difference,
    spec,
)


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


def skewed_centres(seed, centres, each):
    rng, table = np.random.default_rng(seed), columns(centres=centres, each=each)
    level = rng.normal(7, 0.3, (centres, 2))[table["centre"], table["arm"]]
    return table | {"cost": rng.gamma(1.5, np.exp(level) / 1.5)}


def test_the_choice_of_control_only_changes_the_sign():
    table = skewed_centres(0, 8, 20)
    one, other = (fit(table, cost_distribution="gamma", control=each) for each in "01")
    for a, b in zip(find(one, "increments"), find(other, "increments"), strict=True):
        assert near(a, -b["mean"], 0.15) and a["sd"] == pytest.approx(b["sd"], rel=0.15)


def test_a_centre_covariate_that_raises_both_arms_costs_leaves_their_ratio():
    rng, table = np.random.default_rng(1), columns(centres=40, each=8)
    table["z"] = np.linspace(-2, 2, 40)[table["centre"]]
    table["cost"] = np.exp(7 + 0.4 * table["z"]) * rng.gamma(2, 0.5, 160).repeat(2)
    options = {"cost_distribution": "gamma", "centre_covariates": {"cost": ["z"]}}
    outcome = fit(table, **options, sampling=QUICK)
    assert near(find(outcome, "parameters", name="beta_cost[z * 1]")[0], 0, 0.3)
    assert outcome.draws["mean_cost[1]"].mean() == pytest.approx(table["cost"].mean(), rel=0.06)


@pytest.mark.parametrize("distribution", ["gamma", "lognormal"])
def test_centres_too_small_for_skewed_costs_are_not_fitted_alone(distribution):
    options = {"cost_distribution": distribution, "pooling": "separate"}
    (fault,) = faults_of(spec(skewed_centres(1, 60, 4), **options))
    assert fault.loc == ("pooling",) and "too high" in fault.message
    table = skewed_centres(1, 3, [4, 200, 200])
    outcome = fit(table, **options, sampling=QUICK)
    assert increment(outcome, "cost", "centre", centre="0")["mean"] is None
    assert near(increment(outcome, "cost"), raw_difference(table, "cost", table["centre"] > 0), 1)


@pytest.mark.parametrize("distribution", ["normal", "gamma"])
@pytest.mark.parametrize("pooling", ["pooled", "separate", "hierarchical"])
def test_a_control_that_costs_nothing_leaves_the_other_arms_mean(pooling, distribution):
    table = skewed_centres(2, 8, 100)
    table["cost"] *= table["arm"]
    table["cost"][:20:2] = np.nan
    outcome = fit(table, pooling=pooling, cost_distribution=distribution, sampling=QUICK)
    row, costs = increment(outcome, "cost"), table["cost"][1::2].reshape(8, -1)
    errors = {
        "pooled": costs.std() / 20,
        "separate": np.sqrt(costs.var(axis=1).mean()) / 20,
        "hierarchical": 1.2 * costs.mean(axis=1).std(ddof=1) / 8**0.5,
    }
    assert near(row, costs.mean(), 0.5) and row["sd"] == pytest.approx(errors[pooling], rel=0.25)
    assert "fixed_control_cost" in codes(outcome) and "zero_costs" not in codes(outcome)
    assert find(outcome, "fit")[0]["data_points"] == 1200


def test_a_fixed_control_cost_is_taken_off_and_may_be_shifted():
    table = columns()
    table["cost"][::2] = np.tile([50, 50, 50, np.nan], 30)
    outcome = fit(table, pooling="pooled", missing_shift={"cost": {"0": 40}}, sampling=QUICK)
    assert outcome.draws["mean_cost[1]"] - outcome.draws["delta_cost[1]"] == pytest.approx(60)


def test_a_new_centre_may_have_any_centres_level_of_cost():
    rng, table = np.random.default_rng(5), columns(centres=12, each=100)
    mean = 1000 * np.exp(np.linspace(-1.1, 1.1, 12))[table["centre"]] * (1 + 0.6 * table["arm"])
    outcome = fit(table | {"cost": rng.gamma(10, mean / 10)}, cost_distribution="gamma")
    new = increment(outcome, "cost", "new_centre")
    truths = 600 * np.exp(np.linspace(-1.1, 1.1, 12))
    assert ((new["lower"] < truths) & (truths < new["upper"])).sum() >= 10
    assert new["mean"] == pytest.approx(truths.mean(), rel=0.15)
