import numpy as np
import pytest

from tests.decision.specs import codes, decision, failure, markov, refusal, row, rows
from tests.support import hard_input, run_spec

P = {"p": {"dist": "beta", "alpha": 20, "beta": 80}}


def test_one_off_cost_gets_no_half_cycle_correction():
    outcome = run_spec(hard_input("nobody_dies"))
    found = [(r["cost"], r["effect"]) for r in outcome.result.tables["strategies"]]
    assert found == [(0, 12), (250, 12)]


def test_known_overflow_is_refused_with_state_and_cycle():
    message = refusal(hard_input("probabilities_overflow_late"))
    assert "state 'well', cycle 7" in message


@pytest.mark.parametrize(
    ("to", "said"),
    [
        ({"dead": "0.15 * time + p / 1000", "well": "rest"}, "cycle 7: the probability of moving"),
        ({"dead": "p * (3 - time)", "well": "rest"}, "cycle 4: the probability of moving"),
        ({"dead": "p", "well": 0.8}, "cycle 1: the probabilities"),
        ({"dead": "p * sqrt((5 - time) / 9)", "well": "rest"}, "at character 5 of"),
        ({"dead": "p / 1000 + cycle_in_state / 5", "well": "rest"}, "(cycle 5 in the state)"),
        ({"dead": "rate_to_prob(p * (2 - time) / 9)", "well": "rest"}, "cycle 3: the probability"),
        ({"dead": {"p": "p", "cost": "p / (time - 2)"}, "well": "rest"}, "cycle 2: the cost"),
    ],
)
def test_unsound_draw_fails_with_its_place(to, said):
    message = failure(decision(markov({"well": {"to": to}, "dead": {}}), P))
    assert "Strategy 'Old', node 'model', state 'well'" in message
    assert said in message


@pytest.mark.parametrize("counting", ["start", "end", "half_cycle"])
def test_geometric_closed_form_with_separate_discounts(counting):
    well = {"cost": 100, "effect": 0.8, "to": {"dead": {"p": "p", "cost": 50}, "well": "rest"}}
    states = {"well": well, "dead": {"on_entry": {"cost": {"funeral": 7}}}}
    discount = {"cost": 0.05, "effect": 0.01}
    model = markov(states, 40, cycle_length="1 / 4", discount=discount, counting=counting)
    outcome = run_spec(decision(model, P, draws=1300))
    p = outcome.draws["param_p"]

    def years(rate):
        ratio = (1 - p) / (1 + rate) ** 0.25
        share = {"start": 1, "end": ratio, "half_cycle": (1 + ratio) / 2}[counting]
        return share * (1 - ratio**40) / (1 - ratio) / 4

    ratio = (1 - p) / 1.05**0.25
    deaths = p / 1.05**0.25 * (1 - ratio**40) / (1 - ratio)
    assert outcome.draws["cost_Old"] == pytest.approx(100 * years(0.05) + 57 * deaths, rel=1e-12)
    assert outcome.draws["effect_Old"] == pytest.approx(0.8 * years(0.01), rel=1e-12)
    for quantity, rate in (("life_years", 0.01), ("undiscounted_life_years", 0)):
        found = row(outcome, "totals", strategy="Old", quantity=quantity)
        assert found["mean"] == pytest.approx(years(rate).mean())
    funeral = row(outcome, "costs", strategy="New", category="funeral")
    assert funeral["mean"] == pytest.approx(7 * deaths.mean())
    trace = rows(outcome, "trace", strategy="Old", state="well")
    assert [r["occupancy"] for r in trace] == pytest.approx(0.8 ** np.arange(41))


