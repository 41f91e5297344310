"""Model selection on simulated trials."""

import numpy as np
import pytest

from benchmarks.networks import simulate_arms
from benchmarks.sepsis_trials import GROUPS, selection_spec, simulate_trials
from schemas.kinds import check_spec
from schemas.model_selection.family import Model
from tests.decision.specs import codes, refusal, row, rows
from tests.support import faults_of, run_spec


def trials(slope=0.4, tau=0.0, proxies=0):
    return simulate_trials(np.random.default_rng(1), slope, tau, proxies)


def spec_of(arms, *columns, **candidates):
    covariates = [{"column": name} for name in columns]
    return selection_spec(arms, candidates={"covariates": covariates, **candidates})


@pytest.fixture(scope="module")
def planted():
    return run_spec(selection_spec(trials(proxies=3)))


def test_a_planted_modifier_is_found(planted):
    found = row(planted, "single_candidates", candidate="duration")
    plain = row(planted, "single_candidates", type="none")
    assert found["key"] and found["tau"] < plain["tau"] / 2
    assert not row(planted, "single_candidates", candidate="daily_dose")["key"]
    for best in rows(planted, "models", best=True):
        assert "duration" in best["covariates"] or "proxy" in best["covariates"]
    assert (
        row(planted, "combinations", covariates="duration + proxy_1")["dic"] < plain["random_dic"]
    )
    assert {each["label"] for each in rows(planted, "effects")} == {
        each["label"] for each in rows(planted, "models", best=True)
    }


def test_marks_follow_the_dics_shown(planted):
    models = rows(planted, "models")
    lowest, plain = min(each["dic"] for each in models), models[1]["dic"]
    assert [each["step"] for each in models] == sorted(each["step"] for each in models)
    for each in models:
        assert each["data_points"] == 34
        assert each["best"] == (each["dic"] <= lowest + 3)
        if (each["step"], each["effects"], each["grouping"]) == (2, "fixed", None):
            assert each["key"] == (each["dic"] <= plain + 3)
            assert (
                bool(rows(planted, "models", effects="random", covariates=each["covariates"]))
                == each["key"]
            )


def test_a_row_is_the_meta_analysis_that_it_names(planted):
    alone = {"kind": "meta_analysis", "data": trials(proxies=3), "groups": GROUPS, "seed": 9}
    alone |= {"reference": "Albumin", "effects": "fixed", "covariates": [{"column": "jadad"}]}
    expected = row(planted, "models", label="fixed effects, jadad")["dic"]
    assert row(run_spec(alone), "fit")["dic"] == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("effects", ["fixed", "random"])
def test_the_dic_errs_by_about_its_stated_error(effects):
    spec = {"kind": "meta_analysis", "data": trials(), "groups": GROUPS, "effects": effects}
    fits = [row(run_spec(spec | {"seed": seed}), "fit") for seed in range(20)]
    stated = np.mean([each["dic_mcse"] for each in fits])
    assert 0.5 < np.std([each["dic"] for each in fits], ddof=1) / stated < 1.6
    assert effects == "random" or stated < 0.1


def test_the_dic_of_a_normal_fixed_effect_model_has_its_closed_form():
    means = np.random.default_rng(0).normal(size=(8, 2))
    data = [
        {"study": s, "treatment": "AB"[t], "mean": mean, "se": 0.5}
        for (s, t), mean in np.ndenumerate(means)
    ]
    spec = {"kind": "meta_analysis", "data": data, "likelihood": "normal", "effects": "fixed"}
    cochran_q = 8 * np.diff(means).var() / 0.5
    assert row(run_spec(spec), "fit")["dic"] == pytest.approx(cochran_q + 2 * 9, abs=0.05)


def test_without_heterogeneity_it_stops_at_step_1_unless_told_otherwise():
    stopped = run_spec(selection_spec(trials(slope=0)))
    assert [each["step"] for each in rows(stopped, "models")] == [1, 1]
    assert "no_heterogeneity" in codes(stopped)
    assert rows(run_spec(spec_of(trials(slope=0), "year", explore="always")), "models", step=2)


def test_it_says_when_no_candidate_helps():
    outcome = run_spec(spec_of(trials(), "daily_dose", "follow_up"))
    assert "no_candidate_helps" in codes(outcome)
    assert row(outcome, "models", label="random effects, no covariates")["best"]
    assert not rows(outcome, "models", effects="fixed", best=True)
    assert not rows(outcome, "models", beyond_chance=True)


def test_a_strong_modifier_that_leaves_heterogeneity_is_not_overlooked():
    rng = np.random.default_rng(1)
    data = [
        {"study": s, "treatment": t, "days": s % 6, "mean": mean, "se": 0.07}
        for s in range(30)
        for t, mean in (("C", 0.0), ("T", rng.normal(0.4 * (s % 6), 0.3)))
    ]
    spec = {"kind": "model_selection", "likelihood": "normal", "reference": "C", "data": data}
    outcome = run_spec(spec | {"candidates": {"covariates": ["days"]}})
    days = row(outcome, "single_candidates", candidate="days")
    assert (days["key"], days["beyond_chance"]) == (False, True)
    assert "no_candidate_helps" not in codes(outcome)


def test_a_covariate_that_is_key_by_chance_is_said_not_to_help(planted):
    outcome = run_spec(spec_of(trials(proxies=3), "baseline_risk"))
    lucky = row(outcome, "single_candidates", candidate="baseline_risk")
    assert (lucky["key"], lucky["beyond_chance"]) == (True, False)
    assert "no_candidate_helps" in codes(outcome)
    assert row(planted, "single_candidates", candidate="duration")["beyond_chance"]
    assert "no_candidate_helps" not in codes(planted)


