"""Jobs as the API shows them."""

from datetime import UTC, datetime
from typing import Self

from pydantic import BaseModel, ConfigDict

from schemas.kinds import KINDS
from schemas.results import Notice
from store import jobs


class JobProgress(BaseModel):
    stage: str
    done: float
    """The share of this stage that is done, from 0 to 1."""


class Job(BaseModel):
    id: str
    kind: str
    name: str | None
    status: jobs.Status
    progress: JobProgress
    error: Notice | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    parent: str | None
    needs: dict[str, str]
    attempts: int
    links: dict[str, str]

    @classmethod
    def of(cls, job: jobs.Job) -> Self:
        here = f"/v1/jobs/{job.id}"
        links = {"self": here, "spec": f"{here}/spec", "result": f"{here}/result"}
        if job.status == "succeeded":
            if not KINDS[job.kind].lists_jobs:
                links["draws"] = f"{here}/draws.csv"
            links |= {"report": f"{here}/report.html", "workbook": f"{here}/report.xlsx"}
        elif not job.ended:
            links["cancel"] = f"{here}/cancel"
        return cls(
            id=job.id,
            kind=job.kind,
            name=job.name,
            status=job.status,
            progress=_progress(job),
            error=None if job.error is None else Notice(**job.error),
            created_at=datetime.fromtimestamp(job.created_at, UTC),
            started_at=_time(job.started_at),
            finished_at=_time(job.finished_at),
            parent=job.parent_id,
            needs=job.needs,
            attempts=job.attempt,
            links=links,
        )


class JobPage(BaseModel):
    items: list[Job]
    next_cursor: str | None


class Validated(BaseModel):
    """What was read from the spec. Each kind adds its own members."""

    model_config = ConfigDict(extra="allow")

    kind: str
    warnings: list[Notice]


def _time(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def _progress(job: jobs.Job) -> JobProgress:
    if job.status == "succeeded":
        return JobProgress(stage="done", done=1)
    if job.progress is not None:
        return JobProgress(**job.progress)
    if job.status == "queued" and job.waiting:
        sources = len(set(job.needs.values()))
        return JobProgress(stage="waiting for sources", done=1 - job.waiting / sources)
    return JobProgress(stage="starting" if job.status == "running" else job.status, done=0)
