"""Scenarios, subgroups, one-way sensitivity and break-even values, on a linear model."""

import numpy as np
import pytest

from models import kinds
from schemas.kinds import check_spec
from tests.decision.specs import codes, decision, markov, refusal, row, rows
from tests.support import run_spec

NEW_AGAINST_OLD = {"strategy": "New", "versus": "Old", "threshold": 20000}
LOOKUP = {"data": [{"age": 0, "p": 1}], "key": "age", "value": "p"}


def normal(mean, sd=0.05):
    return {"dist": "normal", "mean": mean, "sd": sd}


def linear(**fields):
    parameters = {"gain": normal(0.1), "price": 1500, "scale": 1}
    old, new = {"fee": 0, "extra": 0}, {"fee": "price", "extra": "gain * scale"}
    model = {"cost": {"drug": "fee", "visits": 10}, "effect": "1 + extra"}
    return decision(model, parameters, old, new, **{"draws": 4000} | fields)


def test_severity_weight_multiplies_effects():
    outcome = run_spec(linear(severity_weight=1.2))
    assert row(outcome, "base_case", strategy="New")["icer"] == pytest.approx(1500 / 0.12)
    assert row(outcome, "totals", strategy="Old", quantity="unweighted_effect")["mean"] == 1
    assert row(outcome, "costs", strategy="New", category="drug")["mean"] == 1500


def test_life_years_are_given_only_if_every_path_counts_them():
    branches = [{"p": 0.5, **markov({"well": {"effect": 1}})}, {"p": "rest", "effect": 3}]
    assert not rows(run_spec(decision({"branches": branches})), "totals", quantity="life_years")
    branches[1]["life_years"] = 4
    outcome = run_spec(decision({"branches": branches}))
    assert row(outcome, "totals", strategy="Old", quantity="life_years")["mean"] == 7


def test_one_way():
    outcome = run_spec(linear(one_way={**NEW_AGAINST_OLD, "ranges": {"price": [1000, 1800]}}))
    gain, price = outcome.result.tables["one_way"]
    assert gain["net_benefit_low"] == pytest.approx(500 - 1959.964, rel=1e-6)
    assert [price["net_benefit_low"], price["net_benefit_high"]] == pytest.approx([1000, 200])
    assert (gain["changes_decision"], price["changes_decision"]) == (True, False)


def test_one_way_keeps_a_dirichlet_whole():
    parameters = {"p": {"dist": "dirichlet", "alpha": {"a": 2, "b": 2, "c": 6}}}
    branches = [{"p": "p.a"}, {"p": "p.b", "cost": "c"}, {"p": "p.c"}]
    one_way = {**NEW_AGAINST_OLD, "ranges": {"p.a": [0, 0.6]}}
    spec = decision({"branches": branches}, parameters, {"c": 0}, {"c": 100}, one_way=one_way)
    found = row(run_spec(spec), "one_way", parameter="p.a")
    assert [found["net_benefit_low"], found["net_benefit_high"]] == pytest.approx([-25, -10])


def test_break_even():
    search = {**NEW_AGAINST_OLD, "parameter": "price"}
    outcome = run_spec(linear(break_even=[search | {"between": [0, b]} for b in (9000, 100)]))
    found, none = outcome.result.tables["break_even"]
    assert found["base_case"] == pytest.approx(2000)
    assert found["probabilistic"] == pytest.approx(20000 * outcome.draws["param_gain"].mean())
    assert none["base_case"] is None
    assert "no_break_even" in codes(outcome)


def test_several_break_evens_give_no_single_answer():
    spec = linear(break_even=[{**NEW_AGAINST_OLD, "parameter": "price", "between": [-99, 99]}])
    spec["strategies"]["New"]["set"]["fee"] = "price ^ 2"
    outcome = run_spec(spec)
    assert row(outcome, "break_even")["base_case"] is None
    assert "several_break_evens" in codes(outcome)


def test_a_scenario_equals_the_spec_changed_by_hand():
    scenarios = {
        "dear": {"parameters": {"price": 2500, "gain": normal(0.12)}},
        "free": {"strategies": {"New": {"set": {"fee": 0}}}},
    }
    outcome = run_spec(linear(scenarios=scenarios))
    by_hand = linear()
    by_hand["parameters"] |= scenarios["dear"]["parameters"]
    assert (
        row(outcome, "scenarios", scenario="dear")["evpi"] == row(run_spec(by_hand), "evpi")["evpi"]
    )
    assert row(outcome, "scenarios", scenario="base")["evpi"] == row(outcome, "evpi")["evpi"]
    assert row(outcome, "scenario_strategies", scenario="free", strategy="New")["cost"] == 10


SUBGROUPS = {
    "mild": {"weight": 0.75, "parameters": {"gain": normal(0.02)}},
    "severe": {"weight": 0.25, "parameters": {"gain": normal(0.2)}},
}


