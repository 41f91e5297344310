"""How a job moves from queued to running to its end.

A worker's writes are fenced: they hold only while the job is running in the attempt that the worker
claimed. Cancelling, deleting and requeueing a job thus all stop its worker in the same way.
"""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Double, bindparam, insert, or_, select, update

from store import turns
from store.database import Now, announce_end, lock_workspace
from store.jobs import COLUMNS, Job, Status, as_job, as_jobs, family
from store.tables import job_links, jobs

MAX_EXPIRIES = 3

_THIS = jobs.c.id == bindparam("job_id")
_RUNNING = jobs.c.status == "running"
_QUEUED = jobs.c.status == "queued"
_FENCE = (_THIS, _RUNNING, jobs.c.attempt == bindparam("fence"))
_LEASE_END = Now() + bindparam("lease", type_=Double)

_CLAIM = (
    update(jobs)
    .where(_QUEUED, jobs.c.waiting == 0)
    .values(status="running", attempt=jobs.c.attempt + 1, started_at=Now(), lease_until=_LEASE_END)
    .returning(*COLUMNS)
)
_CLAIM_THIS = _CLAIM.where(_THIS)
_CLAIM_NEXT = _CLAIM.where(jobs.c.number == turns.NEXT_NUMBER)
_RENEW = update(jobs).where(*_FENCE).values(lease_until=_LEASE_END)
_END = update(jobs).values(finished_at=Now(), lease_until=None).returning(*COLUMNS)
_END_FENCED = _END.where(*_FENCE)
_END_ANYWAY = _END.where(_THIS, or_(_QUEUED, _RUNNING))
_DEPENDENTS = (
    select(*COLUMNS)
    .join_from(job_links, jobs, jobs.c.id == job_links.c.job_id)
    .where(job_links.c.target_id == bindparam("job_id"), job_links.c.needed)
)
_WAIT_FOR_ONE_LESS = update(jobs).where(_THIS).values(waiting=jobs.c.waiting - 1)
_EXPIRED = select(*COLUMNS).where(_RUNNING, jobs.c.lease_until < Now())
_READY = select(jobs.c.id).where(_QUEUED, jobs.c.waiting == 0).order_by(jobs.c.number)


class FencedOut(Exception):
    """The job was cancelled, deleted or handed to another worker."""


def claim(connection: Connection, *, job_id: str | None, worker: str, lease: float) -> Job | None:
    """That job or, with no id, the one whose turn it is. None unless this caller got it."""
    values = {"worker": worker, "lease": lease}
    if job_id is None:
        return as_job(connection.execute(_CLAIM_NEXT, values))
    return as_job(connection.execute(_CLAIM_THIS, {**values, "job_id": job_id}))


def renew(connection: Connection, job: Job, *, lease: float, progress: dict[str, Any]) -> None:
    values = {"job_id": job.id, "fence": job.attempt, "lease": lease, "progress": progress}
    if connection.execute(_RENEW, values).rowcount != 1:
        raise FencedOut


def require_own(connection: Connection, job: Job) -> None:
    owned = select(jobs.c.id).where(*_FENCE)
    if connection.scalar(owned, {"job_id": job.id, "fence": job.attempt}) is None:
        raise FencedOut


def succeed(connection: Connection, job: Job, *, result_id: str, cached: bool) -> list[str]:
    """The ids of the jobs that were waiting for this one alone, and are now ready."""
    _end_own(connection, job, "succeeded", result_id=result_id, cached=cached)
    dependents = [each for each in _dependents(connection, job) if not each.ended]
    for dependent in dependents:
        connection.execute(_WAIT_FOR_ONE_LESS, {"job_id": dependent.id})
    return [dependent.id for dependent in dependents if dependent.waiting == 1]


def fail(connection: Connection, job: Job, *, code: str, message: str) -> None:
    error = {"code": code, "message": message}
    fail_dependents(connection, _end_own(connection, job, "failed", error=error))


