"""A running job that asks for more children, and is run again when they have finished."""

import sys
from types import SimpleNamespace
from typing import ClassVar, Literal

import pytest

from jobs.submit import further_children, submit
from models.control import NeedsJobs
from schemas.kinds import KINDS, check_spec
from store import jobs, lifecycle, results
from tests import toy
from tests.toy import count, fresh
from workers.inline import run_to_end
from workers.run import Runner


class SearchSpec(toy.ToySpec):
    kind: Literal["search"]
    lists_jobs: ClassVar[bool] = True


def search(checked, needed, control):
    for names in ("ab", "c"):
        if not needed.keys() >= set(names):
            trouble = checked.spec.trouble if names == "c" else None
            raise NeedsJobs({n: check_spec(toy.toy(value=ord(n), trouble=trouble)) for n in names})
    outcome = toy.outcome(0)
    outcome.result.tables["jobs"] = [
        {"name": name, "job": each.job, "draws": len(each.draws), **each.result.tables["sum"][0]}
        for name, each in needed.items()
    ]
    return outcome


@pytest.fixture
def start(database, monkeypatch):
    monkeypatch.setitem(KINDS, "search", SearchSpec)
    monkeypatch.setitem(sys.modules, "models.search.job", SimpleNamespace(run=search))
    return lambda **fields: submit(database, "default", {"kind": "search", **fields}).job


def finish(database, job):
    return run_to_end(database, job, 30, lambda *_: None)


def test_the_job_holds_no_worker_while_its_children_run_side_by_side(database, start):
    job, runner = start(), Runner(database, 30)
    first, second = runner.run_job(job.id)
    assert (fresh(database, job).status, fresh(database, job).waiting) == ("queued", 2)
    assert runner.run_job(job.id) == runner.run_job(second) == []
    assert runner.run_job(first) == [job.id]
    (third,) = runner.run_job(job.id)
    assert runner.run_job(third) == [job.id]
    assert runner.run_job(job.id) == []
    listed = results.without_draws(database, result_id=fresh(database, job).result_id).tables[
        "jobs"
    ]
    assert listed == [
        {"name": name, "job": child, "draws": 0, "total": ord(name)}
        for name, child in zip("abc", (first, second, third), strict=True)
    ]


def test_a_repeat_lists_children_of_its_own_which_share_results(database, start):
    first, second = (finish(database, start()) for _ in range(2))
    assert toy.runs == [97, 98, 99]
    with database.write() as connection:
        jobs.remove(connection, workspace="default", job_id=first.id)
    listed = results.without_draws(database, result_id=second.result_id).tables["jobs"]
    assert [fresh(database, second, each["job"]).cached for each in listed] == [True] * 3
    with database.write() as connection, pytest.raises(jobs.JobInUse):
        jobs.remove(connection, workspace="default", job_id=listed[0]["job"])


def test_a_later_child_that_fails_fails_the_job(database, start):
    job = finish(database, start(trouble="failure"))
    assert job.error["code"] == "source_failed" and "'c'" in job.error["message"]


def test_cancelling_the_job_cancels_its_children(database, start):
    job = start()
    children = Runner(database, 30).run_job(job.id)
    with database.write() as connection:
        lifecycle.cancel(connection, job)
    assert [fresh(database, job, each).status for each in children] == ["cancelled"] * 2


def test_a_worker_that_has_lost_the_job_adds_no_children(database, start):
    job = Runner(database, 30).claim(start().id)
    write = further_children(database, job, {"a": check_spec(toy.toy())})
    with database.write() as connection:
        jobs.remove(connection, workspace="default", job_id=job.id)
    with pytest.raises(lifecycle.FencedOut), database.write() as connection:
        write(connection)
    assert count(database, "jobs") == 0
