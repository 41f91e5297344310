import csv
import io

import numpy as np
import pytest
from pydantic import ValidationError

from models.appraisal.sample import sample_from_psa
from schemas.faults import InvalidSpec
from schemas.meta_analysis.spec import MetaAnalysisSpec
from schemas.results import Outcome
from tests.appraisal.support import Questions, uploaded, versus_nothing

TABLE = "cost_A,cost_B,effect_A,effect_B,p\n10,20,1,1.1,0.2\n11,21,1,1.3,0.3\n12,22,1,1.2,0.4\n"
STUDY = {"design": "one_arm_binomial", "probability": "p", "n": [10]}


def refused(text=TABLE, find_job=lambda _: None, **questions):
    with pytest.raises(InvalidSpec) as refusal:
        Questions(**{"psa": {"csv": text}, **questions}).check(find_job)
    return refusal.value.faults


@pytest.mark.parametrize("cell", ["", "NA", "nan", "inf", "about 1", "1e60"])
def test_a_bad_cell_is_named_and_never_dropped(cell):
    (fault,) = refused(TABLE.replace("1.3", cell))
    assert (fault.row, fault.column) == (3, "effect_B")


def test_a_short_row_and_a_missing_key_are_named():
    assert {fault.row for fault in refused(TABLE.replace(",1.3,0.3", ""))} == {3}
    rows = list(csv.DictReader(io.StringIO(TABLE)))
    del rows[1]["cost_A"]
    (fault,) = refused(psa=rows)
    assert (fault.row, fault.column) == (2, "cost_A")


def test_every_fault_is_listed():
    text = TABLE.replace("0.4", "x").replace("effect_B", "effect_C")
    faults = refused(text, evppi={"g": ["q"]})
    assert [f.column or f.loc for f in faults] == ["cost_B", "effect_C", ("evppi", "g", 0), "p"]


def test_an_unpaired_column_must_be_explained():
    table = {"csv": TABLE.replace(",p\n", ",cost_drug\n")}
    (fault,) = refused(psa=table)
    assert fault.column == "cost_drug"
    assert list(uploaded(table, columns={"parameters": ["cost_drug"]}).parameters) == ["cost_drug"]
    assert list(uploaded(table, columns={"param_price": "cost_drug"}).parameters) == ["price"]
    assert not uploaded(table, columns={"ignore": ["cost_drug"]}).parameters


def test_columns_name_the_users_own_headers():
    text = TABLE.replace("cost_B", "Cost (new)").replace("effect_B", "QALYs")
    sample = uploaded({"csv": text}, columns={"cost_New": "cost (NEW)", "effect_New": "QALYs"})
    assert sample.strategies == ("A", "New")
    assert sample.effect[1].tolist() == [1.1, 1.3, 1.2]


def test_costs_and_effects_pair_by_name_not_by_place():
    sample = uploaded({"csv": "cost_A,cost_B,Effect_B,Effect_A\n1,2,20,10\n1,2,20,10\n"})
    assert sample.effect[:, 0].tolist() == [10, 20]


@pytest.mark.parametrize(
    ("questions", "words"),
    [
        ({"columns": {"cost_A": "absent"}}, "no column 'absent'"),
        ({"columns": {"costs": "p"}}, "columns maps"),
        ({"columns": {"cost_A": "p"}}, "both mean cost_A"),
        ({"columns": {"ignore": ["cost_B", "effect_B"]}}, "two strategies"),
        ({"psa": {"csv": TABLE[: TABLE.index("11,")]}}, "2 to 1,000,000 rows"),
        ({"evsi": {"s": {**STUDY, "probability": "q"}}}, "no parameter 'q'"),
        ({"psa": {"csv": TABLE.replace("0.3", "30")}, "evsi": {"s": STUDY}}, "a probability"),
        ({"psa": {"job": "gone"}}, "no job 'gone'"),
        (
            {"psa": [{f"{q}_{k}": 1 for q in ("cost", "effect") for k in range(51)}] * 2},
            "limit is 50",
        ),
        (
            {"thresholds": list(range(1001)), "evppi": {str(k): ["p"] for k in range(200)}},
            "limit is 200,000",
        ),
    ],
)
def test_refusals_name_their_cause(questions, words):
    assert any(words in fault.message for fault in refused(**questions))