def cancel(connection: Connection, job: Job) -> None:
    """Does nothing to a job that has ended."""
    lock_workspace(connection, job.workspace)
    _stop(connection, job.id, "cancelled", None)


def fail_dependents(connection: Connection, need: Job) -> None:
    """Fail the jobs that wait for one that has ended without a result."""
    cause = "was cancelled."
    if need.error is not None:
        cause = f"failed ({need.error['code']}): {need.error['message']}"
    for dependent in _dependents(connection, need):
        name = next(name for name, job_id in dependent.needs.items() if job_id == need.id)
        error = {"code": "source_failed", "message": f"Source {name!r} (job {need.id}) {cause}"}
        _stop(connection, dependent.id, "failed", error)


def _dependents(connection: Connection, job: Job) -> list[Job]:
    return as_jobs(connection.execute(_DEPENDENTS, {"job_id": job.id}))


def _end_own(connection: Connection, job: Job, status: Status, **values: Any) -> Job:
    lock_workspace(connection, job.workspace)
    values |= {"job_id": job.id, "fence": job.attempt, "status": status}
    ended = as_job(connection.execute(_END_FENCED, values))
    if ended is None:
        raise FencedOut
    announce_end(connection)
    return ended


def _stop(
    connection: Connection, job_id: str, status: Status, error: dict[str, str] | None
) -> None:
    values = {"job_id": job_id, "status": status, "error": error}
    ended = as_job(connection.execute(_END_ANYWAY, values))
    if ended is None:
        return
    announce_end(connection)
    for child_id in family(connection, job_id=job_id)[1:]:
        _stop(connection, child_id, "cancelled", None)
    fail_dependents(connection, ended)


def expired(connection: Connection) -> list[Job]:
    return as_jobs(connection.execute(_EXPIRED))


def is_expired(connection: Connection, job: Job) -> bool:
    """If so, it cannot be renewed until the transaction ends."""
    lock_workspace(connection, job.workspace)
    query = _EXPIRED.where(jobs.c.id == job.id).with_for_update(key_share=True)
    return connection.execute(query).first() is not None


def held_by(connection: Connection, *, worker: str) -> list[Job]:
    return as_jobs(connection.execute(select(*COLUMNS).where(_RUNNING, jobs.c.worker == worker)))


def requeue(connection: Connection, job: Job, *, lost: bool) -> None:
    """Take a running job from its worker. A job that keeps losing workers may be killing them."""
    lock_workspace(connection, job.workspace)
    expiries = job.expiries + lost
    if expiries >= MAX_EXPIRIES:
        message = (
            f"The job's worker died or froze {expiries} times. The job may need more memory than "
            "a worker has."
        )
        fail(connection, job, code="worker_lost", message=message)
        return
    requeueing = (
        update(jobs)
        .where(*_FENCE)
        .values(status="queued", expiries=expiries)
        .values(worker=None, lease_until=None, progress=None, started_at=None)
    )
    if connection.execute(requeueing, {"job_id": job.id, "fence": job.attempt}).rowcount != 1:
        raise FencedOut


def wait_for(connection: Connection, job: Job, *, children: Mapping[str, str]) -> None:
    """Queue a running job again, behind new children. The caller holds the workspace's lock."""
    requeue(connection, job, lost=False)
    waiting = update(jobs).where(jobs.c.id == job.id)
    connection.execute(waiting.values(needs={**job.needs, **children}, waiting=len(children)))
    link = {"job_id": job.id, "needed": True, "workspace": job.workspace}
    connection.execute(
        insert(job_links), [link | {"target_id": each} for each in children.values()]
    )


def give_back_as_long(connection: Connection, job: Job) -> None:
    """It keeps its turn, and waits for a worker that takes jobs of any length."""
    requeue(connection, job, lost=False)
    connection.execute(update(jobs).where(jobs.c.id == job.id).values(is_long=True))


def ready(connection: Connection) -> list[str]:
    """Jobs that a worker could claim now, oldest first."""
    return list(connection.scalars(_READY))
