"""Fits against simulated truth, closed forms and the published UK tariff."""

import json

import numpy as np
import pytest

from benchmarks.valuation_surveys import COVARIATES, simulate
from cli.spec_file import read_spec
from models.valuation.additive import additive
from models.valuation.multiplicative import multiplicative
from schemas.kinds import check_spec
from schemas.valuation import study
from tests.support import ROOT, run_spec, shared

TWO = simulate(2, {"large": 500, "small": 80})


def by(rows, *keys):
    return {tuple(row[key] for key in keys) if keys[1:] else row[keys[0]]: row for row in rows}


def gaps(survey, rows):
    """Errors in posterior SDs."""
    uncertain = [row for row in rows if row["sd"] > 0]
    return np.array(
        [(r["mean"] - survey.utility[r["country"], r["state"]]) / r["sd"] for r in uncertain]
    )


@pytest.fixture(scope="module")
def two():
    profiles = {"old": {"age": 78}, "men of 50": {"age": 50, "sex": "male"}}
    return run_spec(TWO.spec(covariates=COVARIATES, profiles=profiles))


@pytest.fixture(scope="module")
def uk():
    text = shared("data/valuation/mvh_tto.csv").read_text()
    spec = {"kind": "valuation", "system": "EQ-5D-3L", "data": {"csv": text}}
    return {name: run_spec(spec | {"method": name}).result for name in ("gp", "additive")}


def test_the_additive_model_gives_the_uk_tariff(uk):
    tariff = json.loads(shared("data/valuation/cases.json").read_text())["uk_tariff"]
    found = by(uk["additive"].tables["parameters"], "name")
    for term, published in tariff["published_decrements"].items():
        assert found[f"decrement[{term}]"]["mean"] == pytest.approx(published, abs=0.005)
        se = tariff["own_calculation"]["standard_errors"][term]
        assert found[f"decrement[{term}]"]["sd"] == pytest.approx(se, rel=0.1)
    utilities = by(uk["additive"].tables["utilities"], "state")
    for state, published in tariff["values_implied"].items():
        assert utilities[state]["mean"] == pytest.approx(published, abs=0.005)


def test_the_default_fits_the_uk_means_more_closely_than_the_tariff(uk):
    means = json.loads(shared("data/valuation/cases.json").read_text())["mvh_tto"]
    observed = {row["state"]: row["observed"] for row in uk["gp"].tables["fitted"]}
    assert observed == pytest.approx(means["observed_state_means"], abs=1e-6)
    rmse = {name: result.tables["accuracy"][0]["rmse"] for name, result in uk.items()}
    assert rmse["gp"] < rmse["additive"] / 2


def uk_without(*held):
    text = shared("data/valuation/mvh_tto.csv").read_text()
    spec = {"kind": "valuation", "system": "EQ-5D-3L", "data": {"csv": text}, "holdout": held}
    return run_spec(spec | {"residuals": False, "sampling": {"ess": 100, "rhat": 1.1}}).result


def test_the_default_predicts_unvalued_uk_states_more_closely_than_a_linear_trend():
    result = uk_without("11131", "13311", "23321", "32232", "32313", "32331")
    rmse = by(result.tables["accuracy"], "scope", "method")["holdout", "gp"]["rmse"]
    assert rmse < 0.07  # A linear trend gives 0.16.
    assert "observed_means_missed" not in {notice.code for notice in result.warnings}


def test_a_fit_that_misses_the_observed_means_says_so():
    result = uk_without("11121", "12211", "12223", "22233", "33212", "33333")
    assert "observed_means_missed" in {notice.code for notice in result.warnings}


def test_bends_are_recovered_and_a_linear_trend_has_none():
    header, *lines = simulate(3, {"A": 300}, sigma_gp=0.01, kappa=0, tau=0.05).csv.splitlines()
    rows = [dict(zip(header.split(","), line.split(","), strict=True)) for line in lines]
    for row in rows:
        bends = 0.2 * ("3" in row["state"]) - 0.1 * (row["state"][0] == "2")
        row["value"] = float(row["value"]) - bends
    spec = TWO.spec(data=rows, error_sd="constant")
    found = by(run_spec(spec | {"trend": "bent"}).result.tables["parameters"], "name")
    for term, truth in (("n3", 0.2), ("mo2_bend", -0.1), ("sc2_bend", 0)):
        row = found[f"decrement[A, {term}]"]
        assert abs(row["mean"] - truth) < 3 * row["sd"] < 0.1
    assert check_spec(spec).data.model.trend.names() == ["constant", "mo", "sc", "ua", "pd", "ad"]


