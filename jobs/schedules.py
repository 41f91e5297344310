"""Making, editing and running schedules.

A spec is checked outside any transaction. Its job, its run and the schedule's next due time then
commit together, and only for the first of those who read the same turn of the schedule.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import orjson
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from jobs.datasets import Reading
from jobs.submit import Prepared, prepare, queue
from schemas.faults import Faults, InvalidSpec
from schemas.schedules import (
    NewSchedule,
    ScheduleSettings,
    drifting_defaults,
    next_due,
    parse_schedule,
)
from store import datasets, jobs, runs, schedules, specs
from store.counts import QueueFull
from store.database import Database, lock_workspace
from store.runs import Run, Trigger
from store.schedules import Schedule

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Turn:
    schedule: Schedule
    run: Run | None = None
    ready: list[str] = field(default_factory=list)
    """Jobs for the caller to publish."""


def create(
    database: Database, workspace: str, document: Any, *, max_queued: int | None = None
) -> Turn:
    """Raises `InvalidSpec`. The first run starts at once, so that the next has one to go by."""
    posted = parse_schedule(document)
    prepared = _prepare_posted(database, workspace, posted)
    with database.write() as connection:
        lock_workspace(connection, workspace)
        schedule = schedules.add(
            connection,
            workspace=workspace,
            document=orjson.dumps(posted.spec),
            due_at=_next_due(connection, posted),
            **posted.model_dump(exclude={"spec"}),
        )
        return _adopt_spec(connection, schedule, prepared, "created", max_queued)


def edit(
    database: Database,
    schedule: Schedule,
    edits: Mapping[str, Any],
    *,
    max_queued: int | None = None,
) -> Turn:
    """Raises `InvalidSpec` or `Overtaken`. A new spec is run at once."""
    with database.read() as connection:
        spec = schedules.spec_of(connection, schedule)
        follows = any(version is None for _, version in schedules.reads(connection, schedule))
    settings = {name: getattr(schedule, name) for name in ScheduleSettings.model_fields}
    posted = parse_schedule({**settings, "spec": spec, **edits})
    values = posted.model_dump(exclude={"spec"})
    prepared = None
    # The order of a spec's keys can decide that of its rows and draws.
    if (document := orjson.dumps(posted.spec)) != orjson.dumps(spec):
        prepared = _prepare_posted(database, schedule.workspace, posted)
        values["document"] = document
    elif posted.on_new_data and not follows:
        _nothing_to_follow(faults := Faults())
        faults.raise_if_any()
    with database.write() as connection:
        if any(values[name] != settings[name] for name in ("cron", "timezone", "paused")):
            values["due_at"] = _due_after_edit(connection, schedule, posted)
        schedule = schedules.change(connection, schedule, **values)
        if prepared is not None:
            return _adopt_spec(connection, schedule, prepared, "edited", max_queued)
        if not settings["on_new_data"] and _is_behind(connection, schedule):
            schedule = schedules.change(connection, schedule, has_new_data=True)
        return Turn(schedule)


def run(
    database: Database,
    schedule: Schedule,
    trigger: Trigger,
    *,
    due: bool = False,
    max_queued: int | None = None,
) -> Turn:
    """Raises `Overtaken` or `QueueFull`. With `due`, it stands for all due times so far."""
    workspace = schedule.workspace
    with database.read() as connection:
        document = schedules.spec_of(connection, schedule)
        names = [name for name, version in schedules.reads(connection, schedule) if not version]
        seen = datasets.latest_numbers(connection, workspace=workspace, names=names)
    reading = Reading(database, workspace)

    def commit(prepared: Prepared | None, error: dict[str, Any] | None) -> Turn:
        with database.write() as connection:
            lock_workspace(connection, workspace)
            values: dict[str, Any] = {"due_at": _next_due(connection, schedule)} if due else {}
            values["has_new_data"] = _has_newer(connection, schedule, seen | reading.followed)
            changed = schedules.change(connection, schedule, **values)
            job_id, ready = None, list[str]()
            if prepared is not None:
                job_id, ready = _start(connection, schedule, prepared, trigger, max_queued)
            added = runs.add(
                connection,
                schedule,
                trigger=trigger,
                job_id=job_id,
                datasets=reading.references,
                due_at=schedule.due_at if due else None,
                error=error,
            )
            return Turn(changed, added, ready)

    error: dict[str, Any]
    try:
        return commit(prepare(database, workspace, document, reading), None)
    except InvalidSpec as refusal:
        faults = [fault.model_dump(mode="json") for fault in refusal.faults]
        error = {"code": "invalid_spec", "message": faults[0]["message"], "errors": faults}
    except (schedules.Overtaken, QueueFull, SQLAlchemyError):
        raise
    except Exception:
        # Left due, the schedule would fail again on every tick, and nobody would be told.
        log.exception("Schedule %s could not start a run", schedule.id)
        message = f"A fault in htafit stopped the run. The log has it under {schedule.id}."
        error = {"code": "internal_error", "message": message}
    return commit(None, error)


def _prepare_posted(database: Database, workspace: str, posted: NewSchedule) -> Prepared:
    faults = Faults()
    faults.found += drifting_defaults(posted.spec, ("spec",))
    try:
        prepared = prepare(database, workspace, posted.spec)
    except InvalidSpec as error:
        faults.adopt(("spec",), error)
    else:
        if posted.on_new_data and not prepared.reading.followed:
            _nothing_to_follow(faults)
    faults.raise_if_any()
    return prepared


def _nothing_to_follow(faults: Faults) -> None:
    faults.add(
        ("on_new_data",),
        'on_new_data needs a table in the spec that is {"dataset": "name"}, with no version. A '
        'source that is {"job": "an id"} never changes: write its spec in its place.',
    )


def _adopt_spec(
    connection: Connection,
    schedule: Schedule,
    prepared: Prepared,
    trigger: Trigger,
    max_queued: int | None,
) -> Turn:
    reading = prepared.reading
    reading.require_present(connection)
    schedules.set_reads(connection, schedule, reading.reads)
    if schedule.paused:
        return Turn(schedules.change(connection, schedule, has_new_data=True))
    newer = _has_newer(connection, schedule, reading.followed)
    schedule = schedules.change(connection, schedule, has_new_data=newer)
    job_id, ready = _start(connection, schedule, prepared, trigger, max_queued)
    added = runs.add(
        connection, schedule, trigger=trigger, job_id=job_id, datasets=reading.references
    )
    return Turn(schedule, added, ready)


def _next_due(connection: Connection, settings: Schedule | ScheduleSettings) -> float | None:
    if settings.cron is None or settings.paused:
        return None
    return next_due(settings.cron, settings.timezone, schedules.now(connection))


def _due_after_edit(
    connection: Connection, schedule: Schedule, posted: ScheduleSettings
) -> float | None:
    """A run that is already owed stays so, unless the edit stops runs by time."""
    due_at = _next_due(connection, posted)
    if due_at and schedule.due_at and schedule.due_at <= schedules.now(connection):
        return schedule.due_at
    return due_at


def _is_behind(connection: Connection, schedule: Schedule) -> bool:
    """Whether it follows a dataset that has a version later than its last run's."""
    followed = {name for name, version in schedules.reads(connection, schedule) if not version}
    last = runs.newest(connection, workspace=schedule.workspace, schedule_id=schedule.id, limit=1)
    read = sorted((each["dataset"], each["version"]) for run in last for each in run.datasets)
    seen = dict.fromkeys(followed, 0) | {name: at for name, at in read if name in followed}
    return _has_newer(connection, schedule, seen)


