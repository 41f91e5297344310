"""Tables and specs that could be misread, and what they must be read as."""

import numpy as np
import pytest

from schemas.faults import InvalidSpec
from schemas.kinds import check_spec
from schemas.meta_analysis.omission import without_study
from tests.meta_analysis.support import arms, fit, spec_of
from tests.meta_analysis.test_specs import network
from tests.support import faults_of


def evidence_of(data, **options):
    return check_spec(spec_of(data, **{"reference": "A"} | options)).data


def with_column(name, values):
    """One value for each of the network's first studies; the rest are dropped."""
    by_study = {f"S{at}": value for at, value in enumerate(values)}
    return [r | {name: by_study[r["study"]]} for r in network() if r["study"] in by_study]


def contrast_study(**cells):
    return [{"study": "T", "treatment": "A"}, {"study": "T", "treatment": "B", **cells}]


def test_an_arm_level_covariate_of_every_treatment_modifies_effects():
    data = [row | {"x": row["x"] + at % 3} for at, row in enumerate(network())]
    evidence = evidence_of(data, covariates=[{"column": "x", "level": "arm"}])
    change = evidence.weights("B", "A", {"x": 60}) - evidence.weights("B", "A", {"x": 50})
    assert change == pytest.approx(10 * evidence.terms.unit_vector("beta[x]"))


def test_a_slope_by_class_cancels_within_the_references_class():
    classes = {"members": {"control": ["A", "B"], "drug": ["C", "D"]}, "effects": "independent"}
    covariates = [{"column": "x", "interaction": "class"}]
    evidence = evidence_of(network(), classes=classes, covariates=covariates)
    assert evidence.terms.names == ("d[B]", "d[C]", "d[D]", "beta[x, drug]")
    assert evidence.weights("B", "A", {"x": 90}).tolist() == [1, 0, 0, 0]


def test_na_is_neither_a_class_nor_a_category():
    data = [row | {"class": "NA" if row["treatment"] in "AB" else "drug"} for row in network()]
    assert evidence_of(data, classes={"column": "class"}).class_of == {"C": "drug", "D": "drug"}
    data = with_column("blinding", ["none", "double"] * 7 + ["NA"])
    covariates = [{"column": "blinding"}]
    faults = faults_of(spec_of(data, reference="A", covariates=covariates))
    assert {(each.column, data[each.row - 1]["study"]) for each in faults} == {("blinding", "S14")}
    evidence = evidence_of(data, covariates=covariates, exclude_studies=["S14"])
    assert set(evidence.regressors[0].categories) == {"double", "none"}


def test_a_long_number_names_its_category():
    covariates = [{"column": "site", "type": "categorical", "centre": 20150002}]
    evidence = evidence_of(with_column("site", [20150001, 20150002] * 7), covariates=covariates)
    assert evidence.regressors[0].categories == ("20150002", "20150001")


def test_numbered_treatments_and_studies_can_be_named_by_number():
    data = [
        row | {"treatment": "ABCD".index(row["treatment"]), "study": int(row["study"][1:])}
        for row in network()
    ]
    read = evidence_of(data, reference=1, exclude_studies=[3], groups={"G": [2, 3]}).network
    assert (read.treatments, len(read.studies)) == (("1", "0", "G"), 14)


def test_a_header_that_names_another_role_is_not_taken_for_it():
    plain = evidence_of(network(), likelihood="normal").network.outcomes.mean
    renamed = [{"diff" if key == "mean" else key: v for key, v in r.items()} for r in network()]
    read = evidence_of(renamed, likelihood="normal", columns={"mean": "diff"})
    assert np.array_equal(read.network.outcomes.mean, plain)
    read = evidence_of(with_column("ratio", [1, 2, 3] * 5), likelihood="normal")
    assert np.array_equal(read.network.outcomes.mean, plain)


def test_a_baseline_synthesis_passes_over_studies_of_contrasts():
    counts = arms("A 9/50, B 5/50", "A 7/40, B 6/45")
    mixed = counts + contrast_study(diff=-0.3, se=0.2)
    assert evidence_of(mixed, synthesis="baseline").network.studies == ("S1", "S2")
    result = fit(mixed, reference="A", effects="fixed", absolute={"baseline": "mean"}).result
    assert result.tables["absolute"][0]["median"] == pytest.approx(16 / 90, abs=0.03)
    (warning,) = result.warnings
    assert warning.code == "tau_decided_by_prior"
    assert warning.message.startswith("Pooling the reference's arms")


