"""Limits, logs, metrics and deletion, as an operator sees them."""

import time

from prometheus_client.parser import text_string_to_metric_families

from tests.daemons import until
from tests.jobs_to_post import decision, network
from tests.processes import htafit, server


def bearer(folder, workspace):
    key = htafit("keys", "create", "--workspace", workspace, data_dir=folder).stdout.strip()
    return {"Authorization": f"Bearer {key}"}


def test_a_workspace_past_its_queue_or_its_rate_gets_a_429_and_others_do_not(tmp_path):
    ours, theirs = bearer(tmp_path, "a"), bearer(tmp_path, "b")
    limits = {"max_queued_jobs": 2, "max_requests_per_minute": 60}
    with server("--workers", 0, data_dir=tmp_path, **limits) as api:
        api.headers.update(ours)
        spec, once = network(), {"Idempotency-Key": "once"}
        first = api.submit(spec, headers=once)
        full = api.post("/v1/jobs", json=decision(network()))
        assert (full.status_code, "2 jobs queued" in full.json()["detail"]) == (429, True)
        api.submit(network())
        assert api.submit(spec, headers=once) == first
        api.submit(network(), headers=theirs)
        api.post(f"/v1/jobs/{first}/cancel")
        api.submit(network())

        refusal = next(a for a in (api.get("/v1/jobs") for _ in range(120)) if a.is_error)
        assert (refusal.status_code, "60 requests" in refusal.json()["detail"]) == (429, True)
        assert api.get("/v1/jobs", headers=theirs).status_code == 200
        time.sleep(int(refusal.headers["retry-after"]))
        assert api.get("/v1/jobs").status_code == 200

        text = api.get("/metrics").text
        samples = {
            (sample.name, *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
        }
        assert samples["htafit_jobs", "queued"] == 3
        assert samples["htafit_http_requests_total", "POST", "/v1/jobs", "429"] == 1
        assert first not in text
        logged = api.role.log.read_text()
        assert '"workspace":"a"' in logged and ours["Authorization"][-20:] not in logged


def test_logs_tie_a_request_to_its_job_and_hold_no_data(api):
    spec = network(labels=("Jane Doe", "B", "C"), name="Jane Doe")
    answer = api.post("/v1/jobs", json=spec, headers={"X-Request-ID": "call-7"})
    job_id = answer.json()["id"]
    assert answer.headers["x-request-id"] == "call-7"
    api.result(job_id)
    assert api.post("/v1/jobs", json=spec | {"effects": "Jane Doe"}).status_code == 422
    for path in ("/Jane", "/v1/jobs/Jane", f"/v1/jobs/{job_id}/tables/Jane.csv?Jane"):
        last = api.get(path, headers={"X-Request-ID": "Jane Doe"}).headers["x-request-id"]
    until(lambda: last in api.role.log.read_text())

    def logged(field):
        return [each.get(field) for each in api.role.records() if each.get("job_id") == job_id]

    assert "call-7" in logged("request_id")
    until(lambda: "The job succeeded" in logged("message"))
    assert "Jane" not in api.role.log.read_text() + api.get("/metrics").text


def test_deleting_leaves_nothing_in_the_files(tmp_path):
    def on_disk():
        return any(b"Zebulon" in file.read_bytes() for file in tmp_path.iterdir())

    with server("--workers", 0, data_dir=tmp_path) as api:
        job_id = api.submit(network(labels=("Zebulon", "B", "C"), name="Zebulon"))
        assert on_disk()
        assert api.delete(f"/v1/jobs/{job_id}").status_code == 204
        assert not on_disk()
        api.put("/v1/datasets/arms", content=b"patient,cost\nZebulon,1\n").raise_for_status()
        assert on_disk()
        assert api.delete("/v1/datasets/arms").status_code == 204
        assert not on_disk()
