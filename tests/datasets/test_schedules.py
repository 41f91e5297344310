from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from sqlalchemy import update

from jobs import scheduler
from jobs import schedules as scheduling
from jobs.retention import delete_old_jobs
from schemas.faults import InvalidSpec
from schemas.schedules import drifting_defaults, next_due
from store import datasets, schedules
from store.dataset_tables import schedules as schedules_table
from tests import toy
from tests.datasets.support import ARMS, NEW_TRIAL, current, decision, history, network, upload
from workers.run import Runner

YEARLY = "0 0 1 1 *"


class Nobody:
    """The tests run the jobs themselves."""

    def publish(self, job_ids):
        return True


def tick(database, schedulers=1, max_queued=1000):
    with ThreadPoolExecutor(schedulers) as pool:
        list(pool.map(lambda _: scheduler.tick(database, Nobody(), max_queued), range(schedulers)))


def create(database, **fields):
    upload(database, "arms", ARMS)
    posted = {"name": "living", "spec": toy.toy(tables={"arms": {"dataset": "arms"}}), **fields}
    return scheduling.create(database, "default", posted).schedule


def edit(database, schedule, **edits):
    return scheduling.edit(database, current(database, schedule), edits).schedule


def make_due(database, seconds_ago=1):
    with database.write() as connection:
        due_at = schedules.now(connection) - seconds_ago
        connection.execute(update(schedules_table).values(due_at=due_at))


def work_off(database, schedule):
    for run in history(database, schedule):
        Runner(database, 30).run_job(run.job_id or "")


def triggers(database, schedule):
    return [run.trigger for run in history(database, schedule)]


def due_times(cron, zone, start, count):
    times = [datetime.fromisoformat(start).timestamp()]
    for _ in range(count):
        times.append(next_due(cron, zone, times[-1]))
    return [datetime.fromtimestamp(each, UTC).strftime("%d %H:%M") for each in times[1:]]


@pytest.mark.parametrize(
    ("cron", "start", "in_utc"),
    [
        # London's clocks skip 01:00 to 02:00 on 28 March 2027, and repeat it on 31 October.
        ("30 1 * * *", "2027-03-27T00:00Z", ["27 01:30", "28 01:00", "29 00:30"]),
        ("0,30 1 * * *", "2027-03-28T00:00Z", ["28 01:00", "29 00:00", "29 00:30"]),
        ("30 1 * * *", "2027-10-30T00:00Z", ["30 00:30", "31 00:30", "01 01:30"]),
        ("30 1 * * *", "2027-10-31T01:10Z", ["01 01:30", "02 01:30", "03 01:30"]),
        ("@hourly", "2027-10-30T23:30Z", ["31 00:00", "31 01:00", "31 02:00"]),
    ],
)
def test_each_time_is_due_once_when_the_clocks_change(cron, start, in_utc):
    assert due_times(cron, "Europe/London", start, 3) == in_utc


@pytest.mark.parametrize("zone", ["America/Santiago", "Australia/Lord_Howe", "America/Havana"])
@pytest.mark.parametrize("cron", ["0 0 * * *", "15 2 * * *", "30 23 * * *"])
def test_a_daily_schedule_is_due_once_a_day_all_year(zone, cron):
    times = [datetime(2027, 1, 1, tzinfo=UTC).timestamp()]
    for _ in range(366):
        times.append(next_due(cron, zone, times[-1]))
    assert all(23 <= (later - earlier) / 3600 <= 25 for earlier, later in pairwise(times[1:]))


def test_a_due_time_fires_once_among_several_schedulers(database):
    schedule = create(database, cron=YEARLY)
    for _ in range(5):
        make_due(database)
        tick(database, schedulers=4)
    assert triggers(database, schedule) == ["created"] + ["cron"] * 5


def test_downtime_gets_one_catch_up_run(database):
    schedule = create(database, cron="0 0 1 * *")
    make_due(database, seconds_ago=400 * 86_400)
    tick(database)
    tick(database)
    assert triggers(database, schedule) == ["created", "cron"]
    assert current(database, schedule).due_at == schedule.due_at


def test_unchanged_inputs_cost_no_refit(database):
    schedule = create(database, cron=YEARLY)
    for _ in range(2):  # First while the earlier run is unfinished, then once it has ended.
        make_due(database)
        tick(database)
        work_off(database, schedule)
    tick(database)
    first, second, third = history(database, schedule)
    assert first.job_id == second.job_id != third.job_id
    assert len(toy.runs) == 1
    assert third.changes["since"] == first.job_id
    assert third.changes["estimates"] == []


def test_only_a_followed_datasets_new_version_fires(database):
    following, by_time = create(database, on_new_data=True), create(database, cron=YEARLY)
    upload(database, "arms", ARMS)
    upload(database, "unrelated", ARMS)
    upload(database, "arms", ARMS + NEW_TRIAL, workspace="other")
    tick(database)
    assert triggers(database, following) == ["created"]
    upload(database, "arms", ARMS + NEW_TRIAL)
    tick(database, schedulers=4)
    assert triggers(database, following) == ["created", "new_data"]
    assert triggers(database, by_time) == ["created"]
    assert history(database, following)[-1].datasets == [{"dataset": "arms", "version": 2}]


def test_a_version_that_comes_while_the_spec_is_checked_is_not_lost(database, monkeypatch):
    schedule = create(database, on_new_data=True)
    upload(database, "arms", ARMS + NEW_TRIAL)
    prepare = scheduling.prepare

    def overtaken_by_an_upload(*arguments):
        prepared = prepare(*arguments)
        upload(database, "arms", ARMS)
        return prepared

    monkeypatch.setattr(scheduling, "prepare", overtaken_by_an_upload)
    for _ in range(3):
        tick(database)
    assert [run.datasets[0]["version"] for run in history(database, schedule)] == [1, 2, 3]


