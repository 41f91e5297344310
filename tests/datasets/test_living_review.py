"""Datasets, schedules, changes and bundles over HTTP, with real fits."""

import json
import time
import zipfile
from contextlib import ExitStack

import numpy as np
import pytest

from jobs.scheduler import TICK_SECONDS
from store import schedules
from store.database import Database
from tests import processes
from tests.daemons import until
from tests.datasets.support import ARMS, NEW_TRIAL, decision, grid, network, upload, workbook
from tests.jobs_to_post import slow_model


def put(api, name, content, **params):
    return api.put(f"/v1/datasets/{name}", content=content, params=params).raise_for_status().json()


def runs_once_compared(api, schedule, count):
    def compared():
        items = api.get(schedule["links"]["runs"]).json()["items"]
        assert all(run["status"] != "failed" for run in items), items
        time.sleep(0.1)
        return len(items) >= count and all(run["changes"] for run in items) and items

    return until(compared)


def scheduled_decision(api, name):
    uploaded = put(api, name, ARMS)
    assert [uploaded[key] for key in ("name", "version", "rows")] == [name, 1, 8]
    assert uploaded["columns"] == ["study", "treatment", "events", "n"]
    posted = {"name": "Living", "spec": decision(network(name)), "on_new_data": True}
    schedule = api.post("/v1/schedules", json=posted).raise_for_status().json()
    runs_once_compared(api, schedule, 1)
    return schedule


def check_one_run_names_the_trial(api, schedule):
    runs_once_compared(api, schedule, 2)
    time.sleep(2 * TICK_SECONDS)  # For any scheduler that would fire again.
    new, first = api.get(schedule["links"]["runs"]).json()["items"]
    assert (first["trigger"], new["trigger"]) == ("created", "new_data")
    changes = new["changes"]
    assert (changes["studies_added"], changes["studies_removed"]) == (["Evans 2026"], [])
    assert changes["optimal"] == [{"threshold": 20000, "before": "Usual", "after": "New"}]
    moved = [row for row in changes["estimates"] if row["table"] == "effects"]
    assert (moved[0]["source"], moved[0]["treatment"]) == ("trials", "B")
    assert 0.4 < moved[0]["change"] < 0.8
    (evpi,) = changes["evpi"]
    assert evpi["change"] < 0 and evpi["beyond_error"]
    return new, first


def test_a_new_trial_gives_one_run_that_names_it(api):
    schedule = scheduled_decision(api, "living")
    links = schedule["links"]
    earlier = api.get(links["latest"])
    assert put(api, "living", ARMS + NEW_TRIAL)["version"] == 2
    new, first = check_one_run_names_the_trial(api, schedule)

    latest = api.get(links["latest"], headers={"If-None-Match": earlier.headers["ETag"]})
    assert (latest.json()["job"], latest.json()["newer_failure"]) == (new["job"], None)
    assert latest.json()["tables"] == api.result(new["job"])["tables"]
    unchanged = {"If-None-Match": latest.headers["ETag"]}
    assert api.get(links["latest"], headers=unchanged).status_code == 304
    back = api.get(f"/v1/jobs/{first['job']}/changes", params={"since": new["job"]}).json()
    assert back["studies_removed"] == ["Evans 2026"]

    spec = api.get(f"/v1/jobs/{first['job']}/spec").json()
    assert spec["sources"]["trials"]["data"] == {"dataset": "living", "version": 1}
    assert api.run(spec)["tables"] == earlier.json()["tables"]
    refusal = api.delete("/v1/datasets/living/versions/1")
    assert refusal.status_code == 409 and first["job"] in refusal.json()["jobs"]

    again = api.post(f"{links['self']}/run").json()
    assert api.result(again["job"])["provenance"]["cached"]
    put(api, "living", ARMS + "Fox,X,1,10\nFox,Y,2,10\n")
    failure = until(lambda: api.get(links["latest"]).json()["newer_failure"])
    assert "unconnected" in failure["error"]["message"]
    assert api.get(links["latest"]).json()["job"] == again["job"]

    assert api.post(f"{links['self']}/pause").json()["paused"]
    edited = api.patch(links["self"], json={"cron": "@yearly", "timezone": "Asia/Tokyo"}).json()
    assert edited["next_run_at"] is None
    assert api.post(f"{links['self']}/resume").json()["next_run_at"].endswith("12-31T15:00:00Z")
    assert api.delete(links["self"]).status_code == 204
    assert api.get(links["runs"]).status_code == 404