def test_subgroups_have_their_own_decisions_and_a_weighted_whole():
    population = {"per_year": 100, "years": 1, "discount": 0}
    fields = {"population": population, "evppi": {"gain": ["gain"]}, "one_way": NEW_AGAINST_OLD}
    outcome = run_spec(linear(subgroups=SUBGROUPS, **fields))
    mild, severe = outcome.result.tables["subgroups"]
    assert (mild["optimal"], severe["optimal"]) == ("Old", "New")
    assert mild["population_evpi"] == pytest.approx(75 * mild["evpi"])
    gains = outcome.draws["param_gain[mild]"], outcome.draws["param_gain[severe]"]
    assert abs(np.corrcoef(*gains)[0, 1]) < 0.06
    assert outcome.draws["effect_New"] == pytest.approx(1 + 0.75 * gains[0] + 0.25 * gains[1])
    gain = row(outcome, "stratification")["gain"]
    assert gain == pytest.approx(0.25 * (20000 * gains[1].mean() - 1500))
    assert row(outcome, "evppi")["evppi"] == pytest.approx(row(outcome, "evpi")["evpi"], rel=0.02)
    swing = row(outcome, "one_way", parameter="gain[severe]")["swing"]
    assert swing == pytest.approx(0.25 * 2 * 1959.964)


def test_one_way_keeps_a_shared_parameter_apart_from_a_subgroups_own():
    subgroups = SUBGROUPS | {"mild": {"weight": 0.75}}
    outcome = run_spec(linear(subgroups=subgroups, one_way=NEW_AGAINST_OLD))
    assert row(outcome, "one_way", parameter="gain")["swing"] == pytest.approx(0.75 * 2 * 1959.964)


def test_a_scenarios_model_that_no_strategy_takes_is_refused():
    strategies = {"A": {"model": {"cost": 1}}, "B": {"model": {"cost": 2, "effect": 1}}}
    spec = decision(None, strategies=strategies)
    assert row(run_spec(spec), "strategies", strategy="B")["icer"] == 1
    assert "nothing changes" in refusal(spec | {"scenarios": {"s": {"model": {"cost": 3}}}})


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"scenarios": {"s": {"parameters": {"prise": 1}}}}, "nothing changes"),
        ({"scenarios": {"s": {"strategies": {"Neww": {}}}}}, "Did you mean 'New'?"),
        ({"scenarios": {"s": {"parameters": {"price": "1 / 0"}}}}, "In scenario 's': "),
        ({"scenarios": {"s": {"parameters": {"gain": 1}}}, "subgroups": SUBGROUPS}, "would hide"),
        ({"scenarios": {"s": {"lookups": {"typo": LOOKUP}}}}, "nothing changes"),
        ({"subgroups": {"only": {"weight": 0.9}}}, "sum to 0.9"),
        ({"one_way": {**NEW_AGAINST_OLD, "ranges": {"fee": [0, 1]}}}, "set 'fee' themselves"),
        ({"evppi": {"group": ["gian"]}}, "no parameter 'gian'"),
    ],
)
def test_refusals(fields, said):
    assert said in refusal(linear(**fields))


def test_a_discount_rate_cannot_be_varied_within_a_run():
    model = markov({"well": {"effect": 1}}, discount={"cost": "r", "effect": "r"})
    spec = decision(model, {"r": 0.03}, one_way={**NEW_AGAINST_OLD, "ranges": {"r": [0, 0.06]}})
    assert "in a scenario" in refusal(spec)


def test_a_long_run_can_be_stopped():
    class Stop(Exception):
        pass

    def stop(stage, done):
        raise Stop(stage)

    with pytest.raises(Stop, match="modelling"):
        kinds.run(check_spec(linear()), {}, stop)


def test_warming_covers_other_models():
    from models.decision.kernel import advance

    kinds.warm("decision")
    well = {"cost": "time_in_state", "to": {"dead": {"p": 0.1, "cost": 1}, "well": "rest"}}
    run_spec(decision(markov({"well": well, "dead": {}})))
    assert len(advance.signatures) == 1


def test_one_way_leaves_alone_a_subgroup_whose_parameter_changes_with_time():
    parameters = {"gain": {"dist": "uniform", "lower": 0, "upper": 1}}
    subgroups = {"a": {"weight": 0.5, "parameters": {"gain": "time"}}, "b": {"weight": 0.5}}
    model = markov({"well": {"effect": "gain * on"}})
    spec = decision(model, parameters, {"on": 0}, {"on": 1}, subgroups=subgroups)
    found = row(run_spec(spec | {"one_way": NEW_AGAINST_OLD}), "one_way")
    assert found["swing"] == pytest.approx(0.5 * 10 * 0.95 * 20000)


@pytest.mark.parametrize(("between", "expected"), [([0, 10], 4.8650), ([0, 4], 0)])
def test_a_tie_at_an_end_hides_no_break_even(between, expected):
    model = {"cost": "3000 * d", "effect": "0.8 * (1 - exp(-0.5 * d))"}
    search = {"parameter": "years", "strategy": "New", "versus": "Old", "threshold": 20_000}
    spec = decision(model, {"years": 2}, {"d": 0}, {"d": "years"})
    found = row(run_spec(spec | {"break_even": [search | {"between": between}]}), "break_even")
    assert [found["base_case"], found["probabilistic"]] == pytest.approx([expected] * 2, abs=1e-3)


def test_a_scenarios_model_may_not_hide_a_subgroups():
    common, own = {"model": {"effect": 2}}, {"strategies": {"New": {"model": {"effect": 10}}}}
    for scenario, severe in ((own, common), (common, own)):
        subgroups = {"mild": {"weight": 0.5}, "severe": {"weight": 0.5, **severe}}
        spec = decision({"effect": 10}, scenarios={"s": scenario}, subgroups=subgroups)
        assert "'severe' changes this too" in refusal(spec)
