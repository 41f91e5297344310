"""Published samples, problems with a known truth, and inputs that trip other tools."""

import json
from functools import cache

import numpy as np
import pytest
from pytest import approx

from schemas.faults import InvalidSpec
from tests.appraisal.problems import answers, questions, simulate
from tests.appraisal.support import ask, row, uploaded
from tests.support import hard_input, shared

SAMPLES = ["chemo", "vaccine", "smoking"]


def case_of(part, name):
    cases = json.loads(shared("data/psa/cases.json").read_text())[part]
    return next(case for case in cases if case["id"] == name)


@cache
def sample_of(name):
    return uploaded({"csv": shared(f"data/psa/{name}.csv").read_text()})


@pytest.mark.parametrize("name", SAMPLES)
def test_icer_ceac_and_evpi(name):
    case = case_of("samples", name)
    known = case["own_calculation"]
    levels = [each["threshold"] for each in known["by_threshold"]]
    result = ask(sample_of(name), thresholds=levels, evppi={})
    efficient = [r for r in result.tables["strategies"] if r["status"] == "frontier"]
    assert [r["strategy"] for r in efficient] == known["frontier"]
    icers = {f"{r['strategy']}_vs_{r['versus']}": r["icer"] for r in efficient[1:]}
    assert icers == approx(known["icer"], rel=1e-6)
    for each in known["by_threshold"]:
        at = each["threshold"]
        ceac = [row(result, "ceac", threshold=at, strategy=s) for s in case["strategies"]]
        assert [r["probability"] for r in ceac] == approx(each["ceac"])
        assert row(result, "ceaf", threshold=at)["strategy"] == each["best"]
        assert row(result, "evpi", threshold=at)["evpi"] == approx(each["evpi"], rel=1e-6)
    assert not result.warnings


@pytest.mark.parametrize("name", SAMPLES)
def test_evppi_agrees_with_other_regressions(name):
    case = case_of("samples", name)
    for each in case["own_calculation"]["evppi"] + case["published"].get("evppi", []):
        result = ask(
            sample_of(name), thresholds=[each["threshold"]], evppi={"g": each["parameters"]}
        )
        others = [each[k] for k in ("mgcv", "gam", "gam_additive", "earth") if k in each]
        slack = row(result, "evppi")["se"]
        if others:
            assert min(others) - slack <= row(result, "evppi")["evppi"] <= max(others) + slack


def test_evsi_of_the_chemotherapy_trial():
    known = case_of("samples", "chemo")["own_calculation"]["evsi"]["by_n"]
    arms = {"baseline": "p_side_effects_t1", "treated": "p_side_effects_t2"}
    study = {"design": "two_arm_binomial", **arms, "n": [each["n"] for each in known]}
    result = ask(sample_of("chemo"), thresholds=[20_000], evppi={}, evsi={"trial": study})
    assert [r["evsi"] for r in result.tables["evsi"]] == approx(
        [each["value"] for each in known], abs=0.02 * row(result, "evpi")["evpi"]
    )


@pytest.mark.parametrize("name", ["brennan", "ades", "linear_normal"])
def test_known_truth(name):
    case = case_of("known_truth", name)
    asked, truth = questions(case)
    result = ask(simulate(case, np.random.default_rng(1), 10_000), **asked)
    _, values, errors = answers(result)
    assert (abs(values - truth) <= np.maximum(3 * errors, 0.02 * truth[0])).all()
    assert all(check["adequate"] for check in result.tables["regressions"])


def hard(name):
    spec = hard_input(name)
    return ask(uploaded(spec["psa"]), thresholds=spec.get("thresholds"))


def test_hard_frontiers():
    def statuses(name):
        return {r["strategy"]: (r["status"], r["icer"]) for r in hard(name).tables["strategies"]}

    beaten = ("dominated", None)
    assert statuses("tie_in_effect") == {"Q": ("frontier", None), "P": beaten, "R": beaten}
    assert statuses("extended_dominance") == {
        "P": ("frontier", None),
        "Q": ("extendedly_dominated", None),
        "R": ("frontier", 10_000),
        "S": beaten,
        "T": ("frontier", 40_000),
    }


def test_hard_acceptability():
    twins, unlikely = hard("identical_strategies"), hard("likeliest_is_not_best")
    assert [r["probability"] for r in twins.tables["ceac"]] == [0.5, 0.5]
    assert row(twins, "evpi")["evpi"] == 0
    assert row(unlikely, "ceac", optimal=False)["probability"] == 0.75
    assert row(unlikely, "evpi")["evpi"] == 750


def test_a_ragged_table():
    with pytest.raises(InvalidSpec) as refusal:
        hard("ragged_psa")
    assert [(fault.row, fault.column) for fault in refusal.value.faults] == [(3, "effect_Q")]
