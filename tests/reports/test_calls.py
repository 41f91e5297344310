"""Figures and reports over HTTP and from the command line; the client examples; other origins."""

import io
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import openpyxl
import psutil
import pytest
from PIL import Image

from jobs.settings import Settings
from store import keys
from store.database import Database
from tests.daemons import PATIENCE, program, until
from tests.jobs_to_post import saved
from tests.processes import alive, htafit, server
from tests.reports.support import psa, svg_texts
from tests.support import ROOT

DASHBOARD = "https://dash.example.org"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A keyless server that names one origin, and one finished job."""
    folder = tmp_path_factory.mktemp("reports")
    with server("--workers", 1, data_dir=folder, cors_origins=f"{DASHBOARD}/") as api:
        api.folder, api.job_id = folder, api.submit(psa(name='Placébo "B"\r\nX-Evil: 1'))
        api.figures = api.result(api.job_id)["figures"]
        yield api


def test_each_listed_figure_comes_in_three_formats(own):
    here = f"/v1/jobs/{own.job_id}/figures"
    assert own.figures[0] == "ceac"
    for name in own.figures:
        assert "vega-lite" in own.get(f"{here}/{name}.json").json()["$schema"]
    svg = own.get(f"{here}/ceac.svg", params={"threshold": 12345})
    assert svg.headers["content-type"] == "image/svg+xml"
    assert "sandbox" in svg.headers["content-security-policy"]
    assert any("12,345" in text for text in svg_texts(svg.content))
    assert Image.open(io.BytesIO(own.get(f"{here}/ceac.png").content)).width > 1000
    known = {"If-None-Match": svg.headers["etag"]}
    assert own.get(f"{here}/ceac.svg?threshold=12345", headers=known).status_code == 304
    assert own.get(f"{here}/ceac.svg", headers=known).status_code == 200


def test_refusals_say_why(own):
    here = f"/v1/jobs/{own.job_id}"
    absent = own.get(f"{here}/figures/forest.svg")
    assert absent.status_code == 404 and "ceac, ceaf" in absent.json()["detail"]
    for path in ("figures/ceac.gif", "report.pdf", "report.html?threshold=nan"):
        assert own.get(f"{here}/{path}").status_code == 422


def test_a_jobs_name_stays_out_of_headers(own):
    answer = own.get(f"/v1/jobs/{own.job_id}/report.xlsx")
    assert answer.headers["content-disposition"] == 'attachment; filename="report.xlsx"'
    assert "x-evil" not in answer.headers
    assert "ceac" in openpyxl.load_workbook(io.BytesIO(answer.content)).sheetnames


def test_requests_are_answered_while_a_drawing_is_stuck(own):
    path = f"/v1/jobs/{own.job_id}/report.html"
    own.get(path).raise_for_status()
    frozen = own.role.renderers()
    assert frozen
    with ThreadPoolExecutor(1) as thread:
        try:
            for process in frozen:
                process.suspend()
            report = thread.submit(own.get, path)
            assert own.run(psa(seed=5))["converged"] and not report.done()
        finally:
            for process in frozen:
                process.resume()
        assert report.result().status_code == 200
    for process in frozen:
        process.kill()
    psutil.wait_procs(frozen, 10)
    assert until(lambda: own.get(path).status_code == 200)


def test_only_a_named_origin_may_call(own):
    asking = {"Access-Control-Request-Method": "POST"}
    asking["Access-Control-Request-Headers"] = "authorization, content-type, idempotency-key"
    for origin, allowed in ((DASHBOARD, True), ("https://other.example.org", False)):
        before = own.options("/v1/jobs", headers={"Origin": origin, **asking})
        posted = own.post("/v1/jobs", json=psa(), headers={"Origin": origin})
        assert (before.status_code, posted.status_code) == ((200, 202) if allowed else (400, 403))
        for answer in (before, posted):
            assert answer.headers.get("access-control-allow-origin") == (
                origin if allowed else None
            )
            assert "access-control-allow-credentials" not in answer.headers
    for unsafe in ("*", "null", "dash.example.org", f"{DASHBOARD}/app"):
        with pytest.raises(ValueError, match="origins such as"):
            Settings(cors_origins=unsafe)


@pytest.fixture(scope="module")
def key(own):
    """From here on the server has keys, so the tests that use this come last."""
    with (
        closing(Database(f"sqlite:///{own.folder}/htafit.sqlite")) as database,
        database.write() as db,
    ):
        return keys.create(db, workspace="w", name="")[1]


@pytest.mark.parametrize("script", ["submit.sh", "submit.py", "submit.R"])
def test_a_client_example_runs(own, key, script, tmp_path):
    if script.endswith(".sh"):
        program("curl"), program("jq")
    runner = {"sh": "sh", "py": sys.executable}.get(script.partition(".")[2]) or program("Rscript")
    settings = {"HTAFIT_URL": str(own.base_url), "HTAFIT_KEY": key, "no_proxy": "127.0.0.1"}

    def run(spec):
        command = [runner, ROOT / "examples/clients" / script, saved(spec, tmp_path)]
        options = {"cwd": tmp_path, "env": os.environ | settings, "timeout": PATIENCE}
        return subprocess.run(command, capture_output=True, text=True, **options)

    done = run(psa(("Old", "Newer")))
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Newer") == 2 and "20000" in done.stdout
    assert Image.open(tmp_path / "ceac.png").format == "PNG"
    assert "draws" in openpyxl.load_workbook(tmp_path / "report.xlsx").sheetnames
    refused = run(psa(treshold=1))
    assert refused.returncode and "treshold" in refused.stderr


def test_the_python_client_uploads_the_files_that_a_spec_names(own, key, tmp_path):
    spec = psa(("Old", "Filed"))
    (tmp_path / "my draws.csv").write_text(spec["psa"]["csv"], "utf-16")
    path = saved(spec | {"psa": {"file": "my draws.csv"}}, tmp_path)
    settings = {"HTAFIT_URL": str(own.base_url), "HTAFIT_KEY": key, "no_proxy": "127.0.0.1"}
    command = [sys.executable, ROOT / "examples/clients/submit.py", path]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | settings, text=True)
    assert printed.count("Filed") == 2


def test_no_drawing_process_outlives_a_killed_gateway(own):
    left = own.role.renderers()
    assert left
    own.role.process.kill()
    until(lambda: not any(map(alive, left)))
    with pytest.raises(httpx.TransportError):
        own.get("/health/live")


def test_run_writes_figures_and_reports_and_clears_earlier_ones(tmp_path):
    out, spec = tmp_path / "out", saved(psa(), tmp_path)
    done = htafit("run", spec, "--out", out, data_dir=tmp_path)
    assert done.returncode == 0, done.stderr
    names = json.loads((out / "result.json").read_text())["figures"]
    expected = {f"{name}.{each}" for name in names for each in ("json", "svg", "png")}
    assert {path.name for path in (out / "figures").iterdir()} == expected and expected
    assert sorted(path.name for path in out.glob("report.*")) == ["report.html", "report.xlsx"]

    (out / "figures" / "mine.png").touch()
    assert htafit("run", spec, "--out", out, "--no-reports", data_dir=tmp_path).returncode == 0
    assert [path.name for path in (*out.glob("figures/*"), *out.glob("report.*"))] == ["mine.png"]


def test_the_gateway_and_workers_start_without_the_drawing_libraries():
    code = "import sys, service.app, workers.run, cli.run; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).split()
    assert not {"vl_convert", "xlsxwriter", "jinja2"} & set(loaded)
