from tests.daemons import PATIENCE, until
from tests.jobs_to_post import long_fit, network, slow_model, ten_second_job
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


def test_a_short_job_passes_a_long_one_and_stopping_drains_then_requeues(tmp_path):
    def stop(api):
        family = api.role.family()
        api.role.process.terminate()
        assert api.role.process.wait(PATIENCE) == 0
        until(lambda: not any(map(alive, family)))

    with server("--workers", 1, data_dir=tmp_path, drain_seconds=PATIENCE) as api:
        drained, endless = api.submit(ten_second_job()), api.submit(slow_model())
        api.until_sampling(drained)
        stop(api)
    with server("--workers", 1, data_dir=tmp_path, drain_seconds=0.2) as api:
        ended = api.job(drained)
        assert (ended["error"]["code"], ended["attempts"]) == ("time_limit", 1)
        api.until_sampling(endless)
        assert api.run(slow_model(10))["tables"]["ceac"]
        assert api.job(endless)["status"] == "running"
        stop(api)
    with server("--workers", 0, data_dir=tmp_path) as api:
        assert api.job(endless)["status"] == "queued"
