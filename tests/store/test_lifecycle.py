from concurrent.futures import ThreadPoolExecutor

import pytest

from jobs.sweeper import requeue_expired
from store import lifecycle, results
from tests.toy import count, fresh, outcome, queue, total, toy

EXPIRED = -1


def claim(database, job_id, lease=30):
    with database.write() as connection:
        return lifecycle.claim(connection, job_id=job_id, worker="w", lease=lease)


def succeed(database, job, value=1):
    with database.write() as connection:
        result_id = results.save(
            connection, workspace=job.workspace, reuse_key="k", outcome=outcome(value)
        )
        return lifecycle.succeed(connection, job, result_id=result_id, cached=False)


def cancel(database, job):
    with database.write() as connection:
        lifecycle.cancel(connection, job)


def test_one_of_many_claims_wins(database):
    job = queue(database)
    with ThreadPoolExecutor(8) as threads:
        claims = list(threads.map(lambda _: claim(database, job.id), range(8)))
    assert [each.attempt for each in claims if each] == [1]


def test_a_worker_that_lost_its_lease_can_write_nothing(database):
    job = queue(database)
    late = claim(database, job.id, EXPIRED)
    requeue_expired(database)
    current = claim(database, job.id)
    with pytest.raises(lifecycle.FencedOut):
        succeed(database, late, 1)
    with pytest.raises(lifecycle.FencedOut), database.write() as connection:
        lifecycle.renew(connection, late, lease=30, progress={})
    with pytest.raises(lifecycle.FencedOut), database.write() as connection:
        lifecycle.fail(connection, late, code="late", message="")
    succeed(database, current, 2)
    assert (total(database, job), count(database, "results")) == (2, 1)


def test_a_renewed_lease_is_left_alone(database):
    job = claim(database, queue(database).id, EXPIRED)
    with database.write() as connection:
        lifecycle.renew(connection, job, lease=30, progress={})
    requeue_expired(database)
    assert fresh(database, job).status == "running"


def test_the_third_expiry_fails_the_job_and_its_parent(database):
    parent = queue(database, sources={"a": toy()})
    statuses = []
    for _ in range(3):
        child = claim(database, parent.needs["a"], EXPIRED)
        requeue_expired(database)
        statuses.append(fresh(database, child).status)
    assert statuses == ["queued", "queued", "failed"]
    assert "worker_lost" in fresh(database, parent).error["message"]


def test_a_parent_is_ready_once_when_its_children_end_together(database):
    parent = queue(database, sources={name: toy() for name in "abcdef"})
    assert claim(database, parent.id) is None
    children = [claim(database, job_id) for job_id in parent.needs.values()]
    with ThreadPoolExecutor(6) as threads:
        ready = list(threads.map(lambda child: succeed(database, child), children))
    assert [job_id for each in ready for job_id in each] == [parent.id]
    assert claim(database, parent.id).attempt == 1


def test_cancelling_takes_children_and_fails_those_who_wait(database):
    parent = queue(database, sources={"a": toy(sources={"b": toy()}), "done": toy()})
    child = fresh(database, parent, parent.needs["a"])
    grandchild = claim(database, child.needs["b"])
    done = claim(database, parent.needs["done"])
    succeed(database, done)
    user = queue(database, sources={"borrowed": grandchild.id})
    cancel(database, parent)
    assert {fresh(database, job).status for job in (parent, child, grandchild)} == {"cancelled"}
    assert fresh(database, user).error == {
        "code": "source_failed",
        "message": f"Source 'borrowed' (job {grandchild.id}) was cancelled.",
    }
    with pytest.raises(lifecycle.FencedOut):
        succeed(database, grandchild)
    cancel(database, done)
    assert fresh(database, done).status == "succeeded"


def test_a_lease_that_is_renewed_during_a_sweep_is_left_alone(database, monkeypatch):
    job = claim(database, queue(database).id, EXPIRED)
    with database.write() as connection:
        seen = lifecycle.expired(connection)
        lifecycle.renew(connection, job, lease=30, progress={})
    monkeypatch.setattr(lifecycle, "expired", lambda _: seen)
    requeue_expired(database)
    assert (len(seen), fresh(database, job).status) == (1, "running")