def _has_newer(connection: Connection, schedule: Schedule, seen: Mapping[str, int]) -> bool:
    """Whether it runs on new data, and a version has come since those that were seen."""
    latest = datasets.latest_numbers(connection, workspace=schedule.workspace, names=list(seen))
    return schedule.on_new_data and any(latest.get(name, 0) > seen[name] for name in seen)


def _start(
    connection: Connection,
    schedule: Schedule,
    prepared: Prepared,
    trigger: Trigger,
    max_queued: int | None,
) -> tuple[str, list[str]]:
    """The run's job, and the jobs to publish."""
    if trigger == "cron" and (job_id := _still_going(connection, schedule, prepared)):
        return job_id, []
    submitted = queue(connection, schedule.workspace, prepared, max_queued=max_queued)
    return submitted.job.id, submitted.ready


def _still_going(connection: Connection, schedule: Schedule, prepared: Prepared) -> str | None:
    """The last run's job, if it is unfinished and the same: a slow fit must not pile up."""
    workspace = schedule.workspace
    for last in runs.newest(connection, workspace=workspace, schedule_id=schedule.id, limit=1):
        if (
            last.job_id is not None
            and last.status in jobs.UNFINISHED
            and last.datasets == prepared.reading.references
            and specs.digest_of(connection, job_id=last.job_id) == prepared.digest
        ):
            return last.job_id
    return None
