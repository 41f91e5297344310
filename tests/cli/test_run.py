import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from cli.spec_file import read_spec
from tests.jobs_to_post import EXAMPLE, long_fit, network, saved
from tests.processes import htafit, role

ARMS = "study,treatment,events,n\r\nÉtude 1,Placébo,12,80\r\nÉtude 1,Sørensen 5 µg,7,82\r\n"


def test_the_example_prints_an_answer_and_writes_its_tables(tmp_path):
    out = tmp_path / "out"
    (out / "tables").mkdir(parents=True)
    (out / "result.json").write_text('{"tables": {"stale": []}}')
    for name in ("stale.csv", "mine.csv"):
        (out / "tables" / name).touch()
    run = htafit("run", EXAMPLE, "--out", out, data_dir=tmp_path)
    assert run.returncode == 0, run.stderr
    tables = json.loads((out / "result.json").read_text())["tables"]
    assert {path.stem for path in (out / "tables").iterdir()} == {*tables, "mine"}
    assert all(row["strategy"] in run.stdout for row in tables["strategies"])
    assert "perfect information" in run.stdout and len(run.stdout.splitlines()) < 70

    again = json.loads(htafit("run", EXAMPLE, "--json", data_dir=tmp_path).stdout)
    assert again["tables"] == tables and again["provenance"]["cached"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_are_read_from_beside_the_spec(tmp_path, encoding):
    (tmp_path / "arms.csv").write_bytes(ARMS.encode(encoding))
    table = {"file": "arms.csv", "decimal": ","}
    spec = {"sources": {"a": {"data": table}}, "rows": [{"file": "a cell"}]}
    (tmp_path / "spec.json").write_bytes(json.dumps(spec).encode(encoding))
    document, _ = read_spec(tmp_path / "spec.json")
    assert document == spec | {"sources": {"a": {"data": {"csv": ARMS, "decimal": ","}}}}


def test_invalid_input_exits_2_with_every_fault(tmp_path):
    (tmp_path / "arms.csv").write_text("study,treatment,events,n\ns,A,9,5\ns,B,[/x],5\n")
    run = htafit("run", saved(network(data={"file": "arms.csv"}), tmp_path), data_dir=tmp_path)
    assert (run.returncode, run.stdout) == (2, "")
    assert "(arms.csv), row 2" in run.stderr and "row 3" in run.stderr and "[/x]" in run.stderr

    run = htafit("run", saved(network(data={"file": "gone.csv"}), tmp_path), data_dir=tmp_path)
    assert (run.returncode, "gone.csv" in run.stderr) == (2, True)


def test_a_failed_job_exits_1(tmp_path):
    spec = {
        "kind": "decision",
        "parameters": {"x": {"dist": "normal", "mean": 0, "sd": 1}},
        "strategies": {"A": {"set": {"c": 1}}, "B": {"set": {"c": "x"}}},
        "model": {"cost": "c", "effect": "x"},
        "sampling": {"max_seconds": 1e-9},
    }
    run = htafit("run", saved(spec, tmp_path), "--json", data_dir=tmp_path)
    assert (run.returncode, run.stdout, "time_limit" in run.stderr) == (1, "", True)


def test_ctrl_c_cancels_the_job(tmp_path):
    with role("run", saved(long_fit(), tmp_path), data_dir=tmp_path) as running:
        running.says("sampling")
        running.process.send_signal(signal.SIGINT)
        assert running.process.wait(30) == 130
        assert "Traceback" not in running.log.read_text()
    with closing(sqlite3.connect(tmp_path / "htafit.sqlite")) as connection:
        assert connection.execute("SELECT status FROM jobs").fetchall() == [("cancelled",)]


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("cli.main", {"numpy", "pydantic", "sqlalchemy"}),
        ("cli.run", {"alembic", "celery", "fastapi", "pandas", "pymc"}),
        ("cli.serve, workers.pool", {"numba", "pymc", "pytensor"}),
    ],
)
def test_commands_load_only_what_they_need(module, absent):
    code = f"import sys, {module}; print(*sys.modules)"
    assert not absent & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
