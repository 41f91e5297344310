"""The tutorial's own commands run, and give what it says."""

import io
import json
import os
import re
import shutil
import subprocess
import zipfile
from types import SimpleNamespace

import openpyxl
import pytest
from PIL import Image

from cli.bundles import report_on_bundle
from tests.daemons import PATIENCE, program
from tests.reports.support import Page
from tests.support import ROOT

PAGE = (ROOT / "docs/tutorial.md").read_text()
FIRST_VERSION = {"dataset": "rehab", "version": 1}


@pytest.fixture(scope="module")
def done(api, tmp_path_factory):
    program("curl"), program("jq")
    clone = tmp_path_factory.mktemp("tutorial")
    folder = shutil.copytree(ROOT / "examples/tutorial", clone / "examples/tutorial")
    steps = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL))
    script = steps.replace("localhost:8000", api.base_url.netloc.decode())
    ran = subprocess.run(
        ["sh", "-euc", script + "echo $selection $chosen $decision"],
        cwd=clone,
        env=os.environ | {"no_proxy": "127.0.0.1"},
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )
    assert (ran.returncode, ran.stderr) == (0, ""), ran.stdout
    *lines, ids = ran.stdout.splitlines()
    jobs = dict(zip(("selection", "chosen", "decision"), ids.split(), strict=True))
    return SimpleNamespace(folder=folder, lines=lines, **jobs)


def test_the_numbers_are_those_that_it_gives(api, done):
    models = {row["label"]: row for row in api.result(done.selection)["tables"]["models"]}
    before, after = models["random effects, no covariates"], models["random effects, Weeks"]
    assert [before["dic"], after["dic"]] == pytest.approx([53, 41], abs=2)
    assert [round(row["tau"], 1) for row in (before, after)] == [0.4, 0.1]
    assert [row["covariates"] for row in models.values() if row["best"]] == ["Weeks"] * 2

    tables = api.result(done.decision)["tables"]
    assert tables["strategies"][1]["icer"] == pytest.approx(21_500, abs=1000)
    assert tables["evppi"][0]["evppi"] > 0.9 * tables["evpi"][0]["evpi"]
    assert tables["designs"][0]["enbs"] > 2e6 and tables["designs"][0]["n"] > 1200
    last = re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)[-1]
    assert json.loads(done.lines[-1]) == json.loads(last)


def test_its_files_open_and_name_the_version_of_the_data(done):
    assert "rehab, version 1" in Page((done.folder / "report.html").read_bytes()).texts
    assert "draws" in openpyxl.load_workbook(done.folder / "report.xlsx", read_only=True).sheetnames
    assert Image.open(done.folder / "regression.png").width > 800
    manifest = zipfile.Path(done.folder / "bundle.zip", "manifest.json").read_bytes()
    assert json.loads(manifest)["datasets"] == [FIRST_VERSION]


def test_a_selections_model_and_its_refit_know_their_dataset(api, done):
    refit = api.job(done.decision)["needs"]["trials"]
    assert refit != done.chosen
    for job in (done.chosen, refit):
        assert api.get(f"/v1/jobs/{job}/spec").json()["data"] == FIRST_VERSION
        assert api.get(f"/v1/jobs/{job}/datasets").json()["items"] == [FIRST_VERSION]


def test_a_selection_says_where_its_draws_are(api, done):
    for extension in ("csv", "parquet", "nc"):
        answer = api.get(f"/v1/jobs/{done.selection}/draws.{extension}")
        assert answer.status_code == 404 and "no draws of its own" in answer.json()["detail"]
    page = Page(api.get(f"/jobs/{done.selection}").text)
    assert done.chosen in page.texts and not any("draws" in link for link in page.links)


def test_a_selection_that_is_run_again_equals_its_bundle(api, done, tmp_path, capsys):
    bundle = api.get(f"/v1/jobs/{done.selection}/bundle.zip").content
    zipfile.ZipFile(io.BytesIO(bundle)).extractall(tmp_path)
    again = api.run(json.loads((tmp_path / "spec.json").read_text()))
    report_on_bundle(tmp_path, again)
    assert "numbers equal" in capsys.readouterr().err
    again["tables"]["models"][0]["dic"] += 1e-9
    report_on_bundle(tmp_path, again)
    assert "numbers differ" in capsys.readouterr().err
