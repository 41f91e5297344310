import json

import pytest

from jobs.spec_files import read_from
from schemas.faults import InvalidSpec
from schemas.kinds import check_spec
from tests.datasets.support import workbook
from tests.support import run_spec


def read(folder, spec, with_jobs=True):
    (folder / "spec.json").write_text(json.dumps(spec))
    return read_from(folder, "spec.json", with_jobs=with_jobs)[0]


@pytest.mark.parametrize(("decimal", "cost"), [(",", 1.4), (".", 1400)])
@pytest.mark.parametrize("file", ["draws.csv", "draws.xlsx"])
def test_a_files_decimal_mark_settles_an_ambiguous_number(tmp_path, file, decimal, cost):
    rows = [["cost_A", "effect_A", "cost_B", "effect_B"], *[["1,400", "1", "2,800", "2"]] * 20]
    (tmp_path / "draws.csv").write_text("\n".join(map(";".join, rows)))
    (tmp_path / "draws.xlsx").write_bytes(workbook(Draws=rows))
    with pytest.raises(InvalidSpec, match="decimal"):
        check_spec(read(tmp_path, {"kind": "decision", "psa": {"file": file}}))
    spec = read(tmp_path, {"kind": "decision", "psa": {"file": file, "decimal": decimal}})
    costs = [row["cost"] for row in run_spec(spec).result.tables["strategies"]]
    assert costs == pytest.approx([cost, 2 * cost])


@pytest.mark.parametrize(("with_jobs", "cause"), [(True, "in a circle"), (False, "htafit run")])
def test_a_spec_that_names_itself_twice_is_refused_at_once(tmp_path, with_jobs, cause):
    itself = {"job": {"file": "spec.json"}}
    with pytest.raises(InvalidSpec) as refusal:
        read(tmp_path, {"sources": {"a": itself, "b": itself}}, with_jobs)
    assert [cause in fault.message for fault in refusal.value.faults] == [True, True]


def test_a_file_is_held_once_under_all_its_names(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    spec = read(tmp_path, {"one": {"file": "a.csv"}, "two": {"file": "./a.csv"}})
    assert spec["one"]["csv"] is spec["two"]["csv"]
