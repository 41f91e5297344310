"""The paper's four analyses, against closed forms and simulated truth."""

import numpy as np
import pytest
from scipy import stats

from schemas.kinds import check_spec
from tests.support import run_spec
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


def closed_form_sd(table, name, rows=True):
    """Each arm's mean is Student's t under the reference prior."""
    arms = [table[name][(table["arm"] == arm) & rows] for arm in (0, 1)]
    return np.sqrt(sum(x.var(ddof=1) / len(x) * (len(x) - 1) / (len(x) - 3) for x in arms))


def test_pooled_is_the_closed_form():
    table = columns()
    outcome = fit(table, pooling="pooled", sampling={"ess": 10_000})
    for name in ("cost", "effect"):
        row = increment(outcome, name)
        assert row["mean"] == pytest.approx(raw_difference(table, name), abs=4 * row["mcse"])
        assert row["sd"] == pytest.approx(closed_form_sd(table, name), rel=0.03)
    table["net"] = 3000 * table["effect"] - table["cost"]
    mean, sd = raw_difference(table, "net"), closed_form_sd(table, "net")
    (net,), (evpi,) = find(outcome, "net_benefit"), find(outcome, "evpi")
    assert (net["mean"], net["lower"]) == pytest.approx((mean, mean - 1.96 * sd), abs=0.08 * sd)
    (ceac,) = find(outcome, "ceac", strategy="1")
    assert ceac["probability"] == pytest.approx(stats.norm.cdf(mean / sd), abs=0.02)
    loss = sd * stats.norm.pdf(mean / sd) - abs(mean) * stats.norm.sf(abs(mean) / sd)
    assert evpi["evpi"] == pytest.approx(loss, abs=0.02 * sd)
    icer = raw_difference(table, "cost") / raw_difference(table, "effect")
    assert find(outcome, "icer", strategy="1")[0]["icer"] == pytest.approx(icer, rel=0.02)
    assert find(outcome, "fit")[0]["pd"] == pytest.approx(10, abs=0.5)


def test_separate_centres_stand_alone():
    table = columns(centres=3)
    table["cost"] *= np.array([1, 5, 0.5])[table["centre"]]
    outcome = fit(table, pooling="separate", sampling={"ess": 4000})
    for centre in range(3):
        row, own = (
            increment(outcome, "cost", "centre", centre=str(centre)),
            table["centre"] == centre,
        )
        assert near(row, raw_difference(table, "cost", own), 0.07)
        assert row["sd"] == pytest.approx(closed_form_sd(table, "cost", own), rel=0.07)


def test_shrunken_centres_have_a_smaller_error_than_separate_ones():
    errors = {"hierarchical": [], "separate": []}
    for seed in range(8):
        table = columns(seed, centres=10, each=24, tau=0.05)
        for pooling, found in errors.items():
            draws = fit(table, pooling=pooling, sampling=QUICK).draws
            own = [draws[f"delta_effect[1, {centre}]"].mean() for centre in range(10)]
            found += [*(own - table["gain"][::24])]
    assert np.mean(np.square(errors["hierarchical"])) < 0.6 * np.mean(np.square(errors["separate"]))


def test_small_centres_are_shrunk_most():
    table = columns(centres=8, each=[6, 400, 60, 60, 60, 60, 60, 60], tau=0.1)
    outcome = fit(table)
    small, large = (find(outcome, "shrinkage", quantity="effect", centre=c)[0] for c in "01")
    assert small["shrinkage"] > 0.5 > 0.2 > large["shrinkage"]
    assert large["observed"] == pytest.approx(raw_difference(table, "effect", table["centre"] == 1))
    scopes = {(row["scope"], row["centre"]) for row in find(outcome, "ceac")}
    assert scopes == {
        ("overall", None),
        ("new_centre", None),
        *(("centre", str(c)) for c in range(8)),
    }


