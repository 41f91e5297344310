"""The forms that data take, and the refusals."""

import numpy as np
import pytest

from benchmarks.multi_outcome_trials import simulated_spec
from schemas.kinds import check_spec
from tests.multi_outcome.specs import matrix, refusal, rows, small, spondylitis
from tests.support import faults_of

DIFFS = "study,treatment,outcome,diff,se\n"
MEANS = "study,treatment,outcome,mean,se\n"
PAIR = "1,A,X,9,1\n1,A,Y,8,1\n"


def read(data, **changes):
    """The first study's differences and their covariance."""
    evidence = check_spec(small(data, **changes)).data
    return evidence.trials.diff, evidence.trials.covariance(0, evidence.correlations)


@pytest.mark.parametrize(
    "data",
    [
        DIFFS + "1,A,X,20,5\n1,A,Y,40,10\n",
        DIFFS + "1,P,X,,3\n1,P,Y,NA,6\n1,A,X,20,5\n1,A,Y,40,10\n",
        MEANS + "1,P,X,1,3\n1,P,Y,2,6\n1,A,X,21,4\n1,A,Y,42,8\n",
        "study,treatment,outcome,mean,sd,n\n1,P,X,1,9,9\n1,P,Y,2,18,9\n1,A,X,21,8,4\n1,A,Y,42,16,4",
        "study,treatment,outcome,baseline,baseline_sd,follow_up,follow_up_sd,n\n"
        "1,P,X,5,9,6,9,9\n1,P,Y,5,18,7,18,9\n1,A,X,4,8,25,8,4\n1,A,Y,0,16,42,16,4\n",
        "study,treatment,outcome,diff,mean,se\n1,A,X,20,,5\n1,P,X,,,3\n1,P,Y,,2,6\n1,A,Y,,42,8\n",
    ],
)
def test_every_form_gives_the_same_differences(data):
    diff, covariance = read(data, reference="P")
    assert diff == pytest.approx([20, 40])
    assert covariance == pytest.approx(np.array([[25, 30], [30, 100]]))


def test_the_baseline_correlation_sets_the_variance_of_a_change():
    data = "study,treatment,outcome,baseline,baseline_sd,follow_up,follow_up_sd,n\n" + "".join(
        f"1,{arm},{outcome},0,3,{after},4,10\n"
        for arm, after in (("P", 1), ("A", 9))
        for outcome in "XY"
    )
    _, covariance = read(data, reference="P", baseline_correlation=0.8)
    assert covariance[0, 0] == pytest.approx(2 * (9 + 16 - 2 * 0.8 * 12) / 10)


@pytest.mark.parametrize(("control", "shared"), [("", 0.5), ("1,P,X,,0.8\n1,P,Y,,0.8\n", 0.64)])
def test_two_arms_share_the_controls_variance_or_else_half(control, shared):
    _, covariance = read(DIFFS + PAIR + "1,B,X,7,1\n1,B,Y,6,1\n" + control)
    assert covariance == pytest.approx(np.kron([[1, shared], [shared, 1]], [[1, 0.6], [0.6, 1]]))


def test_an_outcome_that_the_control_lacks_compares_the_other_arms():
    data = MEANS + "1,P,X,0,1\n1,A,X,9,2\n1,B,X,19,3\n1,A,Y,5,4\n1,B,Y,15,5\n"
    diff, covariance = read(data, reference="P")
    assert diff == pytest.approx([9, 19, 10])
    assert covariance[2] == pytest.approx([-0.6 * 2 * 4, 0.6 * 3 * 5, 16 + 25])


def test_an_empty_row_of_an_active_arm_is_a_missing_outcome_not_a_comparator():
    checked = check_spec(small(DIFFS + PAIR + "1,B,X,7,1\n1,B,Y,NA,NA\n"))
    assert (checked.read["data_points"], checked.read["reference"]) == (3, "control")


