from concurrent.futures import ThreadPoolExecutor

import orjson
import pytest

from jobs.logs import JsonLines
from jobs.sweeper import requeue_expired
from store import jobs, lifecycle, results
from tests.daemons import PATIENCE, until
from tests.toy import count, fresh, queue, runs, total, toy
from workers import run
from workers.inline import run_to_end
from workers.run import Runner


def finish(database, workspace="default", **fields):
    return run_to_end(database, queue(database, workspace, **fields), 30, lambda *_: None)


def test_results_flow_up_from_children_and_stored_jobs(database):
    stored = queue(database, value=1000)
    sources = {"a": toy(value=10, sources={"b": toy(value=100)}), "x": stored.id, "y": stored.id}
    assert total(database, finish(database, sources=sources)) == 2111
    assert runs == [100, 10, 1000, 1]


def test_a_repeated_message_runs_nothing(database):
    job, runner = queue(database), Runner(database, 30)
    for job_id in (job.id, job.id, "no such job"):
        assert runner.run_job(job_id) == []
    assert (runs, fresh(database, job).attempt) == ([1], 1)


def test_only_the_same_job_in_the_same_workspace_shares_a_result(database, monkeypatch):
    tables = {"t": {"csv": "a\n1\n"}}
    first, second = (finish(database, name=name, tables=tables) for name in "ab")
    assert (first.cached, second.cached, second.result_id) == (False, True, first.result_id)
    with database.read() as connection:
        shared = results.document(connection, result_id=second.result_id, cached=True)
    assert orjson.loads(shared)["provenance"]["cached"] is True

    assert not finish(database, "other", tables=tables).cached
    assert not finish(database, tables=tables, seed=2).cached
    assert not finish(database, tables={"t": {"csv": "a\n2\n"}}).cached
    monkeypatch.setattr(run, "fingerprint", lambda: "other code")
    assert not finish(database, tables=tables).cached


def test_a_failed_source_fails_its_parents_with_its_cause(database):
    sources = {"middle": toy(sources={"trials": toy(trouble="failure")}), "other": toy(value=5)}
    job = finish(database, sources=sources)
    assert (job.status, job.error["code"]) == ("failed", "source_failed")
    for part in ("'middle'", "'trials'", "toy_failure", "It would not converge."):
        assert part in job.error["message"]
    assert fresh(database, job, job.needs["other"]).status == "cancelled"


def test_a_bug_is_logged_and_not_shown(database, caplog):
    caplog.handler.setFormatter(JsonLines())
    job = finish(database, trouble="bug")
    assert job.error["code"] == "internal_error"
    assert "patient" not in job.error["message"]
    record = orjson.loads(caplog.text.splitlines()[0])
    assert (record["job_id"], record["errors"][0]["type"]) == (job.id, "KeyError")
    assert "toy.py" in caplog.text and "patient" not in caplog.text


@pytest.mark.parametrize("how", ["cancel", "delete"])
def test_a_running_job_shows_progress_and_can_be_stopped(database, how):
    job = queue(database, trouble="endless", sampling={"max_seconds": 2 * PATIENCE})
    with ThreadPoolExecutor() as threads:
        running = threads.submit(Runner(database, 30).run_job, job.id)
        until(lambda: fresh(database, job).progress == {"stage": "spinning", "done": 0.5})
        with database.write() as connection:
            if how == "cancel":
                lifecycle.cancel(connection, job)
            else:
                jobs.remove(connection, workspace=job.workspace, job_id=job.id)
        assert running.result(PATIENCE) == []
    assert count(database, "results") == 0


def test_a_job_outlives_its_first_lease(database):
    job = queue(database, trouble="endless", sampling={"max_seconds": 6})
    with ThreadPoolExecutor() as threads:
        running = threads.submit(Runner(database, 5).run_job, job.id)
        until(lambda: requeue_expired(database) or running.done())
    job = fresh(database, job)
    assert (job.attempt, job.error["code"]) == (1, "time_limit")
