"""The production roles as processes: a gateway, a scheduler and a Celery worker."""

import os
import signal

import pytest

from tests.cluster import cluster, until_ready
from tests.daemons import PATIENCE, until
from tests.jobs_to_post import example, long_fit, network, slow_model, ten_second_job
from tests.processes import alive


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    beats = tmp_path_factory.mktemp("beats")
    with cluster(warm_kinds="meta_analysis,decision", max_job_memory_bytes=400 << 20) as servers:
        servers.beats, servers.api = beats, servers.gateway()
        servers.scheduler(heartbeat_file=beats / "scheduler")
        servers.only_worker = servers.worker(heartbeat_file=beats / "worker")
        until_ready(servers.api, servers.only_worker)
        yield servers


def test_the_roles_start_warm_and_show_that_they_live(servers):
    def answered():  # On a busy machine a worker's reply can come too late.
        status = servers.api.get("/health/workers").json()
        return status["workers"] and status

    status = until(answered)
    assert (status["broker"], status["reachable"]) == ("redis", True)
    assert status["workers"][0]["compiled"] == ["decision", "meta_analysis"]
    until(lambda: len(list(servers.beats.iterdir())) == 2)


def test_the_example_gives_the_numbers_of_the_local_pool(servers, api):
    job_id = servers.api.submit(example())
    assert servers.api.result(job_id)["tables"] == api.run(example())["tables"]
    until(lambda: job_id in [record.get("job_id") for record in servers.only_worker.records()])


def test_a_short_job_passes_long_ones_and_cancelling_frees_the_worker(servers):
    api = servers.api
    batch = [api.submit(slow_model()) for _ in range(3)]
    unlike = api.submit(slow_model(500_000))
    assert api.run(network())["converged"]
    states = [(job["status"], job["attempts"]) for job in map(api.job, [*batch, unlike])]
    assert states == [("running", 1), ("queued", 0), ("queued", 0), ("queued", 1)]
    for job_id in (unlike, *batch[::-1]):
        api.post(f"/v1/jobs/{job_id}/cancel")
    until(lambda: api.get("/health/workers").json()["workers"][0]["busy"] == 0, IndexError)


def test_a_job_past_its_memory_fails_alone(servers):
    greedy = servers.api.submit(long_fit() | {"sampling": {"min_draws": 1_000_000}})
    assert servers.api.run(network())["converged"]
    job = servers.api.job(greedy, PATIENCE)
    assert (job["error"]["code"], job["attempts"]) == ("out_of_memory", 1)
    assert servers.api.run(long_fit() | {"sampling": {}})["converged"]


def test_a_worker_drains_when_its_whole_group_is_told_to_stop(servers):
    api, worker = servers.api, servers.only_worker
    in_hand, later = api.submit(ten_second_job()), api.submit(ten_second_job())
    api.until_sampling(in_hand)
    family = worker.family()
    os.killpg(worker.process.pid, signal.SIGTERM)
    assert worker.process.wait(PATIENCE) == 0
    states = [(job["status"], job["attempts"]) for job in map(api.job, (in_hand, later))]
    assert states == [("failed", 1), ("queued", 0)]
    assert api.job(in_hand)["error"]["code"] == "time_limit"
    until(lambda: not any(map(alive, family)))
