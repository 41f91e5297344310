"""What must hold whatever the data."""

import random
from itertools import permutations

import numpy as np
import pytest

from benchmarks.multi_outcome_trials import simulated_spec
from models.multi_outcome import elimination, likelihood
from schemas.kinds import check_spec
from tests.multi_outcome.specs import by, codes, matrix, rows, spondylitis
from tests.support import run_spec

SET_LENGTH = {"ess": 200, "min_draws": 2000}
"""A change of sign swaps a quantity's tails, and with them when a run just reaches its ESS."""


@pytest.fixture(scope="module")
def plain():
    return run_spec(spondylitis(sampling=SET_LENGTH))


def test_the_order_of_rows_and_columns_changes_nothing(plain):
    rng = random.Random(1)
    correlations = [dict(rng.sample(list(row.items()), 7)) for row in rng.sample(matrix(), 6)]
    shuffled = run_spec(
        spondylitis(data=rng.sample(rows(), 32), correlations=correlations, sampling=SET_LENGTH)
    )
    assert shuffled.result.tables == plain.result.tables


@pytest.mark.parametrize(("name", "factor"), [("Pain-VAS", 1e4), ("BASFI", 1e-3), ("ASQOL", -7)])
def test_rescaling_an_instrument_rescales_its_results_alone(plain, name, factor):
    data = [
        row | {"diff": row["diff"] * factor, "se": row["se"] * abs(factor)}
        if row["outcome"] == name
        else row
        for row in rows()
    ]
    correlations = matrix()
    for row in correlations:
        for other in row.keys() - {"outcome"}:
            row[other] *= np.sign(factor) if (row["outcome"] == name) != (other == name) else 1
    scaled = run_spec(spondylitis(data=data, correlations=correlations, sampling=SET_LENGTH))

    def unit(outcome):
        return factor if outcome == name else 1

    for table, keys, scale in (
        ("effects", ["outcome"], unit),
        ("predictive", ["outcome"], unit),
        ("heterogeneity", ["outcome"], lambda outcome: abs(unit(outcome))),
        ("mappings", ["from", "to"], lambda pair: unit(pair[1]) / unit(pair[0])),
    ):
        for key, row in by(plain, table, *keys).items():
            found = by(scaled, table, *keys)[key]["median"]
            assert found == pytest.approx(row["median"] * scale(key), rel=1e-6)
    assert scaled.result.tables["fit"] == [pytest.approx(plain.result.tables["fit"][0])]


def test_mappings_are_invertible_and_transitive_in_each_draw(plain):
    draws = plain.draws
    for a, b, c in permutations(by(plain, "effects", "outcome"), 3):
        step = draws[f"mapping[{a}, {b}]"]
        assert np.allclose(step * draws[f"mapping[{b}, {a}]"], 1)
        assert np.allclose(step * draws[f"mapping[{b}, {c}]"], draws[f"mapping[{a}, {c}]"])
        assert np.allclose(step * draws[f"effect[{a}]"], draws[f"effect[{b}]"])
        assert np.allclose(abs(step) * draws[f"tau[{a}]"], draws[f"tau[{b}]"])


def test_predictions_add_tau_and_cv():
    spec = simulated_spec(40, 3, reported=3, treatments=2, tau=0.3, cv=0.3)
    draws = run_spec(spec | {"treatments": "separate", "sampling": {"min_draws": 20_000}}).draws
    new = [(draws[f"predictive[{t}, I01]"] - draws[f"effect[{t}, I01]"]) for t in ("T01", "T02")]
    assert np.cov(new / draws["tau"]) == pytest.approx(np.array([[1, 0.5], [0.5, 1]]), abs=0.04)
    mapping = draws["predictive[T01, I02]"] / draws["predictive[T01, I01]"]
    varied = (mapping / draws["mapping[I01, I02]"] - 1) / draws["cv"]
    assert (varied.mean(), varied.std()) == pytest.approx((0, 1), abs=0.03)


