"""Options that are each right alone must be right together. All trials are simulated."""

import numpy as np
import pytest
from pytest import approx

from schemas.kinds import check_spec
from tests.support import faults_of, run_spec

FIXED = {"kind": "meta_analysis", "effects": "fixed", "reference": "P"}


def normal(mean, sd):
    return {"dist": "normal", "mean": mean, "sd": sd}


def contrasts(*studies, **columns):
    """Each study is `versus, treatment, diff, se`."""
    rows = [
        {"study": at, **arm, **{name: values[at] for name, values in columns.items()}}
        for at, (versus, treatment, diff, se) in enumerate(studies)
        for arm in (
            {"treatment": versus, "diff": None, "se": None},
            {"treatment": treatment, "diff": diff, "se": se},
        )
    ]
    return FIXED | {"likelihood": "normal", "measure": "odds_ratio", "data": rows}


def counts(*studies):
    """Each study gives its treatments' events in 1,000."""
    rows = [
        {"study": at, "treatment": name, "events": events, "n": 1000}
        for at, arms in enumerate(studies)
        for name, events in arms.items()
    ]
    return FIXED | {"data": rows}


def tables(spec):
    return run_spec(spec).result.tables


WITH_HEAD_TO_HEAD = counts(
    *({"P": 250 + 20 * at, "AB"[at % 2]: 200} for at in range(6)), {"A": 200, "B": 230}
)


def test_leaving_a_study_out_keeps_a_categorical_slopes_prior_the_same_way_round():
    studies = [("P", "A", diff, 0.3) for diff in (0, 0, 1, 1)]
    spec = contrasts(*studies, design=["blind", "blind", "open", "open"])
    spec |= {"covariates": [{"column": "design", "prior": normal(1, 0.1)}], "leave_one_out": True}
    assert [row["mean"] for row in tables(spec)["leave_one_out"]] == approx([0.5] * 4, abs=0.03)


def test_leaving_a_study_out_keeps_a_classes_prior():
    spec = contrasts(("P", "A", 0, 0.5), ("P", "A", 0, 0.5), ("P", "B", -1, 0.5))
    spec["priors"] = {"class_mean": normal(-1, 0.1), "class_sd": {"dist": "half_normal", "sd": 0.1}}
    left = tables(spec | {"classes": {"members": {"K": ["A", "B"]}}, "leave_one_out": True})
    alone = {"exclude_studies": [2], "classes": {"members": {"K": ["A"]}, "sd": [["K"]]}}
    expected = tables(spec | alone)["effects"][0]["mean"]
    assert left["leave_one_out"][-1]["mean"] == approx(expected, abs=0.03)


def test_a_narrow_prior_lets_no_indirect_evidence_into_the_direct():
    spec = contrasts(("P", "A", 0, 0.5), ("P", "B", 1, 0.1), ("B", "A", 0.5, 0.1))
    splits = tables(spec | {"consistency": "node_split", "priors": {"effect": normal(0, 0.5)}})
    (row,) = (it for it in splits["node_splits"] if (it["treatment"], it["versus"]) == ("A", "P"))
    assert (row["direct"], row["direct_sd"]) == approx((0, 0.5), abs=0.07)
    assert row["network_lower"] < row["network"] < row["network_upper"]


def test_risks_of_unknown_follow_up_are_not_carried_to_another_time():
    spec = counts(*({"P": 100 * at, "A": 60 + 25 * at} for at in range(1, 6)))
    spec |= {"link": "cloglog", "covariates": ["baseline_risk"]}
    (fault,) = faults_of(spec | {"absolute": {"baseline": 0.4, "time": 3}})
    assert fault.loc == ("absolute", "time")


def test_a_study_without_the_reference_shows_the_comparison_that_it_made():
    outcome = run_spec(WITH_HEAD_TO_HEAD | {"baselines": "exchangeable", "effects": "random"})
    (row,) = (row for row in outcome.result.tables["studies"] if row["study"] == "6")
    assert (row["treatment"], row["versus"]) == ("B", "A")
    assert row["observed"] == approx(np.log(230 / 770 * 4))
    own = outcome.draws["delta[6, B]"] - outcome.draws["delta[6, A]"]
    assert row["mean"] == approx(own.mean())


def test_the_size_of_active_arms_leaves_out_the_references_class():
    spec = counts(*[{"P": 300, "Q": 300, "A": 200}] * 4)
    for at, arm in enumerate(spec["data"]):
        arm["n"] += 100 * at
    spec["classes"] = {"members": {"C": ["P", "Q"], "D": ["A"]}, "effects": "independent"}
    spec["covariates"] = [{"column": "1/N", "size": "active", "interaction": "class"}]
    (regressor,) = check_spec(spec).data.regressors
    assert 1 / regressor.values[::3] == approx([arm["n"] for arm in spec["data"][2::3]])


def selection(spec, **candidates):
    candidates["explore"] = "always"
    return spec | {"kind": "model_selection", "effects": "random", "candidates": candidates}


def test_no_candidate_has_pooled_baselines_to_itself():
    spec = selection(WITH_HEAD_TO_HEAD, covariates=["baseline_risk"])
    (fault,) = faults_of(spec)
    assert 'use "exchangeable"' in fault.message
    assert not check_spec(spec | {"baselines": "exchangeable"}).warnings


@pytest.mark.parametrize(
    "named",
    [
        {"priors": {"treatments": {"A": normal(-1, 0.1)}}},
        {"classes": {"members": {"K": ["A", "C"]}}},
    ],
)
def test_a_split_group_does_not_leave_its_prior_to_one_member(named):
    spec = contrasts(*(("P", name, 0, 0.3) for name in "ABC")) | {"groups": {"A": ["A", "B"]}}
    (warning,) = check_spec(selection(spec | named, groupings={"apart": {}})).warnings
    assert "this grouping changes what it is" in warning.message


def test_a_slope_is_found_whatever_its_column_is_called():
    ages = [40, 50, 60, 70] * 2
    spec = contrasts(*(("P", "A", age / 20, 0.1) for age in ages), **{"age, years": ages})
    candidate = {"column": "age, years", "interaction": "independent"}
    assert any(
        row["beyond_chance"] for row in tables(selection(spec, covariates=[candidate]))["models"]
    )


def test_the_specs_own_slopes_are_no_candidates():
    x, z = [at // 2 % 4 for at in range(16)], [at // 8 for at in range(16)]
    studies = [
        ("P", "AB"[at % 2], x[at] + 0.13 * (at % 2) * (x[at] - 1.5) + 0.085 * z[at], 0.1)
        for at in range(16)
    ]
    spec = contrasts(*studies, x=x, z=z) | {"groups": {"G": ["A", "B"]}}
    spec["covariates"] = [{"column": "x", "interaction": "independent"}]
    models = tables(selection(spec, covariates=["z"], groupings={"apart": {}}))["models"]
    assert not any(row["beyond_chance"] for row in models)