def test_the_deviance_counts_parameters_and_prefers_the_true_model(two):
    [gp], [tariff] = (
        each.result.tables["fit"]
        for each in (two, run_spec(TWO.spec(covariates=COVARIATES, method="additive")))
    )
    assert gp["data_points"] == 580 * 12
    assert tariff["pd"] == pytest.approx(2 * 12 + 4 + 2, abs=2)
    assert gp["dic"] < tariff["dic"] - 100


def test_the_truth_is_recovered(two):
    tables = two.result.tables
    assert two.result.converged
    assert len(tables["utilities"]) == 2 * 243
    assert 0.6 < np.sqrt(np.mean(gaps(TWO, tables["utilities"]) ** 2)) < 1.4
    found = by(tables["parameters"], "name")
    truth = {"sigma": 0.35, "tau": 0.4, "kappa": 0.5, "sigma_gp": 0.08, "theta[age^2]": 0.00015}
    for name, value in truth.items():
        assert abs(found[name]["mean"] - value) < 3 * found[name]["sd"], name


def test_full_health_is_exactly_one(two):
    for table, value in (("utilities", 1), ("profiles", 1), ("differences", 0)):
        for row in two.result.tables[table]:
            if row["state"] == "11111":
                assert (row["mean"], row["lower"], row["upper"]) == (value,) * 3
                assert (row["sd"], row["rhat"]) == (0, None)
            else:
                assert min(row["ess_bulk"], row["ess_tail"]) >= 1000


def test_tables_summarise_the_draws(two):
    draws, tables = two.draws, two.result.tables
    for state in ("21232", "32123"):
        large, small = (draws[f"utility[{name}, {state}]"] for name in ("large", "small"))
        row = by(tables["utilities"], "country", "state")["small", state]
        assert (row["mean"], row["sd"]) == pytest.approx((small.mean(), small.std(ddof=1)))
        row = by(tables["differences"], "country", "versus", "state")["small", "large", state]
        assert row["lower"] == pytest.approx(np.quantile(small - large, 0.025))


def test_a_profile_scales_disutility_by_its_covariates(two):
    draws = two.draws
    ages = check_spec(TWO.spec(covariates=["age"])).data.study.survey.traits["age"].values
    ours = two.result.tables["profiles"]
    assert {row["profile"] for row in ours} == {"old", "men of 50"}
    other = run_spec(TWO.spec(covariates=COVARIATES, profiles={"a": {"age": 30}, "b": {"age": 78}}))
    young, old = (1 - other.draws[f"utility[small, {name}, 33333]"] for name in "ab")
    squares = (78 - ages.mean()) ** 2 - (30 - ages.mean()) ** 2
    expected = np.exp(48 * other.draws["theta[age]"] + squares * other.draws["theta[age^2]"])
    assert old / young == pytest.approx(expected)
    assert 1 - old.mean() == pytest.approx(draws["utility[small, old, 33333]"].mean(), abs=0.01)


def test_residuals_are_close_to_standard_normal(two):
    tables = two.result.tables
    standardised = np.array([row["standardised"] for row in tables["residuals"]])
    assert len(standardised) == 580 * 12 == sum(row["n"] for row in tables["residual_histogram"])
    assert abs(standardised.mean()) < 0.05
    assert 0.92 < standardised.std() < 1.02


def test_illogical_pairs_are_all_the_neighbours_in_the_wrong_order():
    outcome = run_spec(simulate(4, {"A": 100}, sigma_gp=0.2).spec())
    means = {row["state"]: row["mean"] for row in outcome.result.tables["utilities"]}
    wrong = {
        (better, worse)
        for better in means
        for at in range(5)
        if means.get(worse := f"{better[:at]}{int(better[at]) + 1}{better[at + 1 :]}", -9)
        > means[better]
    }
    found = by(outcome.result.tables["illogical_pairs"], "better", "worse")
    assert wrong and found.keys() == wrong
    for (better, worse), row in found.items():
        high = 1 if better == "11111" else outcome.draws[f"utility[A, {better}]"]
        share = (outcome.draws[f"utility[A, {worse}]"] > high).mean()
        assert row["probability"] == pytest.approx(share, abs=0.05)