def test_a_network_does_not_depend_on_its_reference():
    data = [row | {"versus": "placebo"} for row in rows()]
    first, second = (
        run_spec(spondylitis(data=data, treatments="separate", reference=reference))
        for reference in ("placebo", "etanercept")
    )
    keys = ("treatment", "versus", "outcome")
    for outcome in ("Pain-VAS", "SF-36 PCS"):
        row = by(first, "contrasts", *keys)["infliximab", "etanercept", outcome]
        other = by(second, "effects", *keys)["infliximab", "etanercept", outcome]
        assert other["median"] == pytest.approx(row["median"], abs=0.15 * row["sd"])


def test_a_weakly_measured_baseline_is_not_pulled_to_zero():
    strong, weak = (
        run_spec(spondylitis(baseline_outcome=name, mapping="fixed"))
        for name in ("Pain-VAS", "SF-36 MCS")
    )
    assert "priors_on_another_outcome" in codes(weak)
    for name, row in by(strong, "effects", "outcome").items():
        found = by(weak, "effects", "outcome")[name]["mean"]
        assert found == pytest.approx(row["mean"], abs=0.3 * row["sd"])
    assert np.array_equal(weak.draws["tau"], weak.draws["tau[SF-36 MCS]"])


@pytest.mark.parametrize(
    "changes",
    [{}, {"baseline_outcome": "SF-36 MCS"}, {"effects": "fixed", "treatments": "separate"}],
)
def test_the_resolved_spec_resolves_to_itself(changes):
    spec = check_spec(spondylitis(**changes)).spec
    assert check_spec(spec.model_dump(mode="json")).spec == spec


def test_simulated_truth_is_recovered_with_nothing_more_to_compile(plain):
    kernels = (likelihood.log_likelihood, elimination.eliminate, elimination.cross_products)
    outcome = run_spec(simulated_spec(80, 12, tau=0.15, cv=0.12, seed=3))
    assert outcome.result.provenance.sampler == "split_hmc"
    assert all(len(kernel.signatures) == 1 for kernel in kernels)
    for draws, truth in (
        (outcome.draws["cv"], 0.12),
        (outcome.draws["tau"] / outcome.draws["effect[I01]"], 0.15 / 0.6),
    ):
        assert draws.mean() == pytest.approx(truth, abs=3 * draws.std())
    (fit,) = outcome.result.tables["fit"]
    assert fit["resdev"] == pytest.approx(fit["data_points"], rel=0.2)


def test_with_no_effect_the_intervals_are_no_narrower_than_all_instruments_allow():
    spec = simulated_spec(12, 4, reported=4, effect=0, tau=0) | {"mapping": "fixed"}
    checked = check_spec(spec)
    assert [notice.code for notice in checked.warnings] == ["mapping_priors_informative"]
    assert check_spec(checked.spec.model_dump(mode="json")).spec == checked.spec
    for name, row in by(run_spec(spec), "effects", "outcome").items():
        alone = sum(each["se"] ** -2 for each in spec["data"] if each["outcome"] == name) ** -0.5
        assert row["lower"] < 0 < row["upper"]
        assert 0.4 * alone < row["sd"] < 1.5 * alone


def test_few_studies_leave_tau_and_cv_to_their_priors():
    outcome = run_spec(simulated_spec(2, 3, reported=3))
    assert {"tau_decided_by_prior", "cv_decided_by_prior"} <= codes(outcome)
    assert by(outcome, "parameters", "name")["tau"]["decided_by_prior"]


def test_a_decision_takes_joint_draws_of_effects_and_mappings():
    wanted = {
        "pain": "effect[Pain-VAS]",
        "step": "mapping[Pain-VAS, SF-36 PCS]",
        "physical": "effect[SF-36 PCS]",
    }
    outcome = run_spec(
        {
            "kind": "decision",
            "sources": {"trials": spondylitis()},
            "parameters": {key: {"source": "trials", "quantity": x} for key, x in wanted.items()},
            "strategies": {
                "Mapped": {"model": {"cost": 0, "effect": "pain * step"}},
                "Direct": {"model": {"cost": 1, "effect": "physical"}},
            },
            "draws": 5000,
        }
    )
    direct = outcome.draws["effect_Direct"]
    assert np.allclose(outcome.draws["effect_Mapped"], direct)
    assert direct.mean() == pytest.approx(6.60, abs=0.6 * 0.89)