def test_centre_covariates_predict_a_country_outside_the_trial():
    table, spend = columns(centres=12, each=100), np.linspace(4, 8, 12)
    table["effect"] += table["arm"] * 0.1 * (spend - 6)[table["centre"]]
    centres = [{"centre": j, "spend": s, "life": 70 + j % 5} for j, s in enumerate(spend.tolist())]
    outcome = fit(
        table,
        centres=[*centres, {"centre": "Outside", "spend": 7.5, "life": 72}],
        centre_covariates={"effect": ["spend"], "cost": ["life"]},
        new_centres={"Far": {"spend": 12, "life": 72}},
    )
    outside = increment(outcome, "effect", "new_centre", centre="Outside")
    assert near(outside, 0.25) and increment(outcome, "effect")["sd"] < outside["sd"] < 0.05
    assert near(find(outcome, "parameters", name="beta_effect[spend * 1]")[0], 0.1)
    assert "beta_cost[spend * 1]" not in outcome.draws.names
    assert "extrapolation" in codes(outcome)


def test_interactions_give_subgroups():
    table = columns(each=300)
    table["sex"] = np.where(np.random.default_rng(1).random(1800) < 0.3, "f", "m")
    table["effect"] += table["arm"] * (0.2 * (table["sex"] == "f") + 0.01 * (table["age"] - 60))
    options = {"covariates": ["age", "sex"], "interactions": ["age", "sex"]}
    by_default = fit(table, **options)
    assert near(increment(by_default, "effect", "subgroup", subgroup="sex: f"), 0.3)
    assert near(increment(by_default, "effect", "subgroup", subgroup="sex: m"), 0.1)
    assert near(increment(by_default, "effect"), 0.16)
    named = fit(table, **options, subgroups={"old men": {"age": 75, "sex": "m"}})
    assert near(increment(named, "effect", "subgroup"), 0.25)


def test_three_arms_and_ragged_centres():
    table = columns(centres=8, each=[1, 2, 60, 60, 60, 60, 60, 60], arms=3)
    table["arm"][1] = table["arm"][2]
    outcome = fit(table)
    assert near(increment(outcome, "cost", arm="2"), 600)
    lone = increment(outcome, "cost", "centre", centre="0", arm="1")
    assert lone["sd"] == pytest.approx(
        increment(outcome, "cost", "new_centre", arm="1")["sd"], rel=0.2
    )
    assert sum(r["probability"] for r in find(outcome, "ceac", centre="0")) == pytest.approx(1)
    assert "centres_without_comparison" in codes(outcome)
    apart = fit(table, pooling="separate", sampling=QUICK)
    assert increment(apart, "cost", "centre", centre="0", arm="1")["mean"] is None
    assert "centres_not_estimated" in codes(apart)


def test_a_cluster_trial_counts_its_clusters():
    rng, table = np.random.default_rng(2), columns(centres=20, each=30)
    table["arm"] = table["centre"] % 2
    table["cost"] = rng.normal(2000, 300, 20)[table["centre"]] + rng.normal(0, 250, 600)
    outcome, means = fit(table), table["cost"].reshape(20, 30).mean(axis=1)
    se = np.sqrt(means[::2].var(ddof=1) / 10 + means[1::2].var(ddof=1) / 10)
    assert 1 < increment(outcome, "cost")["sd"] / se < 1.25
    assert "cluster_randomised" in codes(outcome)
    assert "clusters_ignored" in codes(fit(table, pooling="pooled"))


def test_a_table_without_centres_is_one_centre():
    table = columns()
    del table["centre"]
    assert check_spec(spec(table)).spec.pooling == "pooled"


def test_an_informative_prior_combines_with_the_data():
    table = columns(each=200)
    flat = increment(fit(table, pooling="pooled"), "cost")
    prior = {"dist": "normal", "mean": flat["mean"] + 2 * flat["sd"], "sd": flat["sd"]}
    for priors in ({"d_cost": prior}, {"parameters": {"d_cost[1]": prior}}):
        row = increment(fit(table, pooling="pooled", priors=priors), "cost")
        assert near(row, flat["mean"] + flat["sd"], 0.2)
        assert row["sd"] == pytest.approx(flat["sd"] / 2**0.5, rel=0.1)


@pytest.mark.parametrize(
    "prior, mean",
    [
        ({"dist": "lognormal", "meanlog": np.log(50), "sdlog": 0.02}, 50),
        ({"dist": "uniform", "lower": 30, "upper": 32}, 31),
        ({"dist": "gamma", "shape": 4000, "rate": 100}, 40),
        ({"dist": "exponential", "rate": 2}, 0.5),
    ],
)
def test_a_prior_on_tau_is_in_the_costs_units(prior, mean):
    outcome = fit(priors={"tau_cost": prior})
    assert outcome.draws["tau_cost"].mean() == pytest.approx(mean, rel=0.1)