def test_the_simplest_grouping_that_fits_is_key():
    arms = trials(slope=0)
    for arm in arms:
        arm["events"] //= 3 if arm["treatment"] == "IVIGAM" else 1
    spec = selection_spec(arms)
    spec["candidates"]["covariates"] = []
    key = row(run_spec(spec), "single_candidates", key=True)
    assert (key["candidate"], key["beyond_chance"]) == ("T3a", True)


def test_a_covariate_modifies_the_same_arms_under_every_grouping():
    family = check_spec(selection_spec(trials(), reference="Control")).data.family
    split = family.check(Model("fixed", "T4", ("jadad",))).spec
    assert split.reference == "Albumin"
    assert split.covariates[0].treatments == ["IVIGAM", "Standard IVIG"]


def test_studies_that_lack_a_value_are_dropped_from_every_model():
    arms = trials()
    arms[0]["year"] = arms[1]["year"] = arms[5]["duration"] = arms[6]["year"] = None
    spec = spec_of(arms, "duration", "year")
    checked = check_spec(spec)
    assert checked.read["studies_dropped"] == ["Simulated 1", "Simulated 3"]
    outcome = run_spec(checked.spec.model_dump(mode="json"))
    assert {each["data_points"] for each in rows(outcome, "models")} == {30}
    assert "studies_dropped" in codes(outcome)


def test_what_cannot_be_identified_is_reported_and_costs_no_study():
    arms = [arm | {"hours": 24 * arm["duration"], "same": 1, "none": None} for arm in trials()]
    arms[0]["same"] = arms[1]["same"] = None
    lumped = {"one": {"All": [*GROUPS["Control"], *GROUPS["IVIG"]]}}
    outcome = run_spec(spec_of(arms, "duration", "hours", "same", "none", groupings=lumped))
    refused = {each["covariates"] or each["grouping"] for each in rows(outcome, "not_fitted")}
    assert refused == {"same", "none", "one", "duration + hours"}
    assert codes(outcome).count("model_not_fitted") == 4
    assert {each["data_points"] for each in rows(outcome, "models")} == {34}


def test_the_limit_on_models_is_kept_and_reported():
    columns = ["duration", "proxy_1", "proxy_2", "proxy_3"]
    outcome = run_spec(spec_of(trials(proxies=3), *columns, max_models=13))
    assert len(rows(outcome, "models")) <= 13
    assert "model_limit" in codes(outcome)


def test_each_model_predicts_at_the_values_of_its_own_covariates():
    spec = spec_of(trials(), "duration", "year") | {"at": {"duration": 3}}
    assert {each["at[duration]"] for each in rows(run_spec(spec), "effects")} == {3}


def test_the_resolved_spec_resolves_to_itself():
    resolved = check_spec(selection_spec(trials())).spec
    assert check_spec(resolved.model_dump(mode="json")).spec == resolved


@pytest.mark.parametrize(
    ("change", "loc", "said"),
    [
        ({"covariates": [{"column": "dose"}]}, ("covariates", 0), "is not a column"),
        ({"covariates": [{"column": "year"}] * 2}, ("covariates", 1), "named twice"),
        ({"groupings": {"g": {"x": ["Albumen"]}}}, ("groupings", "g", "x"), "no treatment"),
        ({"covariates": [{"column": "year"}], "max_models": 3}, ("max_models",), "may take 5"),
    ],
)
def test_faults_of_candidates_name_them(change, loc, said):
    (fault,) = faults_of(selection_spec(trials(), candidates=change))
    assert fault.loc == ("candidates", *loc) and said in fault.message


def test_other_refusals():
    arms = trials()
    assert "name it" in refusal(selection_spec(arms, reference=None))
    assert "Select a model first" in refusal(selection_spec(arms, consistency="ume"))
    assert "no covariate or candidate 'dose'" in refusal(selection_spec(arms, at={"dose": 1}))
    arms[3]["year"] = "soon"
    assert faults_of(selection_spec(arms))[0].row == 4


def test_a_wide_table_is_read_as_its_arms():
    rows = [f"{s},1,2,{10 + s},{8 + s % 3},50,50,{s % 4}" for s in range(6)]
    wide = "\n".join(["study,t1,t2,r1,r2,n1,n2,x", *rows])
    spec = {"kind": "model_selection", "data": {"csv": wide}, "reference": "1"}
    checked = check_spec(spec | {"candidates": {"covariates": [{"column": "x"}]}})
    assert (checked.read["arms"], checked.read["not_fitted"]) == (12, {})


def test_the_cause_of_a_fault_stays_out_of_answers():
    spec = {"kind": "meta_analysis", "data": [arm | {"same": 1} for arm in trials()]}
    (fault,) = faults_of(spec | {"reference": "Albumin", "covariates": [{"column": "same"}]})
    assert fault.cause == "unidentified"
    assert "cause" not in fault.model_dump() | fault.model_json_schema()["properties"]


def test_the_baselines_of_a_large_network_add_little_error_to_a_random_effects_dic():
    arms = simulate_arms(np.random.default_rng(1), 100, 2, 0)
    random = row(run_spec({"kind": "meta_analysis", "data": arms}), "fit")
    assert random["dic_mcse"] < 0.35
