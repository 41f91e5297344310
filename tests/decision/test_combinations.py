"""Features that are each right alone must be right together. All trials are simulated."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit

from models.control import ModelFailure
from schemas.faults import InvalidSpec
from schemas.kinds import check_spec
from tests.support import faults_of, run_spec

COUNTS = [(60, 30, 50), (60, 58, 70), (62, 42, 55), (58, 35, 65), (60, 66, 60), (61, 25, 45)]
ARMS = [
    {"study": f"S{at}", "treatment": name, "events": events, "n": 200, "age": age}
    for at, (*both, age) in enumerate(COUNTS, 1)
    for name, events in zip("PD", both, strict=True)
]
RANDOM = {"kind": "meta_analysis", "reference": "P", "data": ARMS}
RANDOM["priors"] = {"tau": {"dist": "half_normal", "sd": 0.3}}
BY_AGE = RANDOM | {"effects": "fixed", "priors": {}, "covariates": [{"column": "age"}]}
COMPARED = {"strategy": "New", "versus": "Old", "threshold": 20_000}
AT_AGE = {"treatment": "D", "at": {"age": "age"}}


def decision(source, effect, **fields):
    return {
        "kind": "decision",
        "sources": {"trials": source},
        "parameters": {"age": 57, "lor": {"source": "trials", **effect}},
        "strategies": {"Old": {"set": {"d": 0, "c": 0}}, "New": {"set": {"d": "lor", "c": 1000}}},
        "model": {"cost": "c", "effect": "1 - invlogit(logit(0.3) + d)"},
        "thresholds": [20_000],
        "draws": 2000,
        "evppi": {},
        **fields,
    }


def varied(**changes):
    return {"varied": {"sources": {"trials": changes}}}


@pytest.mark.parametrize(
    "changes", [{}, {"groups": {"Control": ["Placebo"]}}], ids=["as it is", "grouped"]
)
def test_fewer_studies_do_not_move_a_sources_reference(changes):
    pairs = [("Placebo", "A")] * 2 + [("Placebo", "B")] * 2 + [("A", "B")]
    arms = [
        {"study": f"S{at}", "treatment": name, "events": 200 + 100 * (name == "Placebo"), "n": 1000}
        for at, pair in enumerate(pairs)
        for name in pair
    ]
    source = {"kind": "meta_analysis", "effects": "fixed", "data": arms}
    scenarios = varied(exclude_studies=["S2", "S3"], **changes)
    tables = run_spec(decision(source, {"quantity": "d[B]"}, scenarios=scenarios)).result.tables
    effects = [row["effect"] for row in tables["scenario_strategies"] if row["strategy"] == "New"]
    assert effects == pytest.approx([0.8, 0.8], abs=0.005)


def test_a_scenario_of_fixed_effects_has_none_that_are_random():
    effect = {"treatment": "D", "summary": "study", "study": ["S1", "S3"], "predictive": True}
    spec = decision(RANDOM, effect, scenarios=varied(effects="fixed"))
    assert [each.effects for each in check_spec(spec).needs.values()] == ["random", "fixed"]


def test_a_base_value_cannot_cut_an_effect_off_from_its_covariate():
    (fault,) = faults_of(decision(BY_AGE, AT_AGE | {"base": -0.5}))
    assert fault.loc == ("parameters", "lor", "base")


@pytest.mark.parametrize(
    ("effect", "own"),
    [
        (AT_AGE, {"age": 57}),
        ({"quantity": "d[D]"}, {"lor": {"source": "trials", "quantity": "d[D]"}}),
    ],
)
def test_subgroups_do_not_split_one_effects_bar(effect, own):
    def bar(**fields):
        spec = decision(BY_AGE, effect, one_way=COMPARED, **fields)
        (row,) = run_spec(spec).result.tables["one_way"]
        return row

    alike = {name: {"weight": 0.5, "parameters": own} for name in "ab"}
    assert bar(subgroups=alike) == pytest.approx(bar())


def test_a_break_even_effect_is_still_averaged_over_settings():
    search = COMPARED | {"parameter": "lor", "between": [-2, 1]}
    effect = {"treatment": "D", "summary": "distribution"}
    outcome = run_spec(decision(RANDOM, effect, break_even=[search]))
    scores, weights = np.polynomial.hermite_e.hermegauss(30)
    departures = outcome.draws["heterogeneity_lor"][:, None] * scores

    def gain(mean):
        risk = np.average(expit(logit(0.3) + mean + departures), 1, weights).mean()
        return 20_000 * (0.3 - risk) - 1000

    found = outcome.result.tables["break_even"][0]["probabilistic"]
    assert found == pytest.approx(brentq(gain, -2, 1), abs=1e-3)


def test_a_study_cannot_take_two_effects_of_one_setting_as_independent():
    rng = np.random.default_rng(1)
    rows = [
        {"cost_A": 0, "effect_A": b, "cost_B": 0, "effect_B": c, "param_b": b, "param_c": c}
        | {"heterogeneity_b": tau, "heterogeneity_c": tau}
        for b, c, tau in rng.uniform(size=(500, 3)).tolist()
    ]
    study = {"design": "two_arm_normal", "baseline": "b", "treated": "c", "sd": 1, "n": [10]}
    with pytest.raises(ModelFailure, match="vary together"):
        run_spec({"kind": "decision", "psa": rows, "evsi": {"trial": study}})


def test_a_group_means_the_same_when_a_job_is_reused():
    normal = {"dist": "normal", "mean": 0, "sd": 1}
    subgroups = {"mild": {"weight": 0.2}, "severe": {"weight": 0.8, "parameters": {"lor": normal}}}
    model = decision({}, {}, subgroups=subgroups) | {"sources": {}, "parameters": {"lor": normal}}
    reuse = {"kind": "decision", "psa": {"job": "model"}, "evppi": {"effect": ["lor"]}}
    checked = check_spec(reuse, {"model": check_spec(model).spec}.get)
    assert checked.spec.evppi == {"effect": ["lor", "lor[severe]"]}


def test_a_quantity_is_not_inherited_from_a_source_with_another_reference():
    scenarios = {"turned": {"sources": {"trials": RANDOM | {"reference": "D"}}}}
    faults = faults_of(decision(RANDOM, {"quantity": "d[D]"}, scenarios=scenarios))
    assert any("another reference or control" in fault.message for fault in faults)
    own = {
        "lor": {"source": "trials", "quantity": "tau"},
        "age": {"source": "trials", "quantity": "d[D]"},
    }
    subgroups = {name: {"weight": 0.5, "parameters": own} for name in "ab"}
    spec = decision(RANDOM, {"quantity": "tau"}, scenarios=scenarios, subgroups=subgroups)
    assert any("another reference or control" in fault.message for fault in faults_of(spec))


def test_a_scenario_may_split_the_group_of_the_default_reference():
    arms = [arm | {"treatment": "Q"} if at in (0, 2) else arm for at, arm in enumerate(ARMS)]
    source = {"kind": "meta_analysis", "data": arms, "groups": {"Control": ["P", "Q"]}}
    effect = {"treatment": "D", "versus": "P", "summary": "mean"}
    needs = check_spec(decision(source, effect, scenarios=varied(groups={}))).needs
    assert [each.reference for each in needs.values()] == ["Control", "P"]


PATIENTS = [
    {"arm": "AB"[at % 2], "cost": at % 7, "other": at, "effect": at % 5} for at in range(40)
]
TRIAL = {"kind": "trial_cea", "data": PATIENTS, "control": "A"}


def test_a_stored_jobs_priors_are_not_carried_to_other_data():
    scenarios = varied(columns={"cost": "other"})
    spec = decision({"job": "trial"}, {"quantity": "delta_cost[B]"}, scenarios=scenarios)
    with pytest.raises(InvalidSpec, match="keeps the priors"):
        check_spec(spec, {"trial": check_spec(TRIAL).spec}.get)


def test_an_effect_of_which_less_is_better_is_not_taken_in_silence():
    spec = decision(TRIAL | {"better": "lower"}, {"quantity": "delta_effect[B]"})
    assert "lower_is_better" in [warning.code for warning in check_spec(spec).warnings]