def test_few_centres_leave_tau_to_its_prior():
    assert "tau_decided_by_prior" in codes(fit(columns(centres=3), pooling="hierarchical"))


def test_fewer_is_better_reverses_net_benefit():
    more, fewer = (find(fit(better=way), "net_benefit")[0]["mean"] for way in ("higher", "lower"))
    assert more + fewer == pytest.approx(-2 * increment(fit(), "cost")["mean"])


@pytest.mark.parametrize("distribution", ["normal", "gamma"])
@pytest.mark.parametrize("per_pound", [100, 0.001])
def test_units_do_not_matter(distribution, per_pound):
    table, thresholds = columns(), np.array([1000, 3000, 9000])
    options = {"cost_distribution": distribution, "covariates": ["age"], "sampling": QUICK}
    converted = {"cost": table["cost"] * per_pound, "effect": table["effect"] * 365.25}
    curves = [
        [row["probability"] for row in find(fit(each, thresholds=at.tolist(), **options), "ceac")]
        for each, at in (
            (table, thresholds),
            (table | converted | {"age": table["age"] * 12}, thresholds * per_pound / 365.25),
        )
    ]
    assert curves[0] == pytest.approx(curves[1], abs=1e-3)


def test_row_order_and_resolving_change_nothing():
    table = columns()
    table["cost"] = table["cost"].round(-2)
    table["effect"][::9] = np.nan
    document = spec(table, covariates=["age"], interactions=["age"], sampling=QUICK)
    expected = run_spec(document).result.tables
    assert run_spec(document | {"data": document["data"][::-1]}).result.tables == expected
    resolved = check_spec(document).spec.model_dump(mode="json")
    assert check_spec(resolved).spec.model_dump(mode="json") == resolved
    assert run_spec(resolved).result.tables == expected


def test_nuts_agrees_with_the_fast_sampler():
    fast, nuts = (fit(sampling={"sampler": sampler}) for sampler in ("auto", "nuts"))
    for a, b in zip(find(fast, "increments"), find(nuts, "increments"), strict=True):
        assert near(a, b["mean"], 0.2) and a["sd"] == pytest.approx(b["sd"], rel=0.15)


def test_a_decision_keeps_the_joint_draws():
    trial = spec()
    outcome = run_spec(
        {
            "kind": "decision",
            "sources": {"trial": trial},
            "parameters": {
                name: {"source": "trial", "quantity": f"delta_{name}[1, 2]"}
                for name in ("cost", "effect")
            },
            "strategies": {"Usual": {"set": {"on": 0}}, "New": {"set": {"on": 1}}},
            "model": {"cost": "on * cost", "effect": "on * effect"},
            "thresholds": [3000],
            "evsi": {
                "more": {
                    "design": "two_arm_normal",
                    "mean_difference": "effect",
                    "sd": 0.2,
                    "n": [50],
                }
            },
        }
    )
    (own,) = find(run_spec(trial | {"sampling": {"min_draws": 10_000}}), "evpi", centre="2")
    (evpi,), (evppi,) = find(outcome, "evpi"), find(outcome, "evppi", group="effect")
    assert evpi["evpi"] == pytest.approx(own["evpi"], rel=0.03)
    assert 0 < find(outcome, "evsi")[0]["evsi"] < evppi["evppi"] < evpi["evpi"]


def test_shrinkage_is_by_the_variance_that_covariates_leave():
    table = columns(centres=12, each=50, tau=0.15)
    table["effect"] += 0.1 * (table["age"] - 60)
    outcome = fit(table, covariates=["age"])
    within = sum(outcome.draws[f"sigma_effect[{arm}]"] ** 2 for arm in (0, 1)) / 25
    expected = (within / (within + outcome.draws["tau_effect"] ** 2)).mean()
    for row in find(outcome, "shrinkage", quantity="effect"):
        assert row["shrinkage"] == pytest.approx(expected, abs=0.02)
