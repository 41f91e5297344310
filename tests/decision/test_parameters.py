import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.decision.expression import BadExpression, parse
from schemas.faults import InvalidSpec
from schemas.kinds import check_spec
from tests.decision.specs import codes, decision, example, failure, markov, refusal, row
from tests.support import faults_of, hard_input, run_spec


def drawn(parameter, size=100_000):
    outcome = run_spec(decision({}, {"x": parameter}, draws=size))
    return outcome.draws, outcome


@pytest.mark.parametrize("dist", ["normal", "lognormal", "beta", "gamma"])
def test_by_moments_and_by_interval(dist):
    draws, outcome = drawn({"dist": dist, "mean": 0.3, "sd": 0.1})
    assert [draws["param_x"].mean(), draws["param_x"].std()] == pytest.approx(
        [0.3, 0.1], abs=1.5e-3
    )
    assert row(outcome, "parameters")["base_case"] == pytest.approx(0.3)
    for ends in ([0.1, 0.6], [0.001, 0.002], [0.9, 0.999], [0.02, 0.98]):
        x = drawn({"dist": dist, "interval": ends})[0]["param_x"]
        assert [(x < end).mean() for end in ends] == pytest.approx([0.025, 0.975], abs=2e-3)


@pytest.mark.parametrize(
    ("parameter", "mean"),
    [
        ({"dist": "gamma", "shape": 4, "rate": 2}, 2),
        ({"dist": "gamma", "shape": 4, "scale": 2}, 8),
        ({"dist": "lognormal", "meanlog": 1, "sdlog": 0.5}, np.exp(1.125)),
        ({"dist": "half_normal", "sd": 2}, 2 * np.sqrt(2 / np.pi)),
        ({"dist": "exponential", "rate": 4}, 0.25),
        ({"dist": "triangular", "lower": 1, "mode": 2, "upper": 6}, 3),
        ({"dist": "uniform", "lower": 1, "upper": 2}, 1.5),
    ],
)
def test_means(parameter, mean):
    found = row(drawn(parameter)[1], "parameters")
    assert found["base_case"] == pytest.approx(mean)
    assert found["mean"] == pytest.approx(mean, abs=4 * found["mcse"])


def test_joint_distributions():
    draws, _ = drawn({"dist": "dirichlet", "alpha": {"a": 6, "b": 0, "c": 2}})
    assert draws["param_x.a"] + draws["param_x.c"] == pytest.approx(1)
    assert draws["param_x.a"].var() == pytest.approx(0.75 * 0.25 / 9, rel=0.03)
    assert not draws["param_x.b"].any()
    covariance = [[4, -0.3], [-0.3, 0.04]]
    normal = {"dist": "multivariate_normal", "names": ["b", "a"], "mean": [1, 5]}
    draws, _ = drawn({**normal, "covariance": covariance})
    pair = np.array([draws["param_x.b"], draws["param_x.a"]])
    assert np.cov(pair) == pytest.approx(np.array(covariance), rel=0.03)
    assert pair.mean(axis=1) == pytest.approx([1, 5], abs=0.03)
    for matrix, said in (([[1, 2], [2, 1]], "semi-definite"), ([[1, 0], [0.5, 1]], "symmetric")):
        assert said in refusal(decision({}, {"x": {**normal, "covariance": matrix}}))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-2 ^ 2 + 3 * 2 ^ -1", -2.5),
        ("1 < 2 <= 2 and not 3 == 4", 1),
        ("5 if 1 > 2 or 0 else max(1, 7, 3)", 7),
        ("ifelse(0, log(-1), 2)", 2),
        ("invlogit(logit(0) + 1)", 0),
        ("prob_to_rate(rate_to_prob(0.3, 2), 2)", 0.3),
        ("weibull_survival(2, 1, 2)\n + mod(7, 4)", np.exp(-1) + 3),
    ],
)
def test_values(text, value):
    assert run_spec(decision({"cost": text})).draws["cost_Old"][0] == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("2 ^ 2 * prise", "At character 9 of '2 ^ 2 * prise'"),
        ("prise", "Did you mean 'price'?"),
        ("2 * (price", "At character 5"),
        ("", "cannot be read"),
        ("exp(1, 2)", "takes 1 argument"),
        ("ln(2)", "natural logarithm is log"),
        ("open('x')", "not allowed"),
        ("[1, price]", "not allowed"),
        ("[x for x in price]", "cannot be read"),
        ("price # more", "'#' cannot be used"),
        ("1 - rest", "stands alone"),
        ("9 ^ 9 ^ 9 ^ 9", "too large"),
        ("1 + (log(-price) > 0)", "'log(-price)' at character 6"),
        ("-" * 1500 + "1", "nested"),
        ("(" * 500 + "1" + ")" * 500, "cannot be read"),
        ("time", "no value here"),
    ],
)
def test_bad_expressions(text, said):
    (fault,) = faults_of(decision({"cost": text}, {"price": 3}))
    assert fault.loc == ("model", "cost")
    assert said in fault.message


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from([*"x1(),.+-*/^< '[]=", "exp", "min", " if ", " else ", "é"])))
def test_any_text_is_read_or_refused(pieces):
    text = "".join(pieces)
    try:
        check_spec(decision({"cost": text}, {"x": 2}))
    except InvalidSpec:
        return
    assert parse(text.strip()).names <= {"x"}


def test_code_is_refused():
    assert faults_of(hard_input("code_in_an_expression"))[0].loc == ("parameters", "x")
    with pytest.raises(BadExpression):
        parse("exp.__call__(1)")