@pytest.mark.parametrize(
    "rate", ["p * time / 200", "p * time", "(time - 0.5) * 40 * p", "1e-12 * p * time"]
)
@pytest.mark.parametrize("form", ["rate_to_prob({})", "rate_to_prob({} * 2, 0.5)", "1 - exp(-{})"])
def test_rates_that_change_with_time(rate, form):
    states = {"well": {"effect": 1, "to": {"dead": form.format(rate), "well": "rest"}}, "dead": {}}
    outcome = run_spec(decision(markov(states, 100), P))
    hazard = eval(rate, {"p": outcome.draws["param_p"], "time": np.arange(1, 101)[:, None]})
    expected = np.exp(-hazard.cumsum(axis=0)).sum(axis=0)
    assert outcome.draws["effect_Old"] == pytest.approx(expected, rel=1e-11, abs=1e-14)


@pytest.mark.parametrize(
    ("dying", "cost"),
    [
        ("p * (1 + time / 90) / cycle_in_state", "100 / (1 + time_in_state)"),
        ("p * (1 + (cycle_in_state <= 3))", "10 + 90 * (time_in_state < 1)"),
        ("p * min(time_in_state, 2.2) / 3", "5 * (cycle_in_state == 4)"),
        ("p * (cycle - cycle_in_state + 1) ** -0.5", "(time - time_in_state) ** 0.5"),
    ],
)
def test_time_in_state_matches_a_loop_over_every_stay(dying, cost):
    cycles, length = 150, 0.5
    states = {
        "well": {"to": {"sick": 0.1, "well": "rest"}},
        "sick": {"cost": cost, "to": {"dead": dying, "well": 0.05, "sick": "rest"}},
        "dead": {},
    }
    start = {"sick": 0.25, "well": "rest"}
    model = markov(states, cycles, cycle_length=length, start=start, counting=[1] * (cycles + 1))
    outcome = run_spec(decision(model, P, draws=600))

    def value(formula, p, cycle, stay):
        clocks = {"cycle": cycle, "time": cycle * length, "time_in_state": stay * length}
        return eval(formula, {"p": p, "cycle_in_state": stay, "min": np.minimum, **clocks})

    for draw in (0, 599):
        p, well, sick = outcome.draws["param_p"][draw], 0.75, np.array([0.25])
        total = 0.25 * value(cost, p, 0, 0)
        for cycle in range(1, cycles + 1):
            staying = 0.95 - value(dying, p, cycle, np.arange(1, cycle + 1))
            well, sick = 0.9 * well + 0.05 * sick.sum(), np.append(0.1 * well, sick * staying)
            total += (sick * value(cost, p, cycle, np.arange(cycle + 1))).sum()
        assert outcome.draws["cost_Old"][draw] == pytest.approx(total * length, rel=1e-11)


def test_varying_the_length_of_a_stay_is_not_cut_short():
    model = markov({"well": {"cost": "c * (time_in_state <= treated_for)"}})
    one_way = {
        "strategy": "New",
        "versus": "Old",
        "threshold": 0,
        "ranges": {"treated_for": [1, 8]},
    }
    outcome = run_spec(decision(model, {"treated_for": 2}, {"c": 0}, {"c": 1}, one_way=one_way))
    assert row(outcome, "one_way")["net_benefit_high"] == -8


def test_time_is_exact_at_round_values():
    model = markov({"well": {"effect": "time <= 0.3"}}, cycle_length=0.1)
    assert run_spec(decision(model)).draws["effect_Old"][0] == pytest.approx(0.3)


def test_lookups_step_interpolate_and_refuse_keys_outside():
    table = {"data": {"csv": "age,u\n62,0.5\n60,1\n"}, "key": "age", "value": "u"}

    def spec(between, age, cycles):
        model = markov({"well": {"effect": f"u({age} + time)"}}, cycles)
        return decision(model, lookups={"u": {**table, "between": between}})

    assert run_spec(spec("step", 60, 3)).draws["effect_Old"][0] == 2
    assert run_spec(spec("step", 59, 1)).draws["effect_Old"][0] == 1
    assert run_spec(spec("linear", 60, 2)).draws["effect_Old"][0] == 1.25
    assert "covers keys from 60 to 62" in refusal(spec("linear", 60, 3))
    assert "covers keys from 60 upwards" in refusal(spec("step", 50, 3))


