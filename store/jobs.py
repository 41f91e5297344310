"""Adding, finding and deleting jobs."""

import re
import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    Connection,
    Result,
    bindparam,
    delete,
    exists,
    insert,
    literal,
    select,
    text,
)

from store import results, specs, turns
from store.database import Now, announce_end, lock_workspace
from store.dataset_tables import is_latest_run
from store.tables import job_links, jobs

type Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


@dataclass(frozen=True)
class Job:
    number: int
    id: str
    workspace: str
    kind: str
    name: str | None
    status: Status
    parent_id: str | None
    needs: dict[str, str]
    waiting: int
    request_digest: str | None
    attempt: int
    expiries: int
    progress: dict[str, Any] | None
    error: dict[str, str] | None
    result_id: str | None
    cached: bool
    created_at: float
    started_at: float | None
    finished_at: float | None

    @property
    def ended(self) -> bool:
        return self.status not in UNFINISHED


class JobInUse(Exception):
    def __init__(self, users: list[str]) -> None:
        super().__init__(f"The job is a source of {', '.join(users)}. Delete those first.")
        self.users = users


COLUMNS = [jobs.c[field.name] for field in fields(Job)]
_OWN = select(*COLUMNS).where(jobs.c.workspace == bindparam("workspace"))
_BY_ID = _OWN.where(jobs.c.id == bindparam("job_id"))
_BY_KEY = _OWN.where(jobs.c.idempotency_key == bindparam("key"))
# One parameter and few rows, as a gateway asks this of all its long polls whenever a job ends.
_ENDED_AMONG = {
    dialect: text(
        f"SELECT value FROM {each} WHERE NOT EXISTS "
        "(SELECT 1 FROM jobs WHERE jobs.id = value AND finished_at IS NULL)"
    ).bindparams(bindparam("ids", type_=JSON))
    for dialect, each in {
        "sqlite": "json_each(:ids)",
        "postgresql": "json_array_elements_text(:ids) AS ids(value)",
    }.items()
}
_ADD = (
    insert(jobs)
    .values(status="queued", attempt=0, expiries=0, cached=False)
    .values(created_at=Now(), turn=turns.NEW_TURN, is_long=False)
    .returning(*COLUMNS)
)
_ADD_LINK = insert(job_links)


def new_id() -> str:
    return secrets.token_hex(16)


def is_id(given: str) -> bool:
    return re.fullmatch("[0-9a-f]{32}", given) is not None


def as_jobs(rows: Result[*tuple[Any, ...]]) -> list[Job]:
    return [Job(*row) for row in rows]


def as_job(rows: Result[*tuple[Any, ...]]) -> Job | None:
    return next(iter(as_jobs(rows)), None)


def add(
    connection: Connection,
    *,
    workspace: str,
    job_id: str,
    kind: str,
    name: str | None,
    spec: specs.PackedSpec,
    needs: Mapping[str, str],
    names_jobs: Collection[str],
    waiting: int,
    parent_id: str | None,
    idempotency_key: str | None,
    request_digest: str | None,
) -> Job:
    """The caller holds the workspace's lock."""
    lane = f"{kind}:{spec.size_class}"
    row = {
        "workspace": workspace,
        "own_workspace": workspace,
        "lane": lane,
        "own_lane": lane,
        "id": job_id,
        "kind": kind,
        "name": name,
        "needs": dict(needs),
        "waiting": waiting,
        "parent_id": parent_id,
        "idempotency_key": idempotency_key,
        "request_digest": request_digest,
    }
    (job,) = as_jobs(connection.execute(_ADD, row))
    specs.save(connection, workspace=workspace, job_id=job_id, spec=spec)
    needed = set(needs.values())
    for target in {*needed, *names_jobs}:
        link = {"job_id": job_id, "target_id": target, "needed": target in needed}
        connection.execute(_ADD_LINK, {**link, "workspace": workspace})
    return job


def get(connection: Connection, *, workspace: str, job_id: str) -> Job | None:
    if not is_id(job_id):
        return None
    return as_job(connection.execute(_BY_ID, {"workspace": workspace, "job_id": job_id}))


def by_idempotency_key(connection: Connection, *, workspace: str, key: str) -> Job | None:
    return as_job(connection.execute(_BY_KEY, {"workspace": workspace, "key": key}))


def newest(
    connection: Connection,
    *,
    workspace: str,
    limit: int,
    status: str | None = None,
    kind: str | None = None,
    before: int | None = None,
) -> list[Job]:
    query = _OWN.order_by(jobs.c.number.desc()).limit(limit)
    if status is not None:
        query = query.where(jobs.c.status == status)
    if kind is not None:
        query = query.where(jobs.c.kind == kind)
    if before is not None:
        query = query.where(jobs.c.number < literal(before, BigInteger))
    return as_jobs(connection.execute(query, {"workspace": workspace}))


def ended_among(connection: Connection, *, job_ids: Sequence[str]) -> set[str]:
    """Deleted jobs included."""
    return set(connection.scalars(_ENDED_AMONG[connection.dialect.name], {"ids": job_ids}))


def family(connection: Connection, *, job_id: str) -> list[str]:
    """The job, then its children, then theirs."""
    found = generation = [job_id]
    while generation:
        children = select(jobs.c.id).where(jobs.c.parent_id.in_(generation))
        generation = list(connection.scalars(children.order_by(jobs.c.number)))
        found = [*found, *generation]
    return found


def named_by(connection: Connection, *, job_id: str) -> set[str]:
    """The jobs that this one names or waits for."""
    return set(
        connection.scalars(select(job_links.c.target_id).where(job_links.c.job_id == job_id))
    )


def unused_since(connection: Connection, *, seconds: float, limit: int) -> list[tuple[str, str]]:
    """The workspace and id of top-level jobs that ended that long ago, and that nothing needs.

    A job is needed while another names it, or while its schedule's latest result shows it.
    """
    cutoff = connection.execute(select(Now())).scalar_one() - seconds
    old = select(jobs.c.workspace, jobs.c.id).where(
        jobs.c.parent_id.is_(None),
        jobs.c.finished_at < cutoff,
        ~exists().where(job_links.c.target_id == jobs.c.id),
        ~is_latest_run(),
    )
    # The latest first: those that must stay for a child's sake then never fill the batch.
    rows = connection.execute(old.order_by(jobs.c.finished_at.desc()).limit(limit))
    return [(row.workspace, row.id) for row in rows]


def remove(connection: Connection, *, workspace: str, job_id: str) -> bool:
    """Delete a job, its children and whatever only they use. Raises `JobInUse`."""
    lock_workspace(connection, workspace)
    if get(connection, workspace=workspace, job_id=job_id) is None:
        return False
    doomed = family(connection, job_id=job_id)
    users = select(job_links.c.job_id).where(
        job_links.c.target_id.in_(doomed), job_links.c.job_id.not_in(doomed)
    )
    if user_ids := sorted(set(connection.scalars(users))):
        raise JobInUse(user_ids)
    inputs = specs.inputs_of(connection, job_ids=doomed)
    deleting = delete(jobs).where(jobs.c.id.in_(doomed)).returning(jobs.c.result_id)
    result_ids = {each for each in connection.scalars(deleting) if each is not None}
    results.drop_unused(connection, result_ids=result_ids)
    specs.drop_unused(connection, workspace=workspace, digests=inputs)
    announce_end(connection)
    return True
