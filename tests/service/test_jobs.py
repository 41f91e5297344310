import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from schemas.kinds import KINDS
from tests.daemons import until
from tests.jobs_to_post import decision, example, long_fit, network
from tests.processes import htafit, server


def problem(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    document = response.json()
    assert document["status"] == status and document["title"] and document["detail"]
    return document


def test_a_job_from_post_to_result(api):
    response = api.post("/v1/jobs", json=network(name="first"))
    assert response.status_code == 202
    job = api.get(response.headers["location"], params={"wait": 300}).json()
    assert (job["status"], job["name"], job["error"]) == ("succeeded", "first", None)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    result = api.get(job["links"]["result"])
    assert result.json()["converged"] and not result.json()["provenance"]["cached"]
    again = api.get(job["links"]["result"], headers={"If-None-Match": result.headers["etag"]})
    assert (again.status_code, again.content) == (304, b"")
    until(lambda: "meta_analysis" in api.get("/health/workers").json()["workers"][0]["compiled"])


def test_the_resolved_spec_gives_the_same_numbers(api):
    job_id = api.submit(example() | {"seed": 77})
    tables = api.result(job_id)["tables"]
    resolved = api.get(f"/v1/jobs/{job_id}/spec").json()
    assert resolved["sampling"]["ess"] == 1000
    shared = api.run(resolved | {"name": "renamed"})
    assert shared["provenance"]["cached"] and shared["tables"] == tables

    for job in api.get("/v1/jobs", params={"kind": "decision", "limit": 2}).json()["items"]:
        assert api.delete(job["links"]["self"]).status_code == 204
    computed = api.run(resolved)
    assert not computed["provenance"]["cached"] and computed["tables"] == tables


def test_an_idempotency_key_gives_one_job(api):
    spec, headers = network(), {"Idempotency-Key": "once"}
    assert api.submit(spec, headers=headers) == api.submit(spec, headers=headers)
    assert (
        "another spec"
        in problem(api.post("/v1/jobs", json=network(), headers=headers), 422)["detail"]
    )


def test_validating_stores_nothing_and_faults_are_listed(api):
    newest = api.get("/v1/jobs").json()
    read = api.post("/v1/validate", json=network()).json()
    assert (read["studies"], read["warnings"]) == (12, [])
    table = {"csv": "study,treatment,events,n\ns,A,9,5\ns,B,x,5\n"}
    for path in ("/v1/validate", "/v1/jobs"):
        faults = problem(api.post(path, json=network(data=table)), 422)["errors"]
        assert {(2, "events"), (3, "events")} <= {(each["row"], each["column"]) for each in faults}
    ids = [[job["id"] for job in page["items"]] for page in (newest, api.get("/v1/jobs").json())]
    assert ids[0] == ids[1]


def test_listing_pages_newest_first(api):
    ids = [api.submit(network()) for _ in range(3)]
    api.result(ids[-1])
    query = {"limit": 2, "status": "succeeded", "kind": "meta_analysis", "cursor": ""}
    first = api.get("/v1/jobs", params=query).json()
    second = api.get("/v1/jobs", params=query | {"cursor": first["next_cursor"]}).json()
    assert [job["id"] for job in first["items"] + second["items"]][:3] == ids[::-1]
    assert api.get("/v1/jobs?kind=nothing").json() == {"items": [], "next_cursor": None}
    assert api.get("/v1/jobs?cursor=" + "9" * 18).json()["items"][0]["id"] == ids[-1]


def test_cancelling_mid_fit_stops_the_child_and_frees_the_worker(api):
    source = long_fit()
    spec = decision(source)
    spec["parameters"]["d"] |= {"treatment": "T1", "versus": "T0"}
    job = api.job(api.submit(spec))
    api.until_sampling(job["needs"]["trials"])
    assert api.job(job["id"], wait=0.05)["progress"]["stage"] == "waiting for sources"
    problem(api.get(job["links"]["result"]), 409)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(api.job, job["id"], 300)
        assert api.post(job["links"]["cancel"]).json()["status"] == "cancelled"
        assert waiting.result()["status"] == "cancelled"
    assert api.run(network())["converged"]
    assert api.job(job["needs"]["trials"])["status"] == "cancelled"


def test_a_job_that_another_names_cannot_be_deleted(api):
    source = api.submit(network())
    user = api.submit(decision({"job": source}))
    assert api.result(user)["tables"]["ceac"]
    assert problem(api.delete(f"/v1/jobs/{source}"), 409)["jobs"] == [user]
    for job_id in (user, source):
        assert api.delete(f"/v1/jobs/{job_id}").status_code == 204
        problem(api.get(f"/v1/jobs/{job_id}"), 404)


def test_a_source_that_fails_is_named(api):
    source = network(sampling={"ess": 100_000, "max_seconds": 0.01})
    job = api.job(api.submit(decision(source)), wait=300)
    assert (job["status"], job["error"]["code"]) == ("failed", "source_failed")
    assert "'trials'" in job["error"]["message"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("POST", "/v1/jobs", b'{"kind": ', 400),
        ("POST", "/v1/jobs", b"[]", 422),
        ("POST", "/v1/jobs", b'{"kind": "meta_analysis", "data": {"file": "arms.csv"}}', 422),
        ("GET", "/nothing", None, 404),
        ("GET", "/v1/jobs/%00?wait=5", None, 404),
        ("DELETE", "/v1/jobs/" + "0" * 32, None, 404),
        ("PUT", "/v1/jobs", None, 405),
        ("GET", "/v1/jobs?status=done", None, 422),
        ("GET", "/v1/jobs?cursor=x", None, 422),
        ("GET", "/v1/jobs/x?wait=nan", None, 422),
    ],
)
def test_every_error_is_a_problem_document(api, method, path, body, status):
    problem(api.request(method, path, content=body), status)


def test_a_body_over_the_limit_is_refused(tmp_path):
    with server("--workers", 0, data_dir=tmp_path, max_body_bytes=1000) as api:
        for body in (b" " * 1001, iter([b" " * 600] * 2)):
            assert "1,000" in problem(api.post("/v1/jobs", content=body), 413)["detail"]


def test_a_gateway_is_ready_once_its_database_is_migrated(new_postgresql_database):
    url = new_postgresql_database()
    with server("--workers", 0, database_url=url) as api:
        assert api.get("/health/live").status_code == 200
        problem(api.get("/health/ready"), 503)
        problem(api.post("/v1/jobs", json=network()), 503)
        assert htafit("migrate", database_url=url).returncode == 0
        assert api.get("/health/ready").status_code == 200
        assert api.job(api.submit(network()))["status"] == "queued"


def test_openapi_describes_every_kind_and_has_no_loose_reference(api):
    document = api.get("/openapi.json").json()
    schemas = document["components"]["schemas"]
    assert schemas["JobSpec"]["discriminator"]["mapping"].keys() == KINDS.keys()
    assert "reference" in schemas["MetaAnalysisSpec"]["properties"]
    references = re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(document))
    assert set(references) <= schemas.keys()
