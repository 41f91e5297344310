import json

import numpy as np
import pytest
from pytest import approx

from models.appraisal.appraise import appraise, thresholds_for
from models.appraisal.frontier import frontier
from models.appraisal.population import people
from models.appraisal.sample import Sample
from models.control import Control
from schemas.appraisal.spec import Population
from tests.appraisal.problems import ades, linear_normal
from tests.appraisal.support import Questions, ask, codes, row, versus_nothing


def statuses(**points):
    rows = frontier(list(points), *np.array(list(points.values()), float).T)
    return {each["strategy"]: (each["status"], each["icer"]) for each in rows}


def test_dominance_and_extended_dominance():
    assert statuses(e=(900, 6), d=(310, 2), c=(300, 4), b=(250, 2.5), a=(100, 2)) == {
        "a": ("frontier", None),
        "b": ("extendedly_dominated", None),
        "c": ("frontier", 100),
        "d": ("dominated", None),
        "e": ("frontier", 300),
    }


def test_rounding_neither_breaks_a_tie_nor_makes_an_icer():
    assert statuses(a=(1, 0.3), b=(2, 0.1 + 0.2))["b"] == ("dominated", None)
    assert statuses(a=(0.3, 1), b=(0.1 + 0.2, 2)) == {
        "a": ("dominated", None),
        "b": ("frontier", None),
    }
    twins = statuses(a=(0, 0), b=(0.3, 1), c=(0.1 + 0.2, 1))
    assert twins["b"] == twins["c"] == ("frontier", 0.3)
    in_line = statuses(**{f"s{k}": (0.7 * k, 0.1 * k) for k in range(1, 9)})
    assert [icer for _, icer in in_line.values()] == approx([None] + [7] * 7)


@pytest.mark.parametrize("seed", range(30))
def test_tables_match_exact_arithmetic_on_samples_full_of_ties(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 7), rng.choice([2, 3, 40, 300])
    cost, effect = rng.integers(-3, 4, shape), rng.integers(-2, 3, shape)
    levels = np.unique(rng.integers(0, 6, 5))
    names = tuple("abcdef"[: shape[0]])
    # Tenths are inexact as floats, so ties survive only if rounding is allowed for.
    result = ask(Sample(names, cost * 0.1 + 7, effect * 0.1 + 0.3), thresholds=levels.tolist())
    for at in levels:
        net = at * effect - cost
        best, total = net == net.max(axis=0), net.sum(axis=1)
        rows = [row(result, "ceac", threshold=at, strategy=name) for name in names]
        assert [r["probability"] for r in rows] == approx((best / best.sum(0)).mean(1), abs=1e-7)
        assert [r["optimal"] for r in rows] == (total == total.max()).tolist()
        evpi = 0.1 * (net.max(axis=0).sum() - total.max()) / shape[1]
        assert row(result, "evpi", threshold=at)["evpi"] == approx(evpi, abs=1e-12)
        on_frontier = {
            r["strategy"] for r in result.tables["strategies"] if r["status"] == "frontier"
        }
        assert on_frontier & {r["strategy"] for r in rows if r["optimal"]}
    json.dumps(result.tables, allow_nan=False)


def test_the_likeliest_strategy_need_not_be_optimal():
    result = ask(versus_nothing(100.0, np.array([0, 0, 0, 0, 1.0])), thresholds=[1000])
    assert row(result, "ceac", strategy="old")["probability"] == 0.8
    assert row(result, "ceaf")["strategy"] == "new"
    assert row(result, "evpi")["evpi"] == approx(80)


def test_evpi_of_independent_draws_has_the_usual_standard_error():
    sample = linear_normal(np.random.default_rng(1), 40_000)
    loss = np.maximum(sample.cost[1] - 20_000 * sample.effect[1], 0)
    found = row(ask(sample, thresholds=[0, 20_000, 90_000], evppi={}), "evpi", threshold=20_000)
    assert (found["evpi"], found["se"]) == approx((loss.mean(), loss.std(ddof=1) / 200))


def test_sorted_draws_are_not_taken_for_a_slow_chain():
    sample = linear_normal(np.random.default_rng(1), 5000)
    ordered = sample.in_order(np.argsort(20_000 * sample.effect[1] - sample.cost[1]))
    plain, again = (ask(each, thresholds=[20_000]) for each in (sample, ordered))
    assert (codes(plain), codes(again)) == (set(), {"draws_in_order"})
    assert row(again, "evpi") == approx(row(plain, "evpi"))
    for before, after in zip(plain.tables["evppi"], again.tables["evppi"], strict=True):
        assert after["evppi"] == approx(before["evppi"], rel=1e-6)
        assert after["se"] == approx(before["se"], rel=0.35, abs=1e-3)


def test_order_of_columns_and_units_change_nothing():
    sample = ades(np.random.default_rng(2), 4000)
    other = Sample(
        sample.strategies[::-1],
        sample.cost[::-1] * 100 + 1e6,
        sample.effect[::-1] * 365,
        {name: x * 1e-6 if "log" in name else x for name, x in reversed(sample.parameters.items())},
    )

    def answers(sample, scale, sd):
        study = {"design": "one_arm_normal", "mean": "log_or", "sd": sd, "n": [20, 200]}
        groups = {"one": ["log_or"], "all": list(sample.parameters)}
        levels = [40_000 * scale, 75_000 * scale]
        tables = ask(sample, thresholds=levels, evppi=groups, evsi={"s": study}).tables
        return np.array([(r[k], r["se"]) for k in ("evpi", "evppi", "evsi") for r in tables[k]])

    assert answers(other, 100 / 365, 3e-6) / 100 == approx(answers(sample, 1, 3), rel=1e-5)


@pytest.mark.parametrize("icer", [0.003, 7, 158.66, 19_744, 35_400, 2.6e7])
def test_default_thresholds_are_round_and_reach_twice_the_icer(icer):
    levels = thresholds_for([versus_nothing(np.full(2, icer), 1.0)], Questions())
    assert 70 <= len(levels) <= 144
    assert (20_000 in levels) == (icer > 10_000)
    assert levels[0] == 0
    assert levels[-2] < 2 * icer <= levels[-1]
    step = levels[-1] - levels[-2]
    assert f"{step:.6e}"[:8] in ("1.000000", "2.000000", "2.500000", "4.000000", "5.000000")


def test_default_thresholds_without_an_icer_and_across_samples():
    dominant, dear = (versus_nothing(np.full(2, cost), 1.0) for cost in (-1.0, 50_000.0))
    assert thresholds_for([dominant], Questions()) == list(range(0, 50_001, 500))
    assert thresholds_for([dominant, dear], Questions())[-1] == 100_000


def test_population_is_discounted_yearly_from_year_zero():
    assert people(Population(per_year=100, years=2.5, discount=0)) == 250
    ten = Population(per_year=100, years=10, discount=0.035)
    assert people(ten) == approx(sum(100 / 1.035**year for year in range(10)))
    assert people(ten, 8.5) == approx(50 / 1.035**8 + 100 / 1.035**9)
    assert people(ten, 11) == 0


def test_progress_is_reported_in_every_stage():
    stages = set()
    spec = Questions(evsi={"s": {"design": "one_arm_normal", "mean": "x1", "sd": 1, "n": [5]}})
    rng = np.random.default_rng(1)
    appraise(linear_normal(rng, 500), spec, rng, Control(60, lambda stage, _: stages.add(stage)))
    assert stages == {"acceptability", "evppi", "evsi"}
