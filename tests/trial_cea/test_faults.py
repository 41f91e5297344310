"""What cannot be estimated is refused before queueing, with the cause."""

import numpy as np
import pytest

from cli.spec_file import read_spec
from schemas.kinds import check_spec
from tests.support import ROOT, faults_of
from tests.trial_cea.trials import columns, spec

TABLE = columns()
ARM, CENTRE, COST = TABLE["arm"], TABLE["centre"], TABLE["cost"]
NORMAL = {"dist": "normal", "sd": 1}
AGE = {"covariates": ["age"]}
Z = {"centre_covariates": ["z"]}


@pytest.mark.parametrize(
    "changes, options, loc, words",
    [
        ({}, {"control": "placebo"}, "control", "not among the arms"),
        ({"arm": ARM * 0}, {}, "data", "2 to 10 arms"),
        ({"arm": np.array(["0", "b", "B"])[np.arange(240) % 3]}, {}, "data", "only by case"),
        ({"centre": CENTRE % 3}, {}, "pooling", "choose pooling"),
        ({"centre": CENTRE * 0}, {"pooling": "hierarchical"}, "pooling", "no hierarchy"),
        ({"arm": CENTRE % 2}, {"pooling": "separate"}, "pooling", "cluster-randomised"),
        ({"arm": CENTRE % 2}, {"randomisation": "individual"}, "randomisation", "one arm"),
        ({"arm": np.where(CENTRE == 0, 2, ARM)}, {}, "randomisation", "never have"),
        ({"cost": COST - 2000}, {"cost_distribution": "gamma"}, "data", "negative"),
        ({}, {"effect_distribution": "bernoulli"}, "data", "0 or 1"),
        ({}, {"effect_distribution": "poisson"}, "data", "whole number"),
        ({"cost": np.where(ARM == 1, np.nan, COST)}, {}, "data", "0 observed cost"),
        ({"cost": COST * np.nan}, {}, "data", "0 observed cost"),
        ({"cost": COST * (1 - ARM)}, {}, "data", "Only the control"),
        ({"cost": COST * ARM * (np.arange(240) % 41 == 0)}, {}, "data", "no spread"),
        ({"cost": 100 * TABLE["effect"]}, {}, "data", "no spread"),
        ({"effect": ARM * 0}, {"effect_distribution": "bernoulli"}, "data", "do not vary"),
        ({"cost": COST * (CENTRE > 0)}, {"cost_distribution": "gamma"}, "pooling", "17% of"),
        ({}, {"covariates": ["weight"]}, "covariates", "not a column"),
        ({}, {"covariates": ["cost"]}, "covariates", "already in use"),
        ({"age": ARM * 0}, AGE, "data", "does not vary"),
        ({"age": COST * np.nan}, AGE, "data", "0 categories"),
        ({"age": ["old", *range(239)]}, AGE, "data", "must be a number"),
        ({"age": CENTRE}, AGE, "covariates", "centre_covariates"),
        ({"age": ARM}, AGE, "covariates", "follows from"),
        ({}, {"interactions": ["age"]}, "interactions", "not in covariates"),
        ({}, AGE | {"subgroups": {"old": {"age": 70}}}, "subgroups", "do not depend"),
        ({}, {"centre_covariates": ["age"]}, "data", "differs here"),
        ({"z": ARM * 0}, Z, "centre_covariates", "constant"),
        ({"z": CENTRE}, Z | {"pooling": "pooled"}, "centre_covariates", "hierarchical"),
        ({"z": CENTRE}, Z | {"new_centres": {"X": {}}}, "new_centres", "a value for each"),
        ({}, Z | {"centres": [{"centre": 0, "z": 1}]}, "centres", "no row for 5"),
        ({}, {"missing_shift": {"cost": {"2": 5}}}, "missing_shift", "not among the arms"),
        ({}, {"pooling": "pooled", "priors": {"slope": NORMAL}}, "priors", "has no slope"),
        ({}, {"priors": {"parameters": {"d": NORMAL}}}, "priors", "no such coefficient"),
        ({}, {"subgroups": {"all": {}}}, "subgroups", "a value"),
    ],
)
def test_refusals(changes, options, loc, words):
    faults = faults_of(spec(TABLE | changes, **options))
    assert any(fault.loc[0] == loc and words in fault.message for fault in faults), faults


def test_too_many_possible_counts_are_refused():
    counts = np.where(np.arange(240) % 3, 1000 + np.arange(240), np.nan)
    (fault,) = faults_of(spec(TABLE | {"effect": counts}, effect_distribution="poisson"))
    assert "the limit is 50,000" in fault.message


def test_too_many_centres_are_refused():
    (fault,) = faults_of(spec(columns(centres=301, each=4)))
    assert "the limit is 300 centres" in fault.message


def test_centres_under_another_name_are_not_pooled_in_silence():
    table = dict(TABLE)
    table["Country"] = table.pop("centre")
    assert "no column 'centre'" in faults_of(spec(table))[0].message
    assert check_spec(spec(table, columns={"centre": "Country"})).read["centres"] == 6


def test_categories_may_be_coded_or_called_none():
    table = TABLE | {"pain": ["none", "mild", "", "NA", "bad"] * 48, "ward": np.arange(240) % 7 % 3}
    read = check_spec(spec(table, covariates=["pain", "ward"], categorical=["ward"])).read
    assert read["covariates"] == ["pain: mild", "pain: none", "ward: 1", "ward: 2"]
    assert read["missing"] == {"pain": 96}


def test_the_example_has_the_shape_of_atlas():
    read = check_spec(read_spec(ROOT / "examples/atlas/trial_cea.json")[0]).read
    assert (read["patients"], read["centres"], read["new_centres"]) == (3061, 17, ["Elsewhere"])


def test_a_decision_is_refused_a_difference_that_the_trial_lacks():
    (fault,) = faults_of(
        {
            "kind": "decision",
            "sources": {"trial": spec()},
            "parameters": {"extra": {"source": "trial", "quantity": "delta_cost[1, 9]"}},
            "strategies": {"Usual": {"set": {"on": 0}}, "New": {"set": {"on": 1}}},
            "model": {"cost": "on * extra", "effect": "on"},
        }
    )
    assert fault.loc == ("parameters", "extra", "quantity")


@pytest.mark.parametrize("header", ["centre_id", "Site No.", "GP practice", "clinicID"])
def test_centres_under_another_header_are_not_pooled_in_silence(header):
    table = columns()
    table[header] = table.pop("centre")
    assert "no column 'centre'" in faults_of(spec(table))[0].message


def test_other_headers_are_no_centres_and_an_unused_baseline_is_named():
    table = columns()
    table["hospital_days"], table["utility_baseline"] = table.pop("centre"), table["age"]
    (warning,) = check_spec(spec(table)).warnings
    assert warning.code == "unused_baseline"