def test_states_that_are_not_stored_get_the_same_posterior(two, monkeypatch):
    monkeypatch.setattr(study, "STORED_WHOLE", 0)
    lean = run_spec(TWO.spec(covariates=COVARIATES))
    assert "utility[small, 32123]" not in lean.draws.names
    for table in ("utilities", "differences"):
        for ours, stored in zip(lean.result.tables[table], two.result.tables[table], strict=True):
            assert abs(ours["mean"] - stored["mean"]) <= 0.2 * stored["sd"]
            assert ours["sd"] == pytest.approx(stored["sd"], rel=0.15)


def test_a_small_survey_borrows_from_a_large_one():
    errors = {"alone": [], "beside": []}
    for seed in range(3):
        survey = simulate(seed, {"small": 60, "large": 600}, sigma_gp=0.12)
        alone = "".join(line for line in survey.csv.splitlines(True) if ",large," not in line)
        for name, text in (("alone", alone), ("beside", survey.csv)):
            rows = run_spec(survey.spec(data={"csv": text})).result.tables["fitted"]
            small = [row for row in rows if row["country"] == "small"]
            errors[name] += [r["predicted"] - survey.utility["small", r["state"]] for r in small]
    assert np.linalg.norm(errors["beside"]) < np.linalg.norm(errors["alone"])


@pytest.mark.parametrize("method", ["gp", "additive"])
def test_held_out_states_are_predicted_without_their_data(method):
    held = ["12121", "33232"]
    tables = run_spec(TWO.spec(holdout=held, method=method)).result.tables
    lines = TWO.csv.splitlines(True)
    without = {"csv": "".join(line for line in lines if line.split(",")[2] not in held)}
    other = "gp" if method == "additive" else "additive"
    assert len(tables["holdout"]) == 4
    assert not {row["state"] for row in tables["fitted"]} & set(held)
    rmse = by(tables["accuracy"], "scope", "method")
    for name, prefix in ((method, ""), (other, "comparator_")):
        blind = run_spec(TWO.spec(data=without, method=name)).result.tables["utilities"]
        for row in tables["holdout"]:
            same = by(blind, "country", "state")[row["country"], row["state"]]
            assert row[f"{prefix}predicted"] == pytest.approx(same["mean"], abs=0.15 * same["sd"])
        errors = [row[f"{prefix}predicted"] - row["observed"] for row in tables["holdout"]]
        assert rmse["holdout", name]["rmse"] == pytest.approx(np.linalg.norm(errors) / 2)


@pytest.mark.parametrize("method", ["gp", "additive"])
def test_weights_move_the_mean_to_the_weighted_population(method):
    header, *lines = TWO.csv.splitlines()
    text = "\n".join([f"{header},w", *(f"{line},{0 if 'female' in line else 7}" for line in lines)])
    options = {"covariates": ["sex"], "profiles": {"men": {"sex": "male"}}, "method": method}
    draws = run_spec(TWO.spec(data={"csv": text}, columns={"weight": "w"}, **options)).draws
    assert draws["utility[small, 22222]"] == pytest.approx(draws["utility[small, men, 22222]"])


def test_an_additive_profile_in_one_country_adds_its_offset():
    spec = simulate(5, {"A": 80}).spec(method="additive", covariates=["age"])
    ages = check_spec(spec).data.study.survey.traits["age"].values
    draws = run_spec(spec | {"profiles": {"old": {"age": 75}}}).draws
    gap = draws["utility[A, old, 22222]"] - draws["utility[A, 22222]"]
    assert gap == pytest.approx((75 - ages.mean()) * draws["theta[age]"])


