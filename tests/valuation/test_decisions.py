"""A valuation as a decision's source."""

import numpy as np
import pytest

from benchmarks.valuation_surveys import simulate
from cli.spec_file import read_spec
from schemas.valuation import study
from tests.support import ROOT, faults_of, run_spec

TARIFF = simulate(1, {"A": 150, "B": 60}).spec(covariates=["sex"], residuals=False)
STATES = ("21232", "32123", "32122", "31123")
"""One valued state, and three neighbours that are not."""


def decision(parameters, source=TARIFF):
    return {
        "kind": "decision",
        "sources": {"tariff": source},
        "parameters": {name: {"source": "tariff"} | each for name, each in parameters.items()},
        "strategies": {"Old": {"set": {"on": 0}}, "New": {"set": {"on": 1}}},
        "model": {"cost": "1000 * on", "effect": f"on * ({' + '.join(parameters)})"},
        "draws": 3000,
        "thresholds": [20000],
    }


@pytest.mark.parametrize("stored_whole", [500, 0])
def test_utilities_keep_their_joint_posterior(stored_whole, monkeypatch):
    whole = run_spec(TARIFF | {"sampling": {"min_draws": 4000}}).draws
    cells = [("B", state) for state in STATES] + [("A", "32123")]
    expected = np.array([whole[f"utility[{country}, {state}]"] for country, state in cells])
    monkeypatch.setattr(study, "STORED_WHOLE", stored_whole)
    asked = {f"u{at}": {"country": c, "state": state} for at, (c, state) in enumerate(cells)}
    draws = run_spec(decision(asked)).draws
    found = np.array([draws[f"param_{name}"] for name in asked])
    assert np.corrcoef(expected)[1, 2] > 0.4
    assert np.corrcoef(found) == pytest.approx(np.corrcoef(expected), abs=0.08)
    assert found.mean(axis=1) == pytest.approx(expected.mean(axis=1), abs=0.01)
    assert found.std(axis=1) == pytest.approx(expected.std(axis=1), rel=0.08)


@pytest.mark.parametrize("method", ["gp", "additive"])
def test_a_table_of_patients_is_the_average_of_its_states(method, monkeypatch):
    monkeypatch.setattr(study, "STORED_WHOLE", 0)
    tally = [{"state": 11111, "n": 1}, {"state": "21232", "n": 1}, {"state": "32123", "n": 2}]
    listed = "mo,sc,ua,pd,ad\n3,2,1,2,3\n1,1,1,1,1\n2,1,2,3,2\n3,2,1,2,3\n"
    asked = {
        "valued": {"country": "B", "state": 21232},
        "unvalued": {"quantity": "utility[B, 32123]"},
        "tally": {"country": "B", "states": tally},
        "listed": {"country": "B", "states": {"csv": listed}},
    }
    draws = run_spec(decision(asked, TARIFF | {"method": method})).draws
    expected = (1 + draws["param_valued"] + 2 * draws["param_unvalued"]) / 4
    assert draws["param_tally"] == pytest.approx(expected, abs=1e-6)
    assert draws["param_listed"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("asked", "place", "words"),
    [
        ({"state": "21232"}, "country", "one of ['A', 'B']"),
        ({"country": "A", "state": "21242"}, "state", "level 4 does not exist"),
        ({"country": "A", "state": "21232", "profile": "men"}, "profile", "profiles are []"),
        ({"country": "A", "states": [{"state": "2123"}]}, "states", "not a state"),
        ({"country": "A", "states": [{"state": "21232", "n": -1}]}, "states", "negative"),
        ({"country": "A", "states": [{"state": "21232", "count": 5}]}, "states", "count patients"),
        ({"country": "A", "states": [{"state": "21232", "%": 5}]}, "states", "count patients"),
        ({"country": "A", "states": [{"state": "21232", "freq": 5}] * 2}, "states", "count pat"),
    ],
)
def test_a_bad_request_is_refused_before_any_fit(asked, place, words):
    [fault] = faults_of(decision({"u": asked}))
    assert fault.loc == ("parameters", "u", place)
    assert words in fault.message


def test_a_utility_that_only_the_prior_decides_is_refused():
    source = simulate(1, {"A": 30}, valued=3, answers=3).spec()
    [fault] = faults_of(decision({"u": {"state": "32123"}}, source))
    assert "a prior would decide it" in fault.message


def test_the_example_values_the_uncertainty_of_the_value_set():
    tables = run_spec(read_spec(ROOT / "examples/valuation/decision.json")[0]).result.tables
    assert max(row["evppi"] for row in tables["evppi"]) > 0


def test_a_stored_job_feeds_a_decision(api):
    tariff = api.submit(TARIFF | {"sampling": {"min_draws": 3000}})
    asked = {"u": {"country": "B", "states": {"csv": "state\n32123\n32123\n"}}}
    strategies = api.run(decision(asked, {"job": tariff}))["tables"]["strategies"]
    utilities = api.result(tariff)["tables"]["utilities"]
    [row] = (row for row in utilities if (row["country"], row["state"]) == ("B", "32123"))
    [new] = (row for row in strategies if row["strategy"] == "New")
    assert new["effect"] == pytest.approx(row["mean"], abs=0.005)
