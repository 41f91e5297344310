from concurrent.futures import ThreadPoolExecutor

import pytest

from jobs.documents import parse
from jobs.submit import Idempotency, KeyReused, submit
from schemas.faults import InvalidSpec
from store import lifecycle
from tests.toy import count, fresh, queue, toy


def test_one_key_gives_one_job_even_in_a_race(database):
    def post(workspace="a", digest="same"):
        spec = toy(sources={"s": toy()})
        return submit(database, workspace, spec, Idempotency("key", digest)).job.id

    with ThreadPoolExecutor(6) as threads:
        (job_id,) = set(threads.map(lambda _: post(), range(6)))
    assert count(database, "jobs") == 2
    with pytest.raises(KeyReused, match=job_id):
        post(digest="different")
    assert post("b", "different") != job_id


def test_only_jobs_that_wait_for_nothing_are_published(database):
    stored = queue(database)
    spec = toy(sources={"nested": toy(sources={"leaf": toy()}), "stored": stored.id})
    submitted = submit(database, "default", spec)
    child = fresh(database, stored, submitted.job.needs["nested"])
    assert submitted.ready == [child.needs["leaf"]]
    assert (submitted.job.waiting, child.parent_id) == (2, submitted.job.id)


def test_a_job_of_another_workspace_cannot_be_named(database):
    theirs = queue(database, "theirs")
    for job_id in (theirs.id, "not an id \0"):
        with pytest.raises(InvalidSpec):
            queue(database, "ours", sources={"s": job_id})
    assert count(database, "jobs") == 1


def test_naming_a_job_that_ended_without_a_result_fails_at_once(database):
    source = queue(database)
    with database.write() as connection:
        lifecycle.cancel(connection, source)
    job = queue(database, sources={"s": source.id, "other": toy()})
    assert (job.status, job.error["code"]) == ("failed", "source_failed")
    assert fresh(database, job, job.needs["other"]).status == "cancelled"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b'{\n"a": 1,}', "line 2"),
        (b"", "not JSON"),
        (b'{"a": {"x": 1, "x": 2}}', "'x' appears twice"),
        (b'{"a": NaN}', "null"),
        (b'{"a": "\\ud800"}', "surrogates"),
        (b'{"a": "\xe9"}', "utf-8"),
        pytest.param(b"[" * 100_000, "recursion", id="deep"),
    ],
)
def test_json_that_would_be_misread_is_refused(text, cause):
    with pytest.raises(InvalidSpec, match=cause):
        parse(text)


def test_a_request_is_the_same_whatever_its_spacing_order_and_encoding():
    texts = (
        b'{"a":1,"b":2}',
        '{ "b": 2, "a": 1 }'.encode("utf-8-sig"),
        '{"a":1,"b":2}'.encode("utf-16"),
    )
    assert len({parse(text)[1] for text in texts}) == 1
