"""What must not change a result, and what must be refused."""

import numpy as np
import pytest

from schemas.kinds import check_spec
from tests.meta_analysis.support import arms, assert_alike, contrast, fit, parameter, spec_of
from tests.support import faults_of, run_spec


def network(seed=1):
    """Simulated, with the columns of every likelihood."""
    rng = np.random.default_rng(seed)
    rows = []
    for study, compared in enumerate(["AB", "AC", "ABC", "AD", "BD"] * 3):
        x, level = rng.normal(50, 10), rng.normal(-1, 0.5)
        for treatment in compared:
            eta = (
                level
                - 0.3 * "ABCD".index(treatment)
                + 0.02 * (x - 50) * (treatment != "A")
                + rng.normal(0, 0.2)
            )
            counts = np.sort(rng.binomial(100, 1 / (1 + np.exp(-eta + np.array([0, 1])))))
            rows.append(
                {"study": f"S{study}", "treatment": treatment, "x": x, "n": 100, "exposure": 100}
                | {
                    "events": int(counts[1]),
                    "severe": int(counts[0]),
                    "mean": rng.normal(eta, 0.2),
                    "sd": 2.0,
                }
                | {"class": "none" if treatment == "A" else "drug"}
            )
    return rows


MODELS = {
    "probit": {"link": "probit"},
    "cloglog": {"link": "cloglog"},
    "poisson": {"likelihood": "poisson"},
    "normal": {"likelihood": "normal"},
    "smd": {"likelihood": "normal", "measure": "smd"},
    "ordered": {
        "likelihood": "ordered",
        "categories": ["events", "severe"],
        "counts": "cumulative",
    },
    "regression": {"covariates": [{"column": "x", "interaction": "independent"}]},
    "baseline risk": {"covariates": [{"column": "baseline_risk"}]},
    "classes": {"classes": {"column": "class"}},
    "turner": {
        "priors": {"tau": {"dist": "turner", "outcome": "pain", "comparison": "drug_vs_drug"}}
    },
}


@pytest.mark.parametrize("model", MODELS)
def test_shuffling_and_renaming_change_no_contrast(model):
    alias = dict(zip("ABCD", "ZYXW", strict=True))
    changed = [
        row | {"treatment": alias[row["treatment"]]}
        for row in np.random.default_rng(2).permutation(network())
    ]
    first = fit(network(), reference="A", **MODELS[model]).result
    second = fit(changed, reference="Z", seed=2, **MODELS[model]).result
    for row in first.tables["contrasts"]:
        assert_alike(row, contrast(second, alias[row["treatment"]], alias[row["versus"]]))


@pytest.mark.parametrize("model", MODELS)
def test_a_resolved_spec_resolves_to_itself(model):
    resolved = check_spec(spec_of(network(), reference="A", **MODELS[model])).spec.model_dump(
        mode="json"
    )
    assert check_spec(resolved).spec.model_dump(mode="json") == resolved


@pytest.mark.parametrize("interaction", ["common", "exchangeable"])
@pytest.mark.parametrize(("outcome_unit", "covariate_unit"), [(1000, 1), (1, 1000), (1e-6, 1e6)])
def test_units_only_rescale_results(interaction, outcome_unit, covariate_unit):
    options = {
        "likelihood": "normal",
        "reference": "A",
        "covariates": [{"column": "x", "interaction": interaction}],
    }
    factors = {"mean": outcome_unit, "sd": outcome_unit, "x": covariate_unit}
    scaled = [
        row | {name: row[name] * factor for name, factor in factors.items()} for row in network()
    ]
    first, second = (
        fit(data, seed=seed, **options).result for seed, data in enumerate((network(), scaled))
    )
    for row in first.tables["parameters"]:
        factor = outcome_unit / covariate_unit ** row["name"].startswith("beta")
        assert_alike(row, parameter(second, row["name"]), factor)
    assert first.tables["fit"][0] == pytest.approx(second.tables["fit"][0], abs=1.5)


def test_a_bare_name_is_a_covariate_with_every_default():
    bare, full = (spec_of(network(), reference="A", covariates=[x]) for x in ("x", {"column": "x"}))
    assert check_spec(bare).spec == check_spec(full).spec


def test_a_group_is_its_members_under_one_name():
    renamed = [row | {"treatment": row["treatment"].replace("C", "B")} for row in network()]
    assert np.array_equal(
        fit(network(), groups={"B": ["B", "C"]}).draws.values, fit(renamed).draws.values
    )


