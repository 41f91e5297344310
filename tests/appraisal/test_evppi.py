import json

import numpy as np
import pytest
from pytest import approx

from models.appraisal.sample import Sample
from tests.appraisal.problems import answers, chain, linear_normal, normal_value
from tests.appraisal.support import ask, codes, row, versus_nothing


def named(inputs):
    return {f"x{k}": values for k, values in enumerate(inputs)}


def of_all(sample):
    return ask(sample, thresholds=[1], evppi={"all": list(sample.parameters)})


SHAPES = {
    "step": (1, lambda x: 2.0 * (x[0] > 0.7) - 0.6),
    "rare harm": (1, lambda x: 1 - 30.0 * (x[0] > 2.4)),
    "wave": (1, lambda x: np.sin(4 * x[0])),
    "product": (2, lambda x: x[0] * x[1]),
    "ratio of lognormals": (2, lambda x: np.exp(x[0] - x[1]) - 2.5),
    "three together, among ten": (10, lambda x: x[0] * x[1] * x[2]),
    "twenty weak lines": (20, lambda x: x.mean(axis=0)),
    "ten pairs": (20, lambda x: (x[:10] * x[10:]).sum(axis=0) / 3),
    "product of twenty": (20, lambda x: 3 * np.prod(1 + 0.2 * x, axis=0) - 3),
    "forty squares": (40, lambda x: (x**2 - 1).sum(axis=0) / 6),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_of_net_benefit(shape):
    inputs, expected = SHAPES[shape]
    rng = np.random.default_rng(1)
    exact = expected(rng.standard_normal((inputs, 200_000)))
    x = rng.standard_normal((inputs, 10_000))
    # Skewed parameters hold the same information as the normal ones behind them.
    seen = np.exp(x) if inputs <= 2 else x
    found = row(of_all(versus_nothing(rng.normal(size=10_000), expected(x), named(seen))), "evppi")
    assert found["evppi"] == approx(
        np.maximum(exact, 0).mean() - max(exact.mean(), 0), abs=3 * found["se"]
    )
    assert found["se"] < 0.2 * found["evppi"]


@pytest.mark.parametrize("memory", [0, 0.8])
def test_twenty_noise_parameters_show_no_value_even_at_equipoise(memory):
    rng = np.random.default_rng(3)
    cost, effect, *noise = (chain(rng, 10_000, memory) for _ in range(22))
    sample = versus_nothing(cost - cost.mean(), effect - effect.mean(), named(noise))
    rows = of_all(sample).tables["evppi"] + ask(sample, thresholds=[1]).tables["evppi"]
    assert [each["evppi"] for each in rows] == [0] * 21
    assert all(each["se"] > 0 for each in rows)


def test_noise_beside_a_real_parameter_adds_no_value():
    added = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.standard_normal((21, 2000))
        sample = versus_nothing(rng.normal(size=2000), 0.25 * x[0], named(x))
        alone, among = ask(
            sample, thresholds=[1], evppi={"alone": ["x0"], "among": list(named(x))}
        ).tables["evppi"]
        added.append(among["evppi"] / alone["evppi"] - 1)
    # Least squares alone would add sqrt(1 + 20 / 2000 / 0.25**2) - 1, which is 8%.
    assert abs(np.mean(added)) < 0.03


def test_constant_and_collinear_parameters_are_harmless_and_reported():
    rng = np.random.default_rng(1)
    a, b, noise = rng.standard_normal((3, 5000))
    parameters = {"a": a, "b": b, "copy": a, "sum": (a + 2 * b).round(6), "one": np.ones(5000)}
    groups = {"plain": ["a", "b"], "all": list(parameters), "one": ["one"]}
    result = ask(versus_nothing(noise, a + b, parameters), thresholds=[1], evppi=groups)
    plain, everything, one = result.tables["evppi"]
    assert everything["evppi"] == approx(plain["evppi"], rel=0.01)
    assert (one["evppi"], one["se"], one["method"]) == (0, 0, "constant")
    check = row(result, "regressions", name="all")
    assert (check["constant"], check["collinear"]) == ("one", "copy, sum")
    assert check["r2_effect"] == approx(1, abs=1e-3)
    assert check["r2_cost"] < 0.01
    assert codes(result) == {"constant_parameters", "collinear_parameters"}


def test_the_small_difference_of_two_correlated_parameters_is_found():
    common, difference, noise = np.random.default_rng(1).standard_normal((3, 10_000))
    sample = versus_nothing(noise, difference - 0.2, named([common, common + 1e-3 * difference]))
    found = row(of_all(sample), "evppi")
    assert found["evppi"] == approx(normal_value(0.2, 1), abs=3 * found["se"])


def test_many_strategies_at_many_thresholds():
    rng = np.random.default_rng(4)
    slopes, offsets = rng.normal(size=(2, 12, 2)), rng.normal(0, 0.3, (2, 12, 1))
    x, far = rng.standard_normal((2, 20_000)), rng.standard_normal((2, 200_000))
    cost, effect = offsets + slopes @ x + rng.standard_normal((2, 12, 20_000))
    cost[1], effect[1] = cost[0], effect[0]
    sample = Sample(tuple("abcdefghijkl"), cost, effect, named(x))
    for found in ask(sample, thresholds=[0, 0.5, 2], evppi={"x": ["x0", "x1"]}).tables["evppi"]:
        exact_cost, exact_effect = np.delete(offsets + slopes @ far, 1, axis=1)
        net = found["threshold"] * exact_effect - exact_cost
        exact = net.max(axis=0).mean() - net.mean(axis=1).max()
        assert found["evppi"] == approx(exact, abs=3 * found["se"])


def test_a_fit_that_misses_says_so():
    x = np.random.default_rng(1).standard_normal((3, 10_000))
    result = of_all(versus_nothing(x[2], np.sign(x[0] * x[1]) + 0.1, named(x[:2])))
    found = row(result, "evppi")
    assert codes(result) == {"poor_fit"}
    assert row(result, "regressions")["adequate"] is False
    assert found["evppi"] == approx(0.45, abs=3 * found["se"])


@pytest.mark.parametrize("draws", [2, 4, 49])
def test_too_few_draws_give_no_number(draws):
    study = {"design": "one_arm_normal", "mean": "x1", "sd": 1, "n": [5]}
    population = {"per_year": 1, "years": 1, "discount": 0}
    sample = linear_normal(np.random.default_rng(1), draws)
    result = ask(sample, thresholds=[20_000], evsi={"s": study}, population=population)
    assert {(r["evppi"], r["method"]) for r in result.tables["evppi"]} == {(None, "too_few_draws")}
    assert (row(result, "evsi")["evsi"], result.tables["designs"]) == (None, [])
    assert codes(result) == {"too_few_draws"}


@pytest.mark.parametrize("seed", range(25))
def test_awkward_samples_keep_the_order_of_values(seed):
    rng = np.random.default_rng(seed)
    draws, strategies = rng.choice([60, 200, 1500]), rng.integers(2, 5)
    x = np.array(
        [
            rng.random(draws),
            rng.standard_cauchy(draws),
            np.arange(draws) == 7,
            rng.integers(0, 3, draws),
            1e9 + 1e-2 * rng.random(draws),
        ]
    )
    mix = rng.normal(size=(2, strategies, 5)) * (rng.random((2, strategies, 5)) < 0.4)
    cost, effect = mix @ ((x.T - x.mean(axis=1)) / x.std(axis=1)).T
    sample = Sample(tuple("abcd"[:strategies]), cost * (seed % 3 > 0), effect, named(x))
    groups = {name: [name] for name in named(x)} | {"all": list(named(x))}
    study = {"design": "one_arm_binomial", "probability": "x0", "n": [1, 2, 30, 10**7]}
    result = ask(sample, thresholds=[0, 1, 10], evppi=groups, evsi={"s": study})
    json.dumps(result.tables, allow_nan=False)
    for at in (0, 1, 10):
        evpi = row(result, "evpi", threshold=at)["evpi"]
        evppi = [r["evppi"] for r in result.tables["evppi"] if r["threshold"] == at]
        curve = [0, *(r["evsi"] for r in result.tables["evsi"] if r["threshold"] == at), evppi[0]]
        assert curve == sorted(curve)
        assert 0 <= min(evppi) <= max(evppi) <= evpi
        assert evppi[-1] == approx(evpi, rel=0.02, abs=1e-9)


def test_a_sample_too_large_to_look_at_whole():
    sample = linear_normal(np.random.default_rng(1), 300_000)
    found = row(ask(sample, thresholds=[20_000], evppi={"g": ["x1", "x2"]}), "evppi")
    assert found["evppi"] == approx(normal_value(500, np.hypot(1000, 800)), abs=3 * found["se"])
    assert found["se"] < 1.5


@pytest.mark.parametrize("memory", [0, 0.8])
def test_standard_errors_match_the_spread_over_seeds(memory):
    study = {"design": "one_arm_normal", "mean": "x1", "sd": 5, "n": [25]}
    asked = {"thresholds": [20_000], "evppi": {"x1": ["x1"], "x3": ["x3"]}, "evsi": {"s": study}}
    truth = normal_value(500, np.array([2.1e6**0.5, 1000, 600, 1000 * 0.5**0.5]))
    runs = [
        answers(ask(linear_normal(np.random.default_rng(seed), 5000, memory), seed, **asked))[1:]
        for seed in range(60)
    ]
    values, errors = np.array(runs).transpose(1, 0, 2)
    assert np.sqrt((((values - truth) / errors) ** 2).mean(axis=0)) == approx(1, abs=0.3)


def test_the_error_of_a_small_value_reaches_up_to_the_truth():
    truth, misses = normal_value(0.3, 0.15), 0
    for seed in range(60):
        x, other = np.random.default_rng(seed).standard_normal((2, 1000))
        found = row(of_all(versus_nothing(0.0, 0.3 + 0.15 * x + other, {"x": x})), "evppi")
        misses += abs(found["evppi"] - truth) > 2 * found["se"]
    assert misses <= 5