@pytest.mark.parametrize(
    "first",
    [
        {"cost": 500, "to": {"well": 1}},
        {"cost": "20 + ifelse(cycle == 0, 500, 0)", "to": {"well": 0.5, "first": "rest"}},
    ],
)
def test_warns_when_counting_halves_a_one_off_cost(first):
    states = {"first": first, "well": {"effect": 1}}
    halved = run_spec(decision(markov(states, counting="half_cycle")))
    assert codes(halved) == ["one_off_cost_weighted"]
    assert codes(run_spec(decision(markov(states, counting="start")))) == []


@pytest.mark.parametrize(
    ("name", "effect", "years"),
    [
        ("D", "zero", 1),
        ("D", "-(cycle_in_state == 0)", 1),
        ("Dead", "-p", 1),
        ("CV death", "0 * p", 1),
        ("cured", "p", 10),
        ("able-bodied", "p", 10),
        ("near death", 0.2, 10),
        ("FatalStroke", "-p", 1),
        ("non-fatal stroke", "p", 10),
        ("Death", -0.1, 1),
        ("vegetative", "-p", 10),
    ],
)
def test_the_dead_live_no_years_whatever_their_effect_is_called(name, effect, years):
    states = {"well": {"effect": 1, "to": {name: 1}}, name: {"effect": effect}}
    outcome = run_spec(decision(markov(states, counting="start"), P | {"zero": 0}))
    assert row(outcome, "totals", strategy="Old", quantity="life_years")["mean"] == years


def test_a_rate_needs_no_value_at_a_count_without_weight():
    line = {"data": [{"x": 0, "y": 0}, {"x": 9, "y": 9}], "key": "x", "value": "y"}
    model = markov({"well": {"effect": "line(time)"}}, counting="start")
    outcome = run_spec(decision(model, lookups={"line": line | {"between": "linear"}}))
    assert row(outcome, "strategies", strategy="Old")["effect"] == 45


@pytest.mark.parametrize("name", ["vegetative", "worse than death", "stroke, fatal"])
def test_a_lasting_loss_must_say_whether_it_is_lived(name):
    states = {"well": {"effect": 1, "to": {name: 1}}, name: {"effect": -0.1}}
    assert '"alive": true or false' in refusal(decision(markov(states)))
    states[name]["alive"] = True
    outcome = run_spec(decision(markov(states, counting="start")))
    assert row(outcome, "totals", strategy="Old", quantity="life_years")["mean"] == 10


def test_a_tunnel_that_costs_a_death_adds_no_life():
    states = {"well": {"effect": 1, "to": {"cancer death": 1}}, "dead": {}}
    states["cancer death"] = {"cost": 5000, "to": {"dead": 1}}
    outcome = run_spec(decision(markov(states, counting="start")))
    assert row(outcome, "totals", strategy="Old", quantity="life_years")["mean"] == 1


@pytest.mark.parametrize("length", ["1 / 12", 0.1, "7 / 365.25"])
def test_a_time_is_compared_as_its_cycle_is(length):
    costs = {
        f"{n} {sign}": f"(time {sign} {n} * cycle_length) != (cycle {sign} {n})"
        for n in range(1, 9)
        for sign in ("<", "<=", "==")
    }
    outcome = run_spec(decision(markov({"well": {"cost": costs}}, cycle_length=length)))
    assert row(outcome, "base_case", strategy="Old")["cost"] == 0


def test_warns_when_short_cycles_shrink_a_cost_on_arrival():
    dead = {"cost": "ifelse(cycle_in_state == 0, 12000, 0)"}
    states = {"well": {"effect": 1, "to": {"dead": 0.1, "well": "rest"}}, "dead": dead}
    assert codes(run_spec(decision(markov(states)))) == []
    (warning,) = run_spec(decision(markov(states, cycle_length="1 / 12"))).result.warnings
    assert "on_entry" in warning.message and "0.08333" in warning.message