@pytest.mark.parametrize("header", ["versus", "Comparator"])
def test_a_column_can_name_what_differences_are_against(header):
    data = f"study,treatment,outcome,diff,se,{header}\n1,A,X,9,1,P\n1,A,Y,9,1,P\n2,B,X,1,1,A\n"
    assert "Name the control" in refusal(small(data))
    checked = check_spec(small(data, reference="P"))
    trials = checked.data.trials
    assert [trials.treatments[at] for at in trials.arm_treatment[trials.versus]] == ["P", "P", "A"]
    assert [warning.code for warning in checked.warnings] == ["study_without_reference"]


def test_an_outcome_in_one_arm_is_left_out_with_a_warning():
    data = MEANS + PAIR + "1,P,X,0,1\n1,P,Y,0,1\n2,A,X,9,1\n2,P,X,0,1\n2,A,Y,3,1\n"
    checked = check_spec(small(data, reference="P"))
    assert [warning.code for warning in checked.warnings] == ["outcome_in_one_arm"]


@pytest.mark.parametrize(
    "text",
    [
        "outcome,X,Y\nX,1,\nY,0.6,1\n",
        '"","Y","X"\n"X",0.6,1\n"Y",1,0.6\n',
        "Instrument;Y;X\nY;1;0,6\nX;0,6;1\n",
        "X,Y\n1,0.6\n0.6,1\n",
        "outcome,X,Z,Y\nZ,0.1,1,0.2\nx,1,0.1,0.6\nY,0.6,0.2,1\n",
    ],
)
def test_a_matrix_is_read_as_people_save_it(text):
    assert read(DIFFS + PAIR, correlations={"csv": text})[1][0, 1] == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("outcome,X,Y\nX,1,0.6\nY,0.5,1\n", "not symmetric: 'X' with 'Y' is 0.6"),
        ("outcome,X,Y\nX,1,1\nY,1,1\n", "not positive definite"),
        ("outcome,X,Y\nX,1,60\nY,60,1\n", "between -1 and 1"),
        ("outcome,X,Y\nX,4,0.6\nY,0.6,1\n", "must be 1"),
        ("outcome,X,Y\nX,1,\nY,,1\n", "is empty"),
        ("outcome,X\nX,1\n", "lacks 'Y'"),
        ("outcome,X,Y\nX,1,0.6\n", "lacks a row for 'Y'"),
        ("outcome,X,Y\nX,1,0.6\nY,0.6,1\nY,0.5,1\n", "several rows for 'Y'"),
        ("outcome,X,Y\nX,1,-0.6\nY,-0.6,1\n", "contradict the sign"),
    ],
)
def test_a_bad_matrix_is_refused(text, said):
    fault, *_ = faults_of(small(DIFFS + PAIR, correlations={"csv": text}))
    assert fault.loc == ("correlations",)
    assert said in fault.message


def test_clear_effects_give_the_sign_that_a_correlation_of_0_does_not():
    for diff, sign in ((8, 1), (-8, -1)):
        assert check_spec(small(DIFFS + f"1,A,X,9,1\n1,A,Y,{diff},1\n", 0)).spec.signs == {
            "Y": sign
        }
    assert "sign of its mapping" in refusal(small(DIFFS + "1,A,X,9,1\n1,A,Y,1,1\n", 0))


def test_impossible_correlations_are_named():
    correlations = matrix()
    correlations[0]["BASDAI"] = correlations[2]["Pain-VAS"] = -0.852
    said = refusal(spondylitis(correlations=correlations))
    assert "not positive definite" in said
    assert "'Pain-VAS', 'ASQOL', 'BASDAI'." in said
    assert "Scaled by 1.3" in refusal(spondylitis(sensitivity=[0.9, 1.3]))


def test_an_unlinked_instrument_is_refused():
    data = [row | {"study": "Alone"} if row["outcome"] == "ASQOL" else row for row in rows()]
    assert "No trial links 'ASQOL'" in refusal(spondylitis(data=data))