@pytest.mark.parametrize(
    "questions",
    [
        {"thresholds": []},
        {"thresholds": [-1]},
        {"thresholds": list(range(1002))},
        {"evppi": {"g": []}},
        {"population": {"per_year": 1, "years": 1, "discount": 3.5}},
        {"evsi": {"s": {**STUDY, "n": [0]}}},
        {"evsi": {"s": {**STUDY, "n": [2.5]}}},
        {"evsi": {"s": {**STUDY, "uptake": 80}}},
        {"evsi": {"s": {"design": "two_arm_binomial", "baseline": "p", "n": [9]}}},
        {"evsi": {"s": {"design": "two_arm_normal", "treated": "p", "sd": 1, "n": [9]}}},
    ],
)
def test_senseless_questions_are_refused(questions):
    with pytest.raises(ValidationError):
        Questions(**questions)


def test_a_parameter_answers_to_its_header_and_the_resolved_spec_is_stable():
    asked = {"evppi": {"g": ["param_p"]}, "evsi": {"s": {**STUDY, "probability": "param_p"}}}
    spec = Questions(psa={"csv": TABLE.replace(",p\n", ",param_p\n")}, **asked).check().spec
    assert spec.evppi == {"g": ["p"]}
    assert spec.evsi["s"].probability == "p"
    assert Questions.model_validate_json(spec.model_dump_json()).check().spec == spec


def test_draws_are_a_psa_table_with_heterogeneity_intact():
    x = np.random.default_rng(1).random((4, 5))
    parameters = {"cost_day": x[0], "param_x": x[1], "heterogeneity_d": x[1], "d": x[2]}
    draws = versus_nothing(x[0], x[1], parameters, {"d": x[3]}).draws()
    sample = uploaded([dict(zip(draws.names, row, strict=True)) for row in draws.values.T.tolist()])
    assert list(sample.parameters) == list(parameters)
    assert sample.heterogeneity["d"].tolist() == x[3].tolist()
    assert (sample.draws().values == draws.values).all()


def test_a_job_is_a_psa():
    first = Questions(psa={"csv": TABLE})
    jobs = {"one": first, "nma": MetaAnalysisSpec(kind="meta_analysis", data=[])}
    checked = Questions(psa={"job": "one"}, evppi={"g": ["p"]}).check(jobs.get)
    assert (checked.needs, checked.names_jobs) == ({"psa": "one"}, {"one"})
    needed = {"psa": Outcome(None, uploaded({"csv": TABLE}).draws())}
    assert sample_from_psa(checked, needed).parameters["p"].tolist() == [0.2, 0.3, 0.4]
    assert (
        "no parameter" in refused("", jobs.get, psa={"job": "one"}, evppi={"g": ["q"]})[0].message
    )
    assert "not a decision" in refused("", jobs.get, psa={"job": "nma"})[0].message


def test_strategies_keep_their_leading_punctuation():
    names = ("_A", ".5 mg", "-x")
    psa = [{f"{part}_{name}": 1 for part in ("cost", "effect") for name in names}] * 2
    assert uploaded(psa).strategies == names


def test_an_impossible_second_arm_is_refused_with_its_row():
    study = {"design": "two_arm_binomial", "baseline": 0.7, "log_risk_ratio": "p", "n": [10]}
    with pytest.raises(InvalidSpec) as refusal:
        Questions(psa={"csv": TABLE}, evsi={"s": study}).check()
    (fault,) = refusal.value.faults
    assert (fault.loc, fault.row, fault.column) == (("evsi", "s", "log_risk_ratio"), 4, "p")
