"""From trial counts to the best size of a new study, through whole decision jobs."""

import json
from functools import cache

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, logit
from scipy.stats import binom

from models import kinds
from schemas.kinds import check_spec
from tests.support import ROOT, faults_of, run_spec

SUMMARIES = {
    "mean": {},
    "predictive": {},
    "distribution": {},
    "study": {"study": "Simulated 13"},
    "shrunken": {"study": "Simulated 13"},
}
QUESTIONS = ("thresholds", "population", "evppi", "evsi")


def sepsis():
    return json.loads((ROOT / "examples/sepsis/decision.json").read_text())


@cache
def under(summary):
    """A decision on the sepsis example's trials, simple enough to value a study of it exactly."""
    source = {"source": "trials", "treatment": "IVIG", "versus": "Albumin", "summary": summary}
    study = {"design": "two_arm_binomial", "baseline": 0.4, "log_odds_ratio": "log_or"}
    spec = {
        "kind": "decision",
        "sources": sepsis()["sources"],
        "parameters": {
            "log_or": source | SUMMARIES[summary],
            "price": {"dist": "normal", "mean": -900 if SUMMARIES[summary] else 650, "sd": 300},
        },
        "strategies": {
            "Old": {"set": {"d": 0, "c": 0}},
            "New": {"set": {"d": "log_or", "c": "price"}},
        },
        "model": {"cost": "c", "effect": "1 - invlogit(logit(0.4) + d)"},
        "thresholds": [10_000],
        "population": {"per_year": 31_000, "years": 10, "discount": 0.035},
        "evppi": {"effect": ["log_or"]},
        "evsi": {"trial": {**study, "n": [20, 70, 300], "cost_per_patient": 20_000}},
    }
    return spec, run_spec(spec)


def enumerated_evsi(draws, n):
    """Sums over every count that the treated arm could show, with the draws as the prior."""
    net = 10_000 * (draws["effect_New"] - draws["effect_Old"]) - draws["cost_New"]
    effect = draws["param_log_or"][None]
    if "heterogeneity_log_or" in draws.names:
        effect = (
            effect
            + np.random.default_rng(1).normal(size=(4, len(net))) * draws["heterogeneity_log_or"]
        )
    chance = sum(binom.pmf(np.arange(n + 1)[:, None], n, expit(logit(0.4) + d)) for d in effect)
    return np.maximum(chance @ net / effect.size, 0).sum() - max(net.mean(), 0)


@pytest.mark.parametrize("summary", SUMMARIES)
def test_evsi_under_each_summary(summary):
    outcome = under(summary)[1]
    tables = outcome.result.tables
    assert ("heterogeneity_log_or" in outcome.draws.names) == (summary == "distribution")
    for found in tables["evsi"]:
        assert found["evsi"] == approx(
            enumerated_evsi(outcome.draws, found["n"]), abs=3 * found["se"]
        )
    values = [row[name] for name in ("evsi", "evppi", "evpi") for row in tables[name]]
    assert values == sorted(values)
    assert values[2] > 5 * tables["evsi"][2]["se"]


def test_a_trial_teaches_least_when_its_own_effect_varies():
    share = {}
    for summary in ("mean", "predictive", "distribution"):
        tables = under(summary)[1].result.tables
        share[summary] = tables["evsi"][-1]["evsi"] / tables["evppi"][0]["evppi"]
    assert share["predictive"] > share["mean"] > 2 * share["distribution"]


def test_a_finished_job_and_its_draws_give_the_same_answers_without_a_refit():
    spec, outcome = under("distribution")
    again = {"kind": "decision", **{name: spec[name] for name in QUESTIONS}}
    jobs = {"first": check_spec(spec).spec}
    by_id = kinds.run(check_spec({**again, "psa": {"job": "first"}}, jobs.get), {"psa": outcome})
    lines = [outcome.draws.names, *(map(repr, row) for row in outcome.draws.values.T.tolist())]
    by_table = run_spec({**again, "psa": {"csv": "\n".join(map(",".join, lines))}})
    for name in ("strategies", "ceac", "evpi", "evppi", "evsi", "designs"):
        for other in (by_id, by_table):
            assert other.result.tables[name] == [approx(r) for r in outcome.result.tables[name]]


def test_a_question_about_an_unknown_parameter_is_refused_before_the_model_runs():
    (fault,) = faults_of({**under("mean")[0], "evppi": {"effect": ["log_odds"]}})
    assert fault.loc == ("evppi", "effect", 0)
    assert "log_or" in fault.message


def test_the_sepsis_example_has_every_column_of_welton_table_4():
    spec = sepsis()
    rows = run_spec(spec).result.tables["scenarios"]
    assert len(rows) == 2 * (1 + len(spec["scenarios"]))
    assert {row["threshold"] for row in rows} == {20_000, 30_000}
    for row in rows:
        assert (row["icer[IVIG]"] is None) == (row["status[IVIG]"] == "dominated")
        assert row["probability[IVIG]"] + row["probability[Standard care]"] == approx(1)
        assert row["population_evpi"] >= row["population_evppi[relative effect]"] >= 0
        cost = 2_000_000 + 2 * row["n[new trial]"] * 2000
        assert row["enbs[new trial]"] == approx(row["population_evsi[new trial]"] - cost)
        assert row["population_evsi[new trial]"] <= row["population_evpi"]
    at = {row["scenario"]: row for row in rows if row["threshold"] == 20_000}
    predictive, mean = at["base"], at["random-effects mean"]
    # As in the paper, the predictive distribution values a trial more, and needs a smaller one.
    assert predictive["enbs[new trial]"] > mean["enbs[new trial]"] > 0
    assert predictive["n[new trial]"] < mean["n[new trial]"]
