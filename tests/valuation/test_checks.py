"""What is read, refused and warned of, before any fit."""

import numpy as np
import pytest

from benchmarks.valuation_surveys import COVARIATES, simulate
from schemas.kinds import check_spec
from tests.support import faults_of, hard_input

SURVEY = simulate(1, {"UK": 12, "US": 8})
HEADER, *LINES = SURVEY.csv.splitlines()
ROWS = [dict(zip(HEADER.split(","), line.split(","), strict=True)) for line in LINES]


def spec(change=lambda row: {}, **options):
    return SURVEY.spec(**{"data": [row | change(row) for row in ROWS]} | options)


def third(**cells):
    return lambda row: cells if row is ROWS[2] else {}


def test_a_level_out_of_range_names_its_row():
    [fault] = faults_of(hard_input("state_out_of_range"))
    assert (fault.row, fault.column) == (3, "state")
    assert "level 4 does not exist in EQ-5D-3L" in fault.message


@pytest.mark.parametrize(
    ("headers", "columns"),
    [
        ("MO,SC,UA,PD,AD", {}),
        ("Mobility,Self care,usual_activities,pain_discomfort,anxiety_depression", {}),
        ("q1,q2,q3,q4,q5", {"state": ["q1", "q2", "q3", "q4", "q5"]}),
    ],
)
def test_one_column_a_dimension_is_the_same_survey(headers, columns):
    lines = [f"{r['respondent']},{r['country']},{r['value']},{','.join(r['state'])}" for r in ROWS]
    wide = {"csv": "\n".join([f"respondent,country,value,{headers}", *lines])}
    found = check_spec(spec(data=wide, columns=columns)).data.study.survey
    assert np.array_equal(found.state, check_spec(spec()).data.study.survey.state)


def test_the_resolved_spec_checks_to_itself():
    for options in ({"covariates": COVARIATES, "holdout": [33333]}, {"method": "additive"}, {}):
        resolved = check_spec(spec(**options)).spec
        assert resolved.reference_country == "UK"
        assert check_spec(resolved.model_dump(mode="json")).spec == resolved


def test_a_covariate_by_country_in_one_country_is_a_plain_one():
    alone = spec(data=[row for row in ROWS if row["country"] == "UK"], covariates=COVARIATES)
    assert check_spec(alone).read["covariates"] == ["age", "age^2", "sex=male"]


def test_rows_stay_in_order_of_respondent_in_the_largest_system():
    worst = "-".join(["10"] * 15)
    rows = [
        {"respondent": who, "state": state, "value": who % 3 / 4}
        for who in range(10_000)
        for state in (worst, worst.replace("10", "9", 1))
    ]
    document = spec(data=rows, system={"levels": [10] * 15}, states=[worst])
    assert np.array_equal(check_spec(document).data.study.survey.respondent, np.arange(20_000) // 2)


def test_an_id_counts_within_its_country():
    read = check_spec(spec(lambda row: {"state": row["state"] + ".0"}, covariates=COVARIATES)).read
    assert read["respondents"] == 20
    assert read["covariates"] == ["country=US", "age", "age^2", "UK, sex=male", "US, sex=male"]


@pytest.mark.parametrize(
    ("document", "words"),
    [
        (spec(third(state="2111")), "not a state of EQ-5D-3L"),
        (spec(third(state="01111")), "level 0 does not exist"),
        (spec(third(value="")), "value is empty"),
        (spec(third(value="-99")), "code for a missing answer"),
        (spec(lambda row: {"value": 50 + float(row["value"])}), "most are above 1"),
        (spec(lambda row: {"value": 0.5}), "Every value is the same"),
        (spec(third(country="uk")), "differ only by case"),
        (spec(third(country="France")), "at least two respondents"),
        (spec(third(age="101"), covariates=["age"]), "differs from this respondent's first row"),
        (spec(third(age="NA"), covariates=["age"]), "must be a number"),
        (spec(covariates=["income"]), "no column 'income'"),
        (spec(covariates=["country"]), "which the model has already"),
        (spec(covariates=["age", "age"]), "listed twice"),
        (spec(covariates=[{"column": "sex", "power": 2}]), "no powers"),
        (spec(lambda row: {"x": 1}, covariates=["x"]), "same for every respondent"),
        (spec(lambda row: {"x": row["country"]}, covariates=["x"]), "cannot tell apart"),
        (spec(lambda row: {"w": row["age"]}, columns={"weight": "w"}), "would change nothing"),
        (spec(lambda row: {"w": 0}, columns={"weight": "w"}), "no weight above 0"),
        (spec(covariates=["sex"], profiles={"p": {"sex": "m"}}), "one of ['female', 'male']"),
        (spec(covariates=["age"], profiles={"p": {"age": 700}}), "far outside"),
        (spec(profiles={"p": {"age": 70}}), "not among the covariates"),
        (spec(reference_country="Spain"), "not among the countries"),
        (spec(holdout=["32123"]), "Nobody valued 32123"),
        (spec(holdout=["11111"]), "cannot be held out"),
        (spec(n3=True), "gp method has no n3"),
        (spec(method="additive", error_sd="constant"), "has no error_sd"),
        (spec(roughness=[1]), "one for each"),
        (spec(error_sd="constant", priors={"kappa": {"dist": "normal", "sd": 1}}), "no kappa"),
        (spec(system="EQ-5D"), "EQ-5D-3L"),
        (spec(system={"dimensions": ["a"], "levels": [3, 3]}), "equally long"),
        (spec(system={"levels": [15] * 5}), "List the states to report"),
        (spec(sampling={"min_draws": 1_000_000}), "stored values"),
    ],
)
def test_refusals(document, words):
    assert words in faults_of(document)[0].message


@pytest.mark.parametrize(
    ("document", "code"),
    [
        (spec(third(state="11111")), "full_health_valued"),
        (spec(data=ROWS + ROWS[:1]), "repeated_valuations"),
        (spec(third(value="-39")), "values_far_below_dead"),
        (spec(lambda row: {"weight": 2}), "weights_unused"),
        (spec(data=ROWS[::12]), "tau_decided_by_prior"),
        (spec(data=[r for r in ROWS if r["state"][0] == "2"]), "utilities_decided_by_prior"),
        (
            spec(data=[r for r in ROWS if r["state"][0] == "2" or r["country"] == "UK"]),
            "country_decided_by_prior",
        ),
    ],
)
def test_warnings(document, code):
    assert code in [notice.code for notice in check_spec(document).warnings]
    assert not check_spec(spec()).warnings


@pytest.mark.parametrize("header", ["nation", "Country code"])
def test_countries_under_another_header_are_not_pooled_in_silence(header):
    rows = [{header if key == "country" else key: it for key, it in row.items()} for row in ROWS]
    (fault,) = faults_of(spec(data=rows))
    assert "country" in fault.message
    named = check_spec(spec(data=rows, columns={"country": header}))
    assert named.data.study.survey.countries == ("UK", "US")
