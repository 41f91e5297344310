"""The production roles as processes: a gateway, a scheduler and a Celery worker."""

from types import SimpleNamespace

import psycopg
import pytest
import redis

from tests import daemons
from tests.daemons import until
from tests.jobs_to_post import example, long_fit, network
from tests.processes import PATIENCE, htafit, role, server


@pytest.fixture(scope="module")
def cluster(new_postgresql_database):
    with daemons.redis_server() as (broker_url, _):
        settings = {"database_url": new_postgresql_database(), "broker_url": broker_url}
        assert htafit("migrate", **settings).returncode == 0
        with (
            server("--workers", 0, **settings) as api,
            role("scheduler", lease_seconds=2, **settings),
            role(
                "worker",
                "--concurrency",
                1,
                lease_seconds=4,
                warm_kinds="meta_analysis,decision",
                **settings,
            ) as worker,
        ):

            def ready():
                assert worker.process.poll() is None, worker.log.read_text()
                return api.get("/health/workers").json()["workers"]

            until(ready, PATIENCE)
            yield SimpleNamespace(api=api, worker=worker, **settings)


def test_the_worker_starts_warm(cluster):
    status = cluster.api.get("/health/workers").json()
    assert (status["broker"], status["reachable"]) == ("redis", True)
    assert status["workers"][0]["compiled"] == ["decision", "meta_analysis"]


def test_the_example_gives_the_numbers_of_the_local_pool(cluster, api):
    assert cluster.api.run(example())["tables"] == api.run(example())["tables"]


def test_a_job_finishes_once_when_its_worker_is_killed_mid_fit(cluster, api):
    spec = long_fit()
    job_id = cluster.api.submit(spec)
    cluster.api.until_sampling(job_id)
    (child,) = cluster.worker.workers()
    child.kill()
    undisturbed = api.run(spec)
    result = cluster.api.result(job_id)
    assert result["tables"] == undisturbed["tables"]
    assert (cluster.api.job(job_id)["attempts"], result["provenance"]["cached"]) == (2, False)
    with psycopg.connect(cluster.database_url) as connection:
        fits = "SELECT count(*) FROM results WHERE draws = %s"
        assert connection.execute(fits, [result["provenance"]["draws"]]).fetchone() == (1,)


def test_a_job_survives_an_emptied_redis_and_cancelling_frees_the_worker(cluster):
    blocker = cluster.api.submit(long_fit())
    cluster.api.until_sampling(blocker)
    job_id = cluster.api.submit(network())
    with redis.Redis.from_url(cluster.broker_url) as client:
        assert client.delete("htafit") == 1
    assert cluster.api.post(f"/v1/jobs/{blocker}/cancel").json()["status"] == "cancelled"
    assert cluster.api.result(job_id)["converged"]
