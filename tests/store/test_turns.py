from concurrent.futures import ThreadPoolExecutor

from store import lifecycle, turns
from tests.toy import queue, toy

LONG = {"sampling": {"ess": 500_000}}


def claim_next(database):
    with database.write() as connection:
        return lifecycle.claim(connection, job_id=None, worker="w", lease=30)


def order(database):
    return [job.name for job in iter(lambda: claim_next(database), None)]


def test_a_batch_holds_up_neither_another_workspace_nor_unlike_jobs(database):
    for name in "abcde":
        queue(database, name=name, **LONG)
    assert claim_next(database).name == "a"
    for name in "XY":
        queue(database, "other", name=name, **LONG)
    queue(database, name="short")
    assert order(database) == ["b", "X", "short", "c", "Y", "d", "e"]


def test_a_stream_of_short_jobs_does_not_starve_a_batch(database):
    for name in "abc":
        queue(database, name=name, **LONG)
    ran = []
    for _ in range(3):
        queue(database, name="short")
        ran += [claim_next(database).name, claim_next(database).name]
    assert ran == ["a", "short", "b", "short", "c", "short"]


def test_workers_at_once_take_each_ready_job_once(database):
    for name in "abcdefghijkl":
        queue(database, name="parent", sources={"s": toy(name=name)})
    with ThreadPoolExecutor(4) as threads:
        taken = list(threads.map(lambda _: order(database), range(4)))
    assert sorted(name for each in taken for name in each) == list("abcdefghijkl")


def test_the_spare_is_offered_only_jobs_that_may_be_short(database):
    def offered():
        with database.read() as connection:
            return turns.held_up(connection, seconds=-1)

    def report(job, stage):
        with database.write() as connection:
            lifecycle.renew(connection, job, lease=30, progress={"stage": stage, "done": 0})

    for _ in range(2):
        queue(database, **LONG)
    running, short, _ = claim_next(database), queue(database), queue(database)
    report(running, "compiling")
    assert offered() is None
    report(running, "sampling")
    assert offered() == (short.id, "toy")
    with database.write() as connection:
        tried = lifecycle.claim(connection, job_id=short.id, worker="spare", lease=30)
        lifecycle.give_back_as_long(connection, tried)
    assert offered() is None