def test_turners_prior_is_shown_with_its_source():
    shown = run_spec(spec_of(network(), **MODELS["turner"])).result.provenance.priors["tau"]
    assert (shown["on"], shown["outcome"]) == ("tau_squared", "pain")
    assert "2015" in shown["source"]


def test_a_slope_that_zero_cells_leave_unbounded_is_marked_and_blocks_ranks():
    data = arms("A 9/50, B 5/50", "A 7/40, B 6/45", "A 6/30, B 0/30", "A 5/25, B 0/28")
    data = [row | {"late": int(row["study"] > "S2")} for row in data]
    options = {"reference": "A", "effects": "fixed", "covariates": [{"column": "late"}]}
    result = fit(data, at=[{"late": 0}, {"late": 1}], **options).result
    assert parameter(result, "beta[late]")["decided_by_prior"]
    early, late = result.tables["predictions"]
    assert (early["decided_by_prior"], late["decided_by_prior"]) == (False, True)
    assert_alike(early, contrast(fit(data[:4], reference="A", effects="fixed").result, "B", "A"))
    assert faults_of(spec_of(data, better="lower", **options))[0].loc == ("better",)


def with_cell(row, **cells):
    return [each | cells if at == row else each for at, each in enumerate(network())]


X, ORDERED = [{"column": "x"}], MODELS["ordered"]
REFUSALS = {
    "a dose or a study's value": (
        {
            "covariates": X,
            "data": [r | {"x": None} if r["treatment"] in "AB" else r for r in network()],
        },
        ("covariates", 0),
        "every arm of ['A', 'B']",
    ),
    "two baselines in a study": (
        MODELS["baseline risk"] | {"data": network() + network()[:1]},
        ("data",),
        "several arms of the reference",
    ),
    "no reference": ({"covariates": X, "reference": None}, ("reference",), "name it"),
    "constant": (
        {
            "covariates": [{"column": "n"}],
            "data": [r for r in network() if r["study"] in ("S0", "S5")],
        },
        ("covariates", 0),
        "cannot identify",
    ),
    "too few studies for a slope": (
        {
            "covariates": [{"column": "x", "interaction": "independent"}],
            "data": network()[:4] + network()[11:13],
        },
        ("covariates", 0),
        "for ['C']",
    ),
    "no such column": ({"covariates": [{"column": "y"}]}, ("covariates", 0), "not a column"),
    "a slip within a study": (
        {"covariates": X, "data": with_cell(1, x=5)},
        ("covariates", 0),
        "study 'S0'",
    ),
    "a slip in a number": (
        {"covariates": X, "data": with_cell(1, x="5o")},
        ("data",),
        "must be a number",
    ),
    "at without a covariate": ({"covariates": X, "at": [{}]}, ("at", 0), "Give a value"),
    "a wrong link": ({"likelihood": "poisson", "link": "logit"}, ("link",), "['log']"),
    "tau under fixed effects": (
        {"effects": "fixed", **MODELS["turner"]},
        ("priors", "tau"),
        "random effects",
    ),
    "turner off its scale": (
        {"link": "probit", **MODELS["turner"]},
        ("priors", "tau"),
        "log odds ratios",
    ),
    "exclusive counts as cumulative": (
        ORDERED | {"data": with_cell(0, severe=90)},
        ("data",),
        "exclusive",
    ),
    "an empty top category": (
        ORDERED | {"data": [r | {"severe": 0} for r in network()]},
        ("categories",),
        "['severe']",
    ),
    "an unknown member": ({"groups": {"G": ["B", "E"]}}, ("groups", "G"), "'E'"),
    "two classes": (
        MODELS["classes"] | {"data": with_cell(0, **{"class": "drug"})},
        ("classes",),
        "two classes",
    ),
    "unbounded baselines": (
        MODELS["baseline risk"] | {"baselines": "independent"},
        ("baselines",),
        "exchangeable",
    ),
    "a spelling": ({"data": with_cell(1, treatment="b")}, ("data",), "differ only by case"),
    "too many draws": (
        {
            "sampling": {"ess": 10**6},
            "data": network() + [r | {"study": r["study"] + s} for s in "abcd" for r in network()],
        },
        ("sampling", "ess"),
        "the limit is",
    ),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusals_name_their_cause(case):
    changes, loc, words = REFUSALS[case]
    (fault,) = faults_of(spec_of(network(), reference="A") | changes)
    assert fault.loc == loc
    assert words in fault.message