def test_leaving_a_study_out_keeps_the_mix_of_categories():
    data = with_column("design", "uuuuuuuvvvvwvvv")
    whole = evidence_of(data, covariates=[{"column": "design"}])
    rest = without_study(whole, "S0")  # Which makes v the commonest.
    assert {each.category: each.centre for each in rest.regressors} == pytest.approx(
        {"u": 7 / 15, "w": 1 / 15}
    )
    with pytest.raises(InvalidSpec, match=r"No other study has \['w'\]"):
        without_study(whole, "S11")


@pytest.mark.parametrize("sd", ["common", [["new"]]])
def test_leaving_a_study_out_may_take_a_class_and_a_covariate_with_it(sd):
    data = arms("A 9/50, B 5/50", "A 7/40, B 6/45", "A 8/40, C 5/40, C 3/40, D 4/40")
    data = [row | {"dose": dose} for row, dose in zip(data, [0] * 5 + [1, 2, 0], strict=True)]
    classes = {"members": {"new": ["C", "D"]}, "sd": sd}
    whole = evidence_of(data, classes=classes, covariates=[{"column": "dose"}])
    assert without_study(whole, "S3").terms.names == ("d[B]",)


X = [{"column": "x"}]
NORMAL = {"likelihood": "normal", "measure": "hazard_ratio"}
REFUSALS = {
    "contrasts of no stated kind": (
        {"data": contrast_study(diff=250, se=90)},
        ("likelihood",),
        '"normal"',
    ),
    "ratios of no stated kind": (
        {"data": contrast_study(ratio=0.5, lower=0.25, upper=1), "likelihood": "normal"},
        ("measure",),
        "Say which kind",
    ),
    "a slip in an interval": (
        {"data": contrast_study(ratio=0.8, lower=0.6, upper=10.5), **NORMAL},
        ("data",),
        "far from the middle",
    ),
    "an interval of no width": (
        {"data": contrast_study(diff=1e-200, lower=0, upper=2e-200), **NORMAL},
        ("data",),
        "too narrow",
    ),
    "a column called baseline_risk": (
        {
            "data": with_column("baseline_risk", [0.1, 0.2] * 7),
            "covariates": [{"column": "baseline_risk"}],
        },
        ("covariates", 0),
        "Rename",
    ),
    "a time with no times": (
        {"link": "cloglog", "absolute": {"baseline": "mean", "time": 12}},
        ("absolute", "time"),
        "follow-up",
    ),
    "a covariate that differs by rounding": (
        {"data": with_column("x", [0.3, 0.1 + 0.2] * 7), "covariates": X},
        ("covariates", 0),
        "one value",
    ),
    "a minute covariate": (
        {"data": with_column("x", [1e-300, 2e-300] * 7), "covariates": X},
        ("covariates", 0),
        "smaller unit",
    ),
    "a far centre": (
        {"covariates": [{"column": "x", "centre": 1e300}]},
        ("covariates", 0),
        "too far",
    ),
    "a far setting": ({"covariates": X, "at": {"x": 1e308}}, ("at",), "limit"),
    "a long label": (
        {"data": [*network(), {"study": "S0", "treatment": "E" * 501, "events": 1, "n": 9}]},
        ("data",),
        "500 characters",
    ),
    "baselines of nothing named": (
        {"synthesis": "baseline", "reference": None},
        ("reference",),
        "Name the treatment",
    ),
    "counts of no stated kind": (
        {"likelihood": "ordered", "categories": ["events", "severe"]},
        ("counts",),
        "cumulative",
    ),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_one_fault_names_the_cause(case):
    changes, loc, words = REFUSALS[case]
    (fault,) = faults_of(spec_of(network(), reference="A") | changes)
    assert fault.loc == loc
    assert words in fault.message


def test_a_missing_covariate_is_listed_beside_the_tables_faults():
    faults = faults_of(spec_of(arms("A 60/50, B 5/50"), reference="A", covariates=X))
    assert {fault.loc for fault in faults} == {("data",), ("covariates", 0)}
