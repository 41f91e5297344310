import psutil

from tests.daemons import until
from tests.jobs_to_post import long_fit, network
from tests.processes import alive, server


def test_a_killed_worker_is_replaced_and_its_job_runs_again(api):
    job_id = api.submit(long_fit())
    api.until_sampling(job_id)
    (worker,) = api.role.workers()
    worker.kill()
    until(lambda: api.job(job_id)["attempts"] == 2)
    api.post(f"/v1/jobs/{job_id}/cancel")
    assert api.run(network())["converged"]
    assert len(api.role.workers()) == 1


def test_a_stopped_or_killed_server_leaves_no_orphan_and_loses_no_job(tmp_path):
    job_id = None
    for attempt, stop in enumerate(["terminate", "kill", "terminate"], 1):
        with server("--workers", 1, data_dir=tmp_path, lease_seconds=3, drain_seconds=0) as api:
            job_id = job_id or api.submit(long_fit())
            until(lambda id=job_id, count=attempt: api.job(id)["attempts"] == count)
            children = psutil.Process(api.role.process.pid).children(recursive=True)
            getattr(api.role.process, stop)()
            assert api.role.process.wait(30) == (0 if stop == "terminate" else -9)
            until(lambda orphans=children: not any(map(alive, orphans)))
