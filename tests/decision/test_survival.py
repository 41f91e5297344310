import numpy as np
import pytest
from scipy import stats

from tests.decision.specs import codes, decision, example, failure, refusal, row, rows
from tests.support import run_spec


def survival(*states, cycles=120, length=0.25, rate=0.0, **fields):
    clock = {"cycles": cycles, "cycle_length": length, "discount": {"cost": rate, "effect": rate}}
    return {"survival": {**clock, "counting": "half_cycle", "states": states, **fields}}


def alive(curve, **fields):
    outcome = run_spec(decision(survival({"name": "alive", "until": curve}, **fields)))
    trace = rows(outcome, "trace", strategy="Old", state="alive")
    return np.array([[r["time"], r["occupancy"]] for r in trace]).T


def test_exponential_closed_forms():
    stable = {"family": "exponential", "rate": 0.9, "hazard_ratio": "hr"}
    overall = {"family": "exponential", "rate": "dying", "hazard_ratio": "hr"}
    model = survival(
        {"name": "stable", "until": stable, "cost": 1000, "effect": 0.8},
        {"name": "progressed", "until": overall, "effect": 0.5, "on_event": {"cost": 300}},
        cycles=5200,
        length=1 / 52,
        rate=0.035,
    )
    parameters = {"dying": {"dist": "uniform", "lower": 0.3, "upper": 0.5}}
    draws = run_spec(decision(model, parameters, {"hr": 1}, {"hr": 0.6})).draws
    force = np.log(1.035)
    for strategy, hr in (("Old", 1), ("New", 0.6)):
        first, last = 1 / (0.9 * hr + force), 1 / (draws["param_dying"] * hr + force)
        effect = 0.8 * first + 0.5 * (last - first)
        cost = 1000 * first + 300 * draws["param_dying"] * hr * last
        assert draws[f"effect_{strategy}"] == pytest.approx(effect, rel=3e-5)
        assert draws[f"cost_{strategy}"] == pytest.approx(cost, rel=2e-4)


@pytest.mark.parametrize(
    ("curve", "reference"),
    [
        ({"family": "weibull", "shape": 1.4, "scale": 6}, stats.weibull_min(1.4, scale=6)),
        ({"family": "weibull_ph", "shape": 2, "scale": 0.04}, stats.weibull_min(2, scale=5)),
        ({"family": "gompertz", "shape": 0.1, "rate": 0.05}, stats.gompertz(0.5, scale=10)),
        ({"family": "gompertz", "shape": 0, "rate": 0.2}, stats.expon(scale=5)),
        ({"family": "lognormal", "meanlog": 0, "sdlog": 0.7}, stats.lognorm(0.7)),
        ({"family": "loglogistic", "shape": 1.5, "scale": 4}, stats.fisk(1.5, scale=4)),
        ({"family": "gamma", "shape": 2.5, "rate": 0.5}, stats.gamma(2.5, scale=2)),
        ({"family": "generalised_gamma", "mu": 0, "sigma": 0.5, "q": 1}, stats.weibull_min(2)),
        ({"family": "generalised_gamma", "mu": 0, "sigma": 0.5, "q": -1}, stats.invweibull(2)),
        ({"family": "generalised_gamma", "mu": 0, "sigma": 0.5, "q": 0}, stats.lognorm(0.5)),
        ({"family": "generalised_gamma", "mu": 0, "sigma": 2, "q": 2}, stats.gamma(0.25, scale=4)),
        ({"family": "exponential", "rate": 0.01, "time_unit": "months"}, stats.expon(0, 1 / 0.12)),
    ],
)
def test_families_match_scipy(curve, reference):
    time, surviving = alive(curve)
    assert surviving == pytest.approx(reference.sf(time), abs=1e-12)


@pytest.mark.parametrize(("starts", "ends"), [(2, 6), (2.1, 2.1), (0, 0.1)])
def test_waning_is_the_integral_of_the_hazard_ratio(starts, ends):
    waning = {"starts": starts, "ends": ends}
    time, surviving = alive(
        {"family": "exponential", "rate": 0.1, "hazard_ratio": 0.5, "waning": waning}
    )
    after = time >= ends
    expected = np.exp(-0.1 * (time - 0.5 * (starts + ends) / 2))
    assert surviving[after] == pytest.approx(expected[after])
    assert surviving[time <= starts] == pytest.approx(np.exp(-0.05 * time[time <= starts]))


def test_no_hazard_falls_below_the_general_population():
    curve = {"family": "exponential", "rate": 0.2, "hazard_ratio": 0.5}
    time, surviving = alive(curve, background_mortality="0.01 * time")
    hazard = np.where(time < 10, 0.1 * time, 1 + 0.005 * (time**2 - 100))
    assert surviving == pytest.approx(np.exp(-hazard))


def test_crossing_curves_fail_unless_capped_and_then_warn():
    states = [
        {"name": "stable", "until": {"family": "loglogistic", "shape": 1, "scale": 1}},
        {"name": "progressed", "until": {"family": "exponential", "rate": 0.5}},
    ]
    assert "state 'stable', cycle 11" in failure(decision(survival(*states)))
    outcome = run_spec(decision(survival(*states, crossing="cap")))
    assert codes(outcome) == ["curves_capped"]
    assert min(r["occupancy"] for r in outcome.result.tables["trace"]) == 0


def test_wrong_coefficients():
    def spec(**curve):
        return decision(survival({"name": "alive", "until": {"family": "weibull", **curve}}))

    assert "['shape', 'scale']" in refusal(spec(shape=1, rate=2))
    assert "shape is -1, which is not above 0" in refusal(spec(shape=-1, scale=2))
    assert "depends on time" in refusal(spec(shape="time", scale=2))


def test_oncology_example_breaks_even_at_its_threshold():
    spec = example("oncology") | {"draws": 300, "scenarios": {}, "evppi": {}}
    found = row(run_spec(spec), "break_even")
    for column, table in (("base_case", "base_case"), ("probabilistic", "strategies")):
        spec["parameters"]["price_a_month"] = found[column]
        assert row(run_spec(spec), table, strategy="New drug")["icer"] == pytest.approx(30000)


def test_a_hazard_ratio_sees_whole_cycles():
    curve = {"family": "exponential", "rate": 0.01, "hazard_ratio": "ifelse(cycle == 1, 20, 1)"}
    time, surviving = alive(curve)
    assert surviving[1:] == pytest.approx(np.exp(-0.01 * (time[1:] + 19 * time[1])))


def test_warns_when_counting_shrinks_a_one_off_cost():
    state = {"name": "alive", "cost": "ifelse(cycle == 0, 300000, 0)"}
    state["until"] = {"family": "exponential", "rate": 0.1}
    outcome = run_spec(decision(survival(state, counting="half_cycle")))
    assert [each.code for each in outcome.result.warnings] == ["one_off_cost_weighted"]
