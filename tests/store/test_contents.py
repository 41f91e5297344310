from dataclasses import replace

import numpy as np
import pytest

from schemas.results import Draws
from store import chunks, jobs, keys, results, specs
from tests.toy import count, fresh, outcome, queue, total, toy
from workers.inline import run_to_end

ROWS = [{"b": 1, "a": "é", "csv": None}]


def finish(database, job):
    return run_to_end(database, job, 30, lambda *_: None)


def remove(database, job, job_id=None):
    with database.write() as connection:
        return jobs.remove(connection, workspace=job.workspace, job_id=job_id or job.id)


def test_a_spec_comes_back_whole_and_in_order(database, monkeypatch):
    monkeypatch.setattr(specs, "CHUNK_BYTES", 7)
    tables = {"z/0": ROWS, "a": {"csv": "x,y\n1,2\n"}}
    job = queue(database, name="Placébo", tables=tables, sources={"s": toy(tables=tables)})
    with database.read() as connection:
        document = specs.load(connection, workspace="default", job_id=job.id)
        assert specs.load(connection, workspace="other", job_id=job.id) is None
    assert repr(document["tables"]) == repr(document["sources"]["s"]["tables"]) == repr(tables)
    assert document["name"] == fresh(database, job).name == "Placébo"


def test_tables_and_results_are_stored_once_and_go_with_their_last_job(database):
    first, second = (finish(database, queue(database, name=n, tables={"t": ROWS})) for n in "ab")
    stored = ("input_chunks", "results", "draw_chunks")
    assert [count(database, table) for table in stored] == [1, 1, 1]
    assert remove(database, first)
    assert [count(database, table) for table in stored] == [1, 1, 1]
    assert total(database, second) == 1
    assert remove(database, second)
    assert [count(database, table) for table in (*stored, "job_specs", "job_inputs")] == [0] * 5
    assert not remove(database, second)


def test_children_go_with_their_parent_unless_another_job_names_one(database):
    parent = finish(database, queue(database, sources={"a": toy(sources={"b": toy(value=2)})}))
    user = queue(database, sources={"a": parent.needs["a"]})
    with pytest.raises(jobs.JobInUse) as refusal:
        remove(database, parent)
    assert refusal.value.users == [user.id]
    remove(database, user)
    with pytest.raises(jobs.JobInUse, match=parent.id):
        remove(database, parent, parent.needs["a"])
    assert count(database, "jobs") == 3
    remove(database, parent)
    assert [count(database, table) for table in ("jobs", "job_links", "results")] == [0, 0, 0]


@pytest.mark.parametrize("shape", [(3, 100), (70, 4), (1, 1), (0, 0)])
def test_draws_come_back_bit_for_bit(database, monkeypatch, shape):
    monkeypatch.setattr(chunks, "CHUNK_VALUES", 64)
    values = np.random.default_rng(1).standard_cauchy(shape[::-1]).T
    values.flat[:3] = [np.nan, np.inf, -0.0]
    draws = Draws(tuple(f'q/"{number}"\0' for number in range(shape[0])), values)
    with database.write() as connection:
        result_id = results.save(
            connection, workspace="w", reuse_key="k", outcome=replace(outcome(1), draws=draws)
        )
    loaded = results.outcome(database, result_id=result_id).draws
    assert (loaded.names, loaded.values.tobytes()) == (draws.names, values.tobytes())


def test_a_key_is_stored_only_as_a_hash(database):
    with database.write() as connection:
        key_id, key = keys.create(connection, workspace="w", name="")
        assert key.split("_", 2)[2] not in repr(keys.list_all(connection))
        assert keys.access_of(connection, key=key).workspace == "w"
        assert keys.revoke(connection, key_id=key_id)
        assert keys.access_of(connection, key=key) is None
        assert keys.ever_created(connection)