def test_all_faults_come_at_once():
    states = {"well": {"effect": "utilty", "to": {"gone": "1 +", "well": "rest"}}}
    spec = decision(markov(states), {"a": "b + 1", "b": "2 * a", "utility": 1})
    spec["sources"] = {"trials": {"kind": "meta_analysis", "data": [{"study": "A"}]}}
    faults = faults_of(spec)
    said = " | ".join(fault.message for fault in faults)
    for part in ("a uses b uses a", "'utility'?", "no state 'gone'", "cannot be read"):
        assert part in said
    assert ("sources", "trials", "data") in {fault.loc for fault in faults}


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        (decision({"cost": "c"}, new={"c": 1}), "Strategy 'Old' does not set 'c'"),
        (decision({"cost": "c"}, {"c": 1}, new={"c": "2 * c"}), "c uses c"),
        (decision({"branches": [{"p": 0.5}, {"p": 0.4}]}), "sum to 0.9"),
        (decision({"branches": [{"p": 1.5}, {"p": "rest"}]}), "above 1"),
        (decision({"branches": [{"p": "rest"}, {"p": "rest"}]}), "Only one"),
        (decision(markov({"a": {}}, discount={"cost": 3.5, "effect": 0})), "0.035 for 3.5%"),
        (decision(markov({"a": {}}, counting=[1, 1])), "11 counts"),
        (decision(markov({"a": {}}, cycles=10**6)), "1 to 10,000"),
        (decision({}, {"x": {"dist": "beta", "mean": 0.5, "sd": 0.6}}), "sd below 0.5"),
        (decision({}, {"x": {"dist": "gamma", "mean": 1, "rate": 2}}), "by shape and rate"),
        (decision({}, {"time": 1}), "meaning of its own"),
        (
            decision({}, {f"x{n}": f"x{n + 1} + 1" for n in range(900)} | {"x900": 1}),
            "rests on more",
        ),
        (decision({}, psa={"csv": "a\n1"}), "not both"),
        (decision(None), "Give a model"),
    ],
)
def test_refusals(spec, said):
    assert said in refusal(spec)


def test_work_past_the_limit_is_refused():
    well = {"to": {"dead": "p / cycle_in_state", "well": "rest"}}
    parameters = {"p": {"dist": "beta", "alpha": 1, "beta": 9}}
    spec = decision(markov({"well": well, "dead": {}}, 10_000), parameters, draws=100_000)
    assert "steps" in refusal(spec)


def test_undefined_draws_fail_with_the_values_behind_them():
    spec = decision({"cost": "2 * y"}, {"x": {"dist": "normal", "mean": 1, "sd": 1}, "y": "log(x)"})
    assert "'log(x)' is undefined" in failure(spec)
    assert "with x = -" in failure(spec)


def test_order_of_keys_and_other_parameters_change_nothing():
    spec = example("sick_sicker") | {"draws": 100, "evppi": {}}
    other = json.loads(json.dumps(spec, sort_keys=True))
    other["parameters"]["aardvark"] = {"dist": "normal", "mean": 0, "sd": 1}
    first, second = run_spec(spec), run_spec(other)
    for name in first.draws.names:
        assert second.draws[name] == pytest.approx(first.draws[name], rel=1e-12)
    assert codes(second).count("unused") == 1


@pytest.mark.parametrize("name", ["smoking", "sick_sicker", "oncology", "sepsis"])
def test_resolved_spec_is_a_fixed_point(name, recwarn):
    checked = check_spec(example(name))
    again = check_spec(json.loads(checked.spec.model_dump_json()))
    assert again.spec.model_dump_json() == checked.spec.model_dump_json()
    assert again.needs == checked.needs
    assert {each.code for each in checked.warnings} <= {"extrapolation"}
    assert not recwarn.list


def test_pythons_keywords_are_ordinary_names():
    shares = {"dist": "dirichlet", "alpha": {"in": 1, "out": 3}}
    spec = decision({"cost": "lambda^2 * p.in if lambda > 1 else 0"}, {"lambda": 4, "p": shares})
    assert row(run_spec(spec), "base_case", strategy="Old")["cost"] == 4


@pytest.mark.parametrize("formula", ["min(x, 20,000)", "max(1,500 * x, x)", "min(x, 0,5)"])
def test_a_comma_inside_a_number_is_refused(formula):
    assert "a number has no commas" in refusal(decision({"cost": formula}, {"x": 1}))


def test_commas_between_arguments_need_no_space():
    spec = decision({"cost": "max(0,1-x1,x1,100) + min(5,200) + min(0,0.1,x1)"}, {"x1": 1})
    assert row(run_spec(spec), "base_case", strategy="Old")["cost"] == 105


@pytest.mark.parametrize(
    ("roles", "role"),
    [
        ({"baseline": "percent", "log_odds_ratio": "x"}, "baseline"),
        ({"baseline": "constant", "log_odds_ratio": "x"}, "baseline"),
        ({"baseline": "p", "treated": "x"}, "treated"),
        ({"baseline": 0.6, "log_risk_ratio": "x"}, "log_risk_ratio"),
    ],
)
def test_a_study_with_an_impossible_arm_is_refused_before_it_runs(roles, role):
    parameters = {"p": {"dist": "beta", "alpha": 4, "beta": 6}, "percent": "100 * p"}
    parameters |= {"constant": 40, "x": {"dist": "normal", "mean": 0, "sd": 1}}
    study = {"design": "two_arm_binomial", "n": [10], **roles}
    (fault,) = faults_of(decision({"cost": "x"}, parameters, evsi={"trial": study}))
    assert fault.loc == ("evsi", "trial", role) and "must be a probability" in fault.message