def test_a_paused_schedule_catches_up_on_data_when_resumed(database):
    schedule = create(database, on_new_data=True, cron=YEARLY)
    assert edit(database, schedule, paused=True).due_at is None
    for extra in (NEW_TRIAL, NEW_TRIAL.replace("Evans", "Fox")):
        upload(database, "arms", ARMS + extra)
        tick(database)
    assert triggers(database, schedule) == ["created"]
    assert edit(database, schedule, paused=False).due_at == schedule.due_at
    tick(database)
    assert triggers(database, schedule) == ["created", "new_data"]


def test_an_edit_runs_a_new_spec_and_follows_what_that_reads(database):
    schedule = create(database, on_new_data=True)
    upload(database, "others", ARMS)
    edit(database, schedule, name="renamed")
    edit(database, schedule, spec=toy.toy(tables={"arms": {"dataset": "others"}}))
    upload(database, "arms", ARMS + NEW_TRIAL)
    tick(database)
    assert triggers(database, schedule) == ["created", "edited"]
    with pytest.raises(schedules.Overtaken):
        scheduling.run(database, schedule, "manual")


def test_a_full_queue_delays_a_run(database):
    schedule = create(database, on_new_data=True)
    upload(database, "arms", ARMS + NEW_TRIAL)
    tick(database, max_queued=1)
    assert triggers(database, schedule) == ["created"]
    tick(database)
    assert triggers(database, schedule) == ["created", "new_data"]


def test_data_that_break_the_spec_give_one_failed_run(database):
    schedule = create(database, on_new_data=True, spec=network("arms"))
    upload(database, "arms", ARMS + "Fox,X,1,10\nFox,Y,2,10\n")
    tick(database)
    tick(database)
    _, failed = history(database, schedule)
    assert (failed.status, failed.job_id, failed.error["code"]) == ("failed", None, "invalid_spec")
    assert "unconnected" in failed.error["message"]


def test_a_schedule_keeps_its_dataset_and_its_last_good_result(database):
    schedule = create(database, paused=True)
    with pytest.raises(datasets.DatasetInUse, match=schedule.id), database.write() as connection:
        datasets.remove(connection, workspace="default", name="arms")
    made = [scheduling.run(database, current(database, schedule), "manual") for _ in range(2)]
    work_off(database, schedule)
    delete_old_jobs(database, days=-1)
    assert [run.job_id for run in history(database, schedule)] == [made[-1].run.job_id]


@pytest.mark.parametrize(
    ("fields", "loc"),
    [
        ({"cron": "0 6 * *"}, ("cron",)),
        ({"cron": "0 0 30 2 *"}, ("cron",)),
        ({"cron": "* * * * * *"}, ("cron",)),
        ({"timezone": "Europe/Londn"}, ("timezone",)),
        ({"crontab": YEARLY}, ("crontab",)),
        ({"on_new_data": True, "spec": toy.toy()}, ("on_new_data",)),
        ({"spec": network("arms", reference=None)}, ("spec", "reference")),
        ({"spec": network("absent")}, ("spec", "data")),
        (
            {"spec": decision(network("arms", reference=None))},
            ("spec", "sources", "trials", "reference"),
        ),
    ],
)
def test_a_bad_schedule_is_refused_whole(database, fields, loc):
    with pytest.raises(InvalidSpec) as refusal:
        create(database, **fields)
    assert [fault.loc for fault in refusal.value.faults] == [loc]
    assert toy.count(database, "schedules") == toy.count(database, "jobs") == 0


def test_a_workspace_has_only_so_many_schedules(database, monkeypatch):
    monkeypatch.setattr(schedules, "MAX_SCHEDULES", 1)
    create(database)
    with pytest.raises(InvalidSpec, match="may have 1 schedules"):
        create(database)
    assert toy.count(database, "jobs") == 1
    assert scheduling.create(database, "other", {"name": "own", "spec": toy.toy()}).run


def test_a_spec_given_during_a_pause_runs_once_on_resuming(database):
    schedule = create(database, cron=YEARLY, paused=True)
    for value in (2, 3):
        tick(database)
        edit(database, schedule, paused=False)
        for _ in range(2):
            tick(database)
        edit(database, schedule, paused=True, spec=toy.toy(value=value))
    assert triggers(database, schedule) == ["edited", "edited"]


@pytest.mark.parametrize(("data", "later"), [(ARMS, []), (ARMS + NEW_TRIAL, ["new_data"])])
def test_turning_on_new_data_catches_up_with_versions_that_came_before(database, data, later):
    schedule = create(database)
    upload(database, "arms", data)
    edit(database, schedule, on_new_data=True)
    tick(database)
    assert triggers(database, schedule) == ["created", *later]


def test_a_new_timezone_drops_no_run_that_is_overdue(database):
    schedule = create(database, cron=YEARLY)
    make_due(database)
    edit(database, schedule, timezone="Asia/Tokyo")
    for _ in range(2):
        tick(database)
    assert triggers(database, schedule) == ["created", "cron"]


@pytest.mark.parametrize(
    ("spec", "drifts"),
    [
        ({"kind": "model_selection"}, True),
        ({"kind": "multi_outcome", "treatments": "separate"}, True),
        ({"kind": "multi_outcome"}, False),
    ],
)
def test_no_kinds_reference_can_drift(spec, drifts):
    assert [fault.loc for fault in drifting_defaults(spec)] == [("reference",)] * drifts
