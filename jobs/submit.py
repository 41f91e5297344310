"""Checking a spec and queueing it, with a child job for each spec nested in it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import Connection

from jobs.datasets import Reading
from schemas.base import Checked, FindJob, Spec
from schemas.faults import Fault, InvalidSpec
from schemas.kinds import check_spec, parse_spec
from schemas.tables import datasets_from
from store import counts, datasets, jobs, lifecycle, specs
from store.database import Database, lock_workspace
from store.jobs import Job


@dataclass(frozen=True)
class Idempotency:
    key: str
    request_digest: str


class KeyReused(Exception):
    """The idempotency key came before with another spec."""


@dataclass(frozen=True)
class Submitted:
    job: Job
    ready: list[str]
    """The new jobs that wait for nothing. The caller publishes them."""


@dataclass(frozen=True)
class _Plan:
    id: str
    parent_id: str | None
    checked: Checked[Any, Any]
    spec: specs.PackedSpec
    needs: dict[str, str]


@dataclass(frozen=True)
class Prepared:
    """All that can be done for a spec before a transaction opens."""

    plans: list[_Plan]
    reading: Reading

    @property
    def digest(self) -> str:
        return self.plans[-1].spec.digest


def job_finder(database: Database, workspace: str) -> FindJob:
    @cache
    def find_job(job_id: str) -> Spec | None:
        if not jobs.is_id(job_id):
            return None
        with database.read() as connection:
            document = specs.load(connection, workspace=workspace, job_id=job_id)
        return None if document is None else parse_spec(document)

    return find_job


def submit(
    database: Database,
    workspace: str,
    document: Any,
    idempotency: Idempotency | None = None,
    *,
    max_queued: int | None = None,
) -> Submitted:
    """Raises `InvalidSpec`, `KeyReused` or `QueueFull`, and then stores nothing."""
    if idempotency is not None:
        with database.read() as connection:
            if earlier := _earlier(connection, workspace, idempotency):
                return earlier
    prepared = prepare(database, workspace, document)
    with database.write() as connection:
        lock_workspace(connection, workspace)
        if idempotency is not None and (earlier := _earlier(connection, workspace, idempotency)):
            return earlier
        return queue(connection, workspace, prepared, idempotency, max_queued=max_queued)


def validate(database: Database, workspace: str, document: Any) -> Checked[Any, Any]:
    """Raises `InvalidSpec`."""
    with datasets_from(Reading(database, workspace).find):
        return check_spec(document, job_finder(database, workspace))


def prepare(
    database: Database, workspace: str, document: Any, reading: Reading | None = None
) -> Prepared:
    """Raises `InvalidSpec`."""
    reading = reading or Reading(database, workspace)
    find_job = job_finder(database, workspace)
    with datasets_from(reading.find):
        return Prepared(_plan(check_spec(document, find_job), find_job, None), reading)


def further_children(
    database: Database, job: Job, needs: Mapping[str, Checked[Any, Any]]
) -> Callable[[Connection], list[str]]:
    """The write that queues what a running job asks for, and gives the jobs that are ready."""
    find_job = job_finder(database, job.workspace)
    plans = {name: _plan(checked, find_job, job.id) for name, checked in needs.items()}
    prepared = Prepared(
        [p for each in plans.values() for p in each], Reading(database, job.workspace)
    )

    def write(connection: Connection) -> list[str]:
        lock_workspace(connection, job.workspace)
        lifecycle.require_own(connection, job)
        ready = queue(connection, job.workspace, prepared).ready
        lifecycle.wait_for(
            connection, job, children={name: own[-1].id for name, own in plans.items()}
        )
        return ready

    return write


def _earlier(connection: Connection, workspace: str, idempotency: Idempotency) -> Submitted | None:
    job = jobs.by_idempotency_key(connection, workspace=workspace, key=idempotency.key)
    if job is not None and job.request_digest != idempotency.request_digest:
        raise KeyReused(f"This Idempotency-Key was used for another spec, in job {job.id}.")
    return None if job is None else Submitted(job, [])


def _plan(checked: Checked[Any, Any], find_job: FindJob, parent_id: str | None) -> list[_Plan]:
    """Every job comes after those that it needs."""
    job_id = jobs.new_id()
    plans: list[_Plan] = []
    needs = {}
    for name, need in checked.needs.items():
        if isinstance(need, str):
            needs[name] = need
        else:
            plans += _plan(need.check(find_job), find_job, job_id)
            needs[name] = plans[-1].id
    return [*plans, _Plan(job_id, parent_id, checked, specs.pack(checked.spec), needs)]


def queue(
    connection: Connection,
    workspace: str,
    prepared: Prepared,
    idempotency: Idempotency | None = None,
    *,
    max_queued: int | None = None,
) -> Submitted:
    """The caller holds the workspace's lock. Raises `InvalidSpec` or `QueueFull`."""
    plans = prepared.plans
    if max_queued is not None:
        counts.require_room(connection, workspace=workspace, more=len(plans), limit=max_queued)
    prepared.reading.require_present(connection)

    def stored(job_id: str) -> Job:
        job = jobs.get(connection, workspace=workspace, job_id=job_id)
        if job is None:
            raise InvalidSpec([Fault(loc=(), message=f"There is no job {job_id!r}.")])
        return job

    added: list[Job] = []
    without_result: list[Job] = []
    for plan in plans:
        needed = set(plan.needs.values())
        targets = [stored(job_id) for job_id in {*needed, *plan.checked.names_jobs}]
        awaited = [each for each in targets if each.id in needed and each.status != "succeeded"]
        without_result += [each for each in awaited if each.ended]
        own = idempotency if plan.parent_id is None else None
        job = jobs.add(
            connection,
            workspace=workspace,
            job_id=plan.id,
            kind=plan.checked.spec.kind,
            name=plan.checked.spec.name,
            spec=plan.spec,
            needs=plan.needs,
            names_jobs=plan.checked.names_jobs,
            waiting=len(awaited),
            parent_id=plan.parent_id,
            idempotency_key=own.key if own else None,
            request_digest=own.request_digest if own else None,
        )
        uses = prepared.reading.uses(plan.spec, all_read=plan.parent_id is None)
        datasets.record_uses(connection, workspace=workspace, job_id=job.id, uses=uses)
        added.append(job)
    if without_result:
        for need in without_result:
            lifecycle.fail_dependents(connection, need)
        return Submitted(stored(added[-1].id), [])
    return Submitted(added[-1], [job.id for job in added if not job.waiting])