@pytest.mark.parametrize(
    ("system", "valued", "size"), [("EQ-5D-5L", 86, 3125), ("SF-6D", 120, 18000)]
)
def test_every_state_of_a_large_system_is_predicted(system, valued, size):
    survey = simulate(6, {"A": 300}, system=system, valued=valued)
    outcome = run_spec(survey.spec(sampling={"ess": 200, "rhat": 1.03}))
    assert len(outcome.result.tables["utilities"]) == size
    assert 0.7 < gaps(survey, outcome.result.tables["utilities"]).std() < 1.3
    assert len(outcome.draws.names) < 3 * valued


def test_a_huge_system_reports_the_states_asked_for():
    rng = np.random.default_rng(1)
    design = rng.integers(1, 13, (40, 8))
    rows = [
        {"respondent": who, "value": 1 - scale * levels.sum() / 80 + rng.normal(0, 0.1)}
        | {f"d{at + 1}": level for at, level in enumerate(levels.tolist())}
        for who, scale in enumerate(rng.lognormal(0, 0.2, 80))
        for levels in rng.choice(design, 8, replace=False)
    ]
    asked = "12-1-1-1-10-3-3-9"
    spec = {"kind": "valuation", "system": {"levels": [12] * 8}, "data": rows, "states": [asked]}
    found = by(run_spec(spec).result.tables["utilities"], "state")
    assert len(found) == 42
    assert found[asked]["mean"] == pytest.approx(0.49, abs=0.06)


def test_row_order_changes_nothing_and_units_and_labels_only_the_noise():
    options = {"covariates": ["age", "sex"], "reference_country": "large"}
    header, *lines = TWO.csv.splitlines()
    first = run_spec(TWO.spec(**options)).result.tables
    backwards = {"csv": "\n".join([header, *lines[::-1]])}
    assert run_spec(TWO.spec(data=backwards, **options)).result.tables == first

    cells = [line.replace("small", "a").replace("female", "woman").split(",") for line in lines]
    in_days = [",".join([*row[:4], str(365 * int(row[4]) + 9), row[5]]) for row in cells]
    renamed = TWO.spec(data={"csv": "\n".join([header, *in_days])}, covariates=["sex", "age"])
    second = by(
        run_spec(renamed | {"reference_country": "a"}).result.tables["utilities"],
        "country",
        "state",
    )
    for row in first["utilities"]:
        same = second[row["country"].replace("small", "a"), row["state"]]
        assert abs(row["mean"] - same["mean"]) <= 0.2 * row["sd"]


def test_eight_respondents_converge():
    assert run_spec(simulate(2, {"A": 8}).spec()).result.converged


def test_the_example_runs_and_compiles_nothing_new(two):
    result = run_spec(read_spec(ROOT / "examples/valuation/valuation.json")[0]).result
    assert result.converged
    assert len(result.tables["holdout"]) == 6
    assert len(multiplicative.signatures) == 1 >= len(additive.signatures)


def survey_of(utilities, **options):
    rng = np.random.default_rng(0)
    data = [
        {"respondent": who, "state": state, "value": 1 - scale * (1 - utility) + rng.normal(0, 0.1)}
        for who, scale in enumerate(rng.lognormal(0, 0.2, 100).tolist())
        for state, utility in utilities.items()
    ]
    return run_spec({"kind": "valuation", "data": data, **options}).result


ODD = {"21111": 0.5, "23111": 0.75, "11211": 0.9, "11121": 0.88, "11112": 0.87, "12311": 0.6}
ODD |= {"33333": -0.3, "22222": 0.4, "31132": 0.1, "13213": 0.3, "32121": 0.45, "11333": 0.1}


def test_an_illogical_pair_is_found_across_states_that_are_not_reported():
    result = survey_of(ODD, system="EQ-5D-3L", states=["11113"])
    found = by(result.tables["illogical_pairs"], "better", "worse")["21111", "23111"]
    assert found["dimension"] is None and found["probability"] > 0.99
    assert "illogical_order" in [each.code for each in result.warnings]


def test_levels_worse_than_any_valued_are_left_to_the_prior():
    result = survey_of(ODD, system="EQ-5D-5L", states=["11113", "11114"])
    utilities = by(result.tables["utilities"], "state")
    assert [utilities[state]["decided_by_prior"] for state in ("11113", "11114")] == [False, True]
    assert "utilities_decided_by_prior" in [each.code for each in result.warnings]
