"""The meta-analysis entries of the hard inputs kept beside the repository."""

import pytest

from tests.meta_analysis.support import assert_alike, codes, contrast
from tests.support import faults_of, hard_input, run_spec


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("two_islands", [(None, "(A, B) and (C, D)")]),
        ("one_arm_study", [(5, "'S3' has one arm")]),
        (
            "continuity_corrected",
            [(5, "no continuity correction"), (6, "no continuity correction")],
        ),
        ("several_faults", [(5, "above n"), (6, "negative"), (7, "treatment is empty")]),
        ("zero_standard_error", [(2, "se must be above 0")]),
        ("three_arm_contrasts_no_baseline_se", [(1, "Give the baseline arm's own se")]),
        ("three_arm_contrasts_impossible_se", [(1, "below the se of each of its contrasts")]),
    ],
)
def test_refusals(case, expected):
    faults = sorted(faults_of(hard_input(case)), key=lambda fault: fault.row or 0)
    assert [fault.row for fault in faults] == [row for row, _ in expected]
    for fault, (_, words) in zip(faults, expected, strict=True):
        assert words in fault.message


def result_of(case, **changes):
    return run_spec(hard_input(case) | changes).result


def test_mirrored_zero_cells_cancel():
    assert abs(contrast(result_of("mirrored_zero_cells"), "B", "A")["median"]) < 0.1


def test_a_treatment_without_events_leaves_the_others_alone():
    result = result_of("treatment_without_events")
    without = result_of("treatment_without_events", exclude_studies=["S3"])
    assert_alike(contrast(result, "B", "A"), contrast(without, "B", "A"))
    assert [row["decided_by_prior"] for row in result.tables["effects"]] == [False, True]


@pytest.mark.parametrize(
    ("case", "names"),
    [
        ("lookalike_names", {"X+Y", "X Y", "X_Y", "=Placébo <b>"}),
        ("numeric_labels", {"10", "2", "02"}),
    ],
)
def test_labels_come_back_as_given(case, names):
    rows = result_of(case).tables["contrasts"]
    assert {row[role] for row in rows for role in ("treatment", "versus")} == names


def test_two_arms_of_one_treatment_add_up_under_fixed_effects():
    data = hard_input("same_treatment_twice")["data"]
    added = [*data[:3], data[3] | {"events": 28, "n": 213}]
    results = (result_of("same_treatment_twice", data=each) for each in (data, added))
    assert_alike(*(contrast(result, "B", "A") for result in results))


def test_a_star_has_nothing_to_split():
    result = result_of("star_has_nothing_to_split")
    assert result.tables["node_splits"] == []
    assert "nothing_to_split" in codes(result)


def test_a_split_keeps_a_hanging_treatment():
    result = result_of("split_keeps_a_hanging_treatment")
    pairs = {frozenset((row["treatment"], row["versus"])) for row in result.tables["node_splits"]}
    assert pairs == {frozenset(pair) for pair in ("AB", "AC", "BC")}
    assert all(row["difference_sd"] < 1 for row in result.tables["node_splits"])
    assert contrast(result, "D", "A")["sd"] < 1
