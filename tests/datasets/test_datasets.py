import pytest

from jobs.datasets import spec_naming_datasets
from jobs.submit import prepare, queue, submit
from schemas.faults import InvalidSpec
from store import datasets, jobs
from store.datasets import DatasetInUse
from tests import toy
from tests.datasets.support import ARMS, NEW_TRIAL, grid, upload, workbook
from workers.run import Runner


def reading(database, workspace="default", **table):
    return toy.queue(database, workspace, tables={"arms": {"dataset": "arms", **table}})


def remove(database, version=None):
    with database.write() as connection:
        return datasets.remove(connection, workspace="default", name="arms", version=version)


def stored_spec(database, job):
    with database.read() as connection:
        return spec_naming_datasets(connection, workspace=job.workspace, job_id=job.id)


def test_only_new_content_makes_a_version(database):
    texts = [ARMS, ARMS, ARMS.encode("utf-16"), ARMS + NEW_TRIAL, ARMS]
    assert [upload(database, "arms", text) for text in texts] == [1, 1, 1, 2, 3]


def test_a_workbook_that_was_only_saved_again_is_no_new_version(database):
    first = workbook(Arms=grid(ARMS))
    again = workbook(lambda book: book.set_properties({"title": "Saved again"}), Arms=grid(ARMS))
    assert first != again
    assert [upload(database, "arms", each) for each in (first, again)] == [1, 1]


def test_a_job_records_the_version_that_it_read(database):
    upload(database, "arms", ARMS)
    first = reading(database)
    upload(database, "arms", ARMS + NEW_TRIAL)
    latest, pinned = reading(database), reading(database, version=1)
    tables = [stored_spec(database, job)["tables"]["arms"] for job in (first, latest, pinned)]
    assert tables == [{"dataset": "arms", "version": number} for number in (1, 2, 1)]


def test_the_same_content_costs_no_refit_however_it_came(database):
    upload(database, "arms", ARMS)
    for job in (reading(database), toy.queue(database, tables={"arms": {"csv": ARMS}})):
        Runner(database, 30).run_job(job.id)
    assert len(toy.runs) == 1


def test_a_version_cannot_be_deleted_from_under_a_job(database):
    upload(database, "arms", ARMS)
    source = toy.toy(tables={"arms": {"dataset": "arms"}})
    parent = toy.queue(database, sources={"child": source})
    upload(database, "arms", ARMS + NEW_TRIAL)
    for version in (1, None):
        with pytest.raises(DatasetInUse) as refusal:
            remove(database, version)
        assert set(refusal.value.users) == {parent.id, parent.needs["child"]}
    assert remove(database, 2)
    with database.write() as connection:
        jobs.remove(connection, workspace="default", job_id=parent.id)
    assert remove(database)
    assert toy.count(database, "dataset_chunks") == 0
    assert upload(database, "arms", ARMS) == 3


def test_a_version_deleted_while_a_spec_is_checked_refuses_the_job(database):
    upload(database, "arms", ARMS)
    prepared = prepare(database, "default", toy.toy(tables={"arms": {"dataset": "arms"}}))
    remove(database)
    with pytest.raises(InvalidSpec, match="just been deleted"), database.write() as connection:
        queue(connection, "default", prepared)


@pytest.mark.parametrize(
    ("workspace", "table", "message"),
    [
        ("other", {}, "no dataset 'arms'"),
        ("default", {"version": 7}, "no version 7; its latest is 1"),
        ("default", {}, "sheets ['One', 'Two']"),
        ("default", {"sheet": "Three"}, "no sheet 'Three'"),
    ],
)
def test_a_table_that_is_not_there_is_a_fault_in_its_place(database, workspace, table, message):
    upload(database, "arms", workbook(One=grid(ARMS), Two=grid(ARMS)))
    with pytest.raises(InvalidSpec) as refusal:
        reading(database, workspace, **table)
    (fault,) = refusal.value.faults
    assert fault.loc == ("tables", "arms")
    assert message in fault.message


def test_a_misspelt_dataset_suggests_one_of_its_own_workspace(database):
    upload(database, "Arms 1", ARMS)
    upload(database, "arms", ARMS, workspace="other")
    with pytest.raises(InvalidSpec, match="Did you mean 'Arms 1'"):
        reading(database)


def test_a_workspace_has_only_so_many_datasets(database, monkeypatch):
    monkeypatch.setattr(datasets, "MAX_DATASETS", 1)
    upload(database, "arms", ARMS)
    with pytest.raises(InvalidSpec, match="may have 1 datasets"):
        upload(database, "more", ARMS)
    assert upload(database, "arms", ARMS + NEW_TRIAL) == 2
    assert upload(database, "more", ARMS, workspace="other") == 1
    remove(database)
    assert upload(database, "more", ARMS) == 1


def test_a_users_own_word_dataset_is_left_alone(database):
    spec = {
        "kind": "decision",
        "strategies": {"A": {"set": {"dataset": "1"}}, "B": {"set": {"dataset": "2"}}},
        "model": {"cost": "dataset", "effect": "dataset"},
    }
    assert submit(database, "default", spec).job.status == "queued"
