"""Tables that would give a plausible wrong answer if they were taken at their word."""

import pytest

from schemas.kinds import check_spec
from tests.support import faults_of


def spec_of(table, **options):
    return {"kind": "meta_analysis", "data": {"csv": table.replace(" ", "\n")}, **options}


def refusal(table, **options):
    (fault,) = faults_of(spec_of(table, **options))
    return fault.message


def test_two_trials_of_one_name_are_not_merged_in_silence():
    table = "study,treatment,events,n S,P,10,100 S,D,15,200 S,{},100,200 S,{},41,100"
    (warning,) = check_spec(spec_of(table.format("P", "D"))).warnings
    assert warning.code == "repeated_arms" and "['S']" in warning.message
    groups = {"Placebo": ["P", "P2"], "Drug": ["D", "D2"]}
    assert not check_spec(spec_of(table.format("P2", "D2"), groups=groups)).warnings


def test_the_se_of_a_diff_is_not_taken_for_an_arms():
    table = "study,treatment,mean,sd,n,diff,se A,P,10,5,50,, A,D,7.8,{},50,-2.2,1"
    outcomes = check_spec(spec_of(table.format(5), likelihood="normal")).data.network.outcomes
    assert outcomes.se == pytest.approx(5 / 50**0.5)
    assert "of the mean or of the diff" in refusal(table.format(""), likelihood="normal")


def test_ratios_are_not_taken_for_their_logs():
    table = "study,treatment,diff,lower,upper A,P,,, A,D,{} B,P,,, B,D,{}"
    options = {"likelihood": "normal", "measure": "hazard_ratio"}
    assert "use ratio" in refusal(table.format("0.75,0.6,0.94", "0.7,0.52,0.94"), **options)
    assert check_spec(spec_of(table.format("0.77,0.6,0.94", "0.73,0.52,0.95"), **options))


def test_turners_priors_are_not_for_baselines():
    tau = {"dist": "turner", "outcome": "all_cause_mortality", "comparison": "drug_vs_control"}
    table = "study,treatment,events,n A,P,30,100 B,P,40,200"
    options = {"synthesis": "baseline", "reference": "P", "priors": {"tau": tau}}
    assert "log odds ratios only" in refusal(table, **options)


@pytest.mark.parametrize(
    "table",
    [
        "study,treatment,events,n A,P,9,90 A,D,5,80 B,P,3,50 B,D,2,40 Total,P,12,140 Total,D,7,120",
        "Study,Events1,Total1,Events2,Total2 Adults,7,120,12,140 A,5,80,9,90 B,2,40,3,50 C,1,9,2,9",
        "Study,Events1,Total1,Events2,Total2 A,5,80,9,90 B,2,40,3,50 Adults,7,120,12,140 C,1,9,2,9",
    ],
)
def test_a_row_of_totals_is_no_study(table):
    assert "sums up others" in faults_of(spec_of(table))[0].message
    assert check_spec(spec_of(table.replace("120", "121")))