def test_the_same_on_postgresql_with_two_schedulers(new_postgresql_database, redis_server):
    url = new_postgresql_database()
    settings = {"database_url": url, "broker_url": redis_server[0], "warm_kinds": "decision"}
    assert processes.htafit("migrate", **settings).returncode == 0
    with ExitStack() as stack:
        stack.enter_context(processes.role("worker", "--concurrency", 1, **settings))
        schedulers = [stack.enter_context(processes.role("scheduler", **settings)) for _ in "ab"]
        api = stack.enter_context(processes.server("--workers", 0, **settings))
        for each in schedulers:
            each.says("scheduler is running")
        schedule = scheduled_decision(api, "living")
        put(api, "living", ARMS + NEW_TRIAL)
        check_one_run_names_the_trial(api, schedule)

        # As if the gateway had died on storing a version: only the schedulers can see to this.
        database = Database(url)
        stack.callback(database.close)
        upload(database, "living", ARMS)
        runs_once_compared(api, schedule, 3)
        time.sleep(2 * TICK_SECONDS)
        last, _, _ = api.get(schedule["links"]["runs"]).json()["items"]
        assert last["changes"]["studies_removed"] == ["Evans 2026"]
        with database.read() as connection:
            assert schedules.due(connection, at=schedules.now(connection)) == []


def test_a_workbook_is_kept_whole_and_reads_as_its_csv(api):
    content = workbook(Notes=[["Extracted in March"]], Arms=grid(ARMS), Old=grid(ARMS)[:5])
    uploaded = put(api, "book", content)
    assert uploaded["rows"] is None
    assert {name: each["rows"] for name, each in uploaded["sheets"].items()} == {
        "Arms": 8,
        "Old": 4,
    }
    assert api.get(uploaded["links"]["file"]).content == content
    assert put(api, "book", content, sheet="arms")["rows"] == 8
    versions = api.get("/v1/datasets/book/versions").json()["items"]
    assert [each["version"] for each in versions] == [2, 1]
    assert versions[0] in api.get("/v1/datasets", params={"limit": 1000}).json()["items"]
    expected = api.run(network("book", data={"csv": ARMS}))["tables"]
    assert api.run(network("book"))["tables"] == expected
    first = {"dataset": "book", "version": 1, "sheet": "Arms"}
    assert api.run(network("book", data=first))["tables"] == expected


def test_a_file_with_no_table_makes_no_version(api):
    refusal = api.put("/v1/datasets/broken", content=ARMS + "Fox,A,1\n")
    assert refusal.status_code == 422 and refusal.json()["errors"][0]["row"] == 10
    assert api.put("/v1/datasets/broken", files={"file": ARMS}).status_code == 415
    as_curl_d = {"Content-Type": "application/x-www-form-urlencoded"}
    one_line = api.put("/v1/datasets/broken", content=ARMS.replace("\n", ""), headers=as_curl_d)
    assert "curl -T" in one_line.json()["detail"]
    assert api.put("/v1/datasets/%2E%2E", content=ARMS).status_code == 422
    assert api.get("/v1/datasets/broken").status_code == 404


def test_a_bundle_gives_the_same_numbers_on_another_installation(api, tmp_path):
    put(api, "bundled", (ARMS + NEW_TRIAL.replace("Evans", "Évans")).encode("cp1252"))
    trials = api.submit(network("bundled"))
    model = api.submit(decision({"job": trials}))
    job = api.submit({"kind": "decision", "psa": {"job": model}, "thresholds": [9000, 12000]})
    expected = api.result(job)["tables"]
    bundle = tmp_path / "bundle.zip"
    bundle.write_bytes(api.get(f"/v1/jobs/{job}/bundle.zip").raise_for_status().content)
    with zipfile.ZipFile(bundle) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        assert "Évans" in archive.read("data/1.csv").decode("utf-8-sig")
        archive.extractall(tmp_path / "unzipped")
    assert manifest["datasets"] == [{"dataset": "bundled", "version": 1}]
    assert "pymc" in manifest["versions"]
    for path in (bundle, tmp_path / "unzipped/spec.json"):
        rerun = processes.htafit("run", path, "--json", data_dir=tmp_path / "elsewhere")
        assert rerun.returncode == 0, rerun.stderr
        assert json.loads(rerun.stdout)["tables"] == expected
        assert "numbers equal those in the bundle" in rerun.stderr


def test_only_like_is_compared_with_like(api):
    def moved(*specs):
        before, after = map(api.submit, specs)
        api.result(before), api.result(after)
        return api.get(f"/v1/jobs/{after}/changes", params={"since": before}).json()["estimates"]

    def sample(price, order):
        shared, own = np.random.default_rng(price).normal(9000, [[3000], [50]], (2, 200))
        costs = {"A": shared, "B": shared + own + price}
        rows = [{f"cost_{name}": costs[name][at] for name in order} for at in range(200)]
        return {"kind": "decision", "psa": [row | {"effect_A": 1, "effect_B": 2} for row in rows]}

    assert not moved(*(network("", data={"csv": ARMS}, reference=name) for name in "AB"))
    (increment,) = (row for row in moved(sample(500, "AB"), sample(800, "BA")) if "versus" in row)
    assert abs(increment["change"]) == pytest.approx(300, abs=20)


def test_a_cancelled_run_shows_that_the_latest_result_is_behind(api):
    links = scheduled_decision(api, "behind")["links"]
    api.patch(links["self"], json={"spec": slow_model(), "on_new_data": False}).raise_for_status()
    job_id = api.get(links["runs"]).json()["items"][0]["job"]
    api.post(f"/v1/jobs/{job_id}/cancel")
    assert api.get(links["latest"]).json()["newer_failure"]["status"] == "cancelled"
