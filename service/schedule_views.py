"""Schedules and their runs as the API shows them."""

from datetime import UTC, datetime
from typing import Any, Self

from pydantic import BaseModel

from schemas.changes import Changes
from schemas.faults import Fault
from schemas.results import Notice, Result
from store import jobs, runs, schedules


class ScheduleSummary(BaseModel):
    id: str
    name: str
    cron: str | None
    timezone: str
    on_new_data: bool
    paused: bool
    next_run_at: datetime | None
    created_at: datetime
    links: dict[str, str]

    @classmethod
    def of(cls, schedule: schedules.Schedule, **more: Any) -> Self:
        here = f"/v1/schedules/{schedule.id}"
        return cls(
            id=schedule.id,
            name=schedule.name,
            cron=schedule.cron,
            timezone=schedule.timezone,
            on_new_data=schedule.on_new_data,
            paused=schedule.paused,
            next_run_at=_time(schedule.due_at),
            created_at=datetime.fromtimestamp(schedule.created_at, UTC),
            links={"self": here, "runs": f"{here}/runs", "latest": f"{here}/latest"},
            **more,
        )


class Schedule(ScheduleSummary):
    spec: dict[str, Any]


class SchedulePage(BaseModel):
    items: list[ScheduleSummary]
    next_cursor: str | None


class RunError(Notice):
    errors: list[Fault] = []
    """The faults of a spec that its new data made invalid."""


class Run(BaseModel):
    job: str | None
    trigger: runs.Trigger
    status: jobs.Status
    error: RunError | None
    due_at: datetime | None
    created_at: datetime
    datasets: list[dict[str, Any]]
    changes: Changes | None

    @classmethod
    def of(cls, run: runs.Run) -> Self:
        return cls(
            job=run.job_id,
            trigger=run.trigger,
            status=run.status,
            error=None if run.error is None else RunError(**run.error),
            due_at=_time(run.due_at),
            created_at=datetime.fromtimestamp(run.created_at, UTC),
            datasets=run.datasets,
            changes=None if run.changes is None else Changes(**run.changes),
        )


class RunPage(BaseModel):
    items: list[Run]
    next_cursor: str | None


class Latest(Result):
    job: str
    run: Run
    newer_failure: Run | None


def _time(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
