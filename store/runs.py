"""A schedule's history. A run goes with its job."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import BigInteger, Connection, func, insert, literal, select, update

from store.database import Now
from store.dataset_tables import schedule_runs
from store.jobs import UNFINISHED, Status
from store.schedules import Schedule
from store.tables import jobs

FORMAT = 1

type Trigger = Literal["created", "edited", "cron", "new_data", "manual"]


@dataclass(frozen=True)
class Run:
    number: int
    job_id: str | None
    """None if the spec was refused, as when new data leave a network unconnected."""
    trigger: Trigger
    due_at: float | None
    created_at: float
    datasets: list[dict[str, Any]]
    changes: dict[str, Any] | None
    """A `schemas.changes.Changes`, once the job has succeeded and every earlier run has ended."""
    status: Status
    error: dict[str, Any] | None


_RUN = schedule_runs.c
_STATUS = func.coalesce(jobs.c.status, "failed")
_RUNS = select(
    *(_RUN.number, _RUN.job_id, _RUN.trigger, _RUN.due_at, _RUN.created_at, _RUN.datasets),
    *(_RUN.changes, _STATUS, func.coalesce(_RUN.error, jobs.c.error)),
).outerjoin_from(schedule_runs, jobs, jobs.c.id == _RUN.job_id)


def add(
    connection: Connection,
    schedule: Schedule,
    *,
    trigger: Trigger,
    job_id: str | None,
    datasets: list[dict[str, Any]],
    due_at: float | None = None,
    error: dict[str, Any] | None = None,
) -> Run:
    adding = insert(schedule_runs).values(
        schedule_id=schedule.id,
        workspace=schedule.workspace,
        job_id=job_id,
        trigger=trigger,
        due_at=due_at,
        created_at=Now(),
        datasets=datasets,
        error=error,
        compared=job_id is None,
        format=FORMAT,
    )
    number = connection.scalar(adding.returning(_RUN.number))
    return Run(*connection.execute(_RUNS.where(_RUN.number == number)).one())


def newest(
    connection: Connection,
    *,
    workspace: str,
    schedule_id: str,
    limit: int,
    before: int | None = None,
    statuses: Collection[Status] = (),
) -> list[Run]:
    query = _RUNS.where(_RUN.schedule_id == schedule_id, _RUN.workspace == workspace)
    if before is not None:
        query = query.where(_RUN.number < literal(before, BigInteger))
    if statuses:
        query = query.where(_STATUS.in_(statuses))
    rows = connection.execute(query.order_by(_RUN.number.desc()).limit(limit))
    return [Run(*row) for row in rows]


def next_to_compare(connection: Connection, *, schedule_id: str) -> Run | None:
    """The oldest run whose changes have not been looked for, if it has ended."""
    query = _RUNS.where(_RUN.schedule_id == schedule_id, _RUN.compared.is_(False))
    row = connection.execute(query.order_by(_RUN.number).limit(1)).first()
    return None if row is None or Run(*row).status in UNFINISHED else Run(*row)


def awaiting_comparison(connection: Connection) -> list[tuple[str, str]]:
    """The workspace and id of each schedule that has an ended run to compare."""
    query = (
        select(_RUN.workspace, _RUN.schedule_id)
        .join_from(schedule_runs, jobs, jobs.c.id == _RUN.job_id)
        .where(_RUN.compared.is_(False), jobs.c.status.not_in(UNFINISHED))
    )
    return [(workspace, own) for workspace, own in connection.execute(query.distinct())]


def set_changes(connection: Connection, run: Run, changes: dict[str, Any] | None) -> None:
    """The first to have compared a run is the one whose account stands."""
    this = (_RUN.number == run.number, _RUN.job_id == run.job_id, _RUN.compared.is_(False))
    connection.execute(update(schedule_runs).where(*this).values(compared=True, changes=changes))