@pytest.mark.parametrize(
    ("data", "changes", "said"),
    [
        (DIFFS + PAIR + "1,A,X,7,1\n", {}, "already has 'X' for 'A' in row 2"),
        (DIFFS + PAIR + "2,A,x,7,1\n", {}, "only by case"),
        (DIFFS + PAIR + "2,A,X,7,0\n", {}, "se must be above 0"),
        (DIFFS + PAIR + "2,A,X,7,\n", {}, "needs its se"),
        (DIFFS + PAIR + "1,P,X,,2\n", {}, "not an SD"),
        (DIFFS + PAIR + "1,P,X,,\n1,Q,X,,\n", {"reference": "R"}, "against one arm"),
        (DIFFS + PAIR + "2,B,X,,\n2,C,X,1,1\n", {"reference": "P"}, "unconnected"),
        (DIFFS + PAIR, {"reference": "A"}, "against itself"),
        (DIFFS + PAIR, {"baseline_outcome": "Z"}, "not among the outcomes"),
        (DIFFS + PAIR, {"mapping": "fixed", "priors": {"cv": {"dist": "half_normal", "sd": 1}}},
         "no cv"),
        (DIFFS + PAIR, {"signs": {"X": 1}}, "A sign is for one of ['Y']"),
        (DIFFS + PAIR, {"columns": {"diff": "md"}}, "no column 'md'"),
        (DIFFS + "1,A,X,9,1\n", {}, "one instrument"),
        (MEANS + PAIR, {"reference": "P"}, "compares nothing"),
        (MEANS + PAIR + "1,P,X,0,1\n1,P,Y,0,1\n", {}, "Name the control"),
        (MEANS + PAIR + "1,P,X,0,1\n1,P,Y,0,1\n", {"reference": "Q"}, "not among the treatments"),
        ("study,treatment,outcome,md,se\n" + PAIR, {}, "No row has a result"),
        ("study,treatment,outcome,mean,sd\n" + PAIR, {}, "no standard error"),
    ],
)  # fmt: skip
def test_bad_data_are_refused(data, changes, said):
    assert said in refusal(small(data, **changes))


def test_vague_mappings_that_are_asked_for_without_an_effect_are_refused():
    spec = simulated_spec(20, 6, effect=0, tau=0)
    assert "too little effect" in refusal(spec | {"priors": {"outcome": "I01"}})
    forced = spondylitis(priors={"outcome": "SF-36 MCS"})
    assert "with priors.outcome" in refusal(forced)


def test_limits_are_stated():
    assert "the limit is 30" in refusal(simulated_spec(40, 31))
    large = simulated_spec(40, 15) | {"sampling": {"min_draws": 1_000_000}}
    assert "draws can be stored" in refusal(large)


def test_a_decision_that_names_no_column_is_refused_before_the_fit():
    decision = {
        "kind": "decision",
        "sources": {"trials": spondylitis()},
        "parameters": {"pain": {"source": "trials", "quantity": "effect[Pain VAS]"}},
        "strategies": {name: {"model": {"cost": 1, "effect": "pain"}} for name in "AB"},
    }
    assert "effect[Pain-VAS]" in refusal(decision)


def pain_and_quality(rows):
    correlations = {"csv": "outcome,Pain,QoL\nPain,1,-0.4\nQoL,-0.4,1\n"}
    spec = {"kind": "multi_outcome", "baseline_outcome": "Pain", "correlations": correlations}
    return spec | {"data": rows}


def test_a_drug_in_every_study_is_not_taken_for_the_control():
    def trials(common, *others):
        return pain_and_quality(
            [
                {"study": study, "treatment": arm, "outcome": name, "mean": mean * own, "se": 0.2}
                for study in range(6)
                for arm, own in ((common, 0), (others[study % 2], 1))
                for name, mean in (("Pain", -2), ("QoL", 3))
            ]
        )

    for drug in ("drug", "CBT + usual care", "controlled release"):
        assert faults_of(trials(drug, "placebo", "waiting list"))[0].loc == ("reference",)
    assert check_spec(trials("Placebo", "A", "B")).spec.reference == "Placebo"


def test_an_instrument_that_leans_against_its_sign_is_reported():
    rows = [
        {"study": study, "treatment": "T", "outcome": name, "diff": diff, "se": se}
        for study in range(6)
        for name, diff, se in (("Pain", -2, 0.3), ("QoL", -1.15, 1))
    ]
    assert "sign_conflict" in [each.code for each in check_spec(pain_and_quality(rows)).warnings]
