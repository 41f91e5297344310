"""A selection's rows are stored jobs, on SQLite and on PostgreSQL."""

import json

from jobs.submit import submit
from store import results
from tests.decision.specs import example, refusal
from tests.support import ROOT
from workers.inline import run_to_end

SELECTION = json.loads((ROOT / "examples/sepsis/model_selection.json").read_text())


def decision_on(source):
    spec = example("sepsis") | {"scenarios": {}, "evsi": {}, "break_even": [], "draws": 1000}
    spec["parameters"]["log_or"] |= {"summary": "mean", "at": {"duration": 3}}
    return spec | {"sources": {"trials": source}}


def test_a_rows_job_feeds_a_decision(database):
    def tables(spec):
        job = run_to_end(database, submit(database, "default", spec).job, 30, lambda *_: None)
        assert job.status == "succeeded", job.error
        return job, results.outcome(database, result_id=job.result_id).result.tables

    job, found = tables(SELECTION)
    assert {each["job"] for each in found["models"]} <= set(job.needs.values())
    chosen = next(each for each in found["models"] if each["label"] == "fixed effects, duration")
    _, decided = tables(decision_on({"job": chosen["job"]}))
    assert next(each["mean"] for each in decided["parameters"] if each["name"] == "log_or") < 0


def test_a_selection_is_no_source_itself():
    assert 'give the "job" of its row' in refusal(decision_on(SELECTION))
