"""Running one job, wherever its id came from."""

import hashlib
import logging
import math
import os
import secrets
import time
from collections.abc import Callable, Sequence
from functools import partial

import orjson
from sqlalchemy import Connection
from sqlalchemy.exc import InterfaceError, InternalError, OperationalError

from jobs.logs import logging_as
from jobs.submit import further_children, job_finder
from models import kinds
from models.control import ModelFailure, NeedsJobs, OnProgress
from models.versions import fingerprint
from reports.kinds import with_figures
from schemas.faults import InvalidSpec
from schemas.kinds import KINDS, check_spec
from schemas.results import NO_DRAWS, Outcome
from store import jobs, lifecycle, results, specs
from store.database import Database, lock_workspace
from store.jobs import Job
from workers.guard import Guard
from workers.lease import Lease

log = logging.getLogger(__name__)

compiled: set[str] = set()
"""The job kinds that this process has warmed or run."""


def warm(kind: str) -> None:
    kinds.warm(kind)
    compiled.add(kind)


def warm_all(names: Sequence[str]) -> None:
    """Those kinds or, with none named, every one."""
    fingerprint()
    for kind in names or KINDS:
        warm(kind)


class Runner:
    """With `max_memory_bytes`, a job that overruns it or hangs ends the whole process."""

    def __init__(
        self,
        database: Database,
        lease_seconds: float,
        name: str | None = None,
        max_memory_bytes: int | None = None,
    ) -> None:
        self._database = database
        self._lease_seconds = lease_seconds
        self._name = name or f"{secrets.token_hex(6)}-{os.getpid()}"
        self._max_memory_bytes = max_memory_bytes

    def run_job(
        self, job_id: str | None = None, on_progress: OnProgress = lambda *_: None
    ) -> list[str]:
        """Run that job, or the next in turn, if it is ready and unclaimed.

        Gives the jobs that its end has made ready. If the database is away this raises, and the job
        runs again once its lease has expired.
        """
        job = self.claim(job_id)
        return [] if job is None else self.run(job, on_progress)

    def claim(self, job_id: str | None) -> Job | None:
        with self._database.write() as connection:
            return lifecycle.claim(
                connection, job_id=job_id, worker=self._name, lease=self._lease_seconds
            )

    def run(self, job: Job, on_progress: OnProgress) -> list[str]:
        guard = None if self._max_memory_bytes is None else Guard(self._max_memory_bytes)
        with (
            logging_as(job_id=job.id, workspace=job.workspace, kind=job.kind, attempt=job.attempt),
            Lease(self._database, job, self._lease_seconds, guard) as lease,
        ):

            def report(stage: str, done: float) -> None:
                lease.report(stage, done)
                on_progress(stage, done)

            try:
                return self._finish(job, lease, report)
            except lifecycle.FencedOut:
                log.info("The job is no longer this worker's")
                return []

    def _finish(self, job: Job, lease: Lease, report: OnProgress) -> list[str]:
        start = time.monotonic()
        try:
            ready = self._succeed(job, lease, report)
            log.info("The job succeeded", extra={"seconds": round(time.monotonic() - start, 3)})
            return ready
        except NeedsJobs as asked:
            lease.limit_time(math.inf)
            return self._write_patiently(further_children(self._database, job, asked.needs))
        except (lifecycle.FencedOut, OperationalError, InterfaceError, InternalError):
            raise
        except ModelFailure as failure:
            code, message = failure.code, str(failure)
        except InvalidSpec as error:
            code, message = "invalid_spec", f"The worker refused the spec: {error}"
        except MemoryError:
            code, message = "out_of_memory", "The job needs more memory than its worker has."
        except Exception:
            log.exception("A fault in htafit stopped the job", extra={"job_id": job.id})
            code = "internal_error"
            message = f"A fault in htafit stopped the job. The worker's log has it under {job.id}."
        self._write_patiently(partial(lifecycle.fail, job=job, code=code, message=message))
        log.info("The job failed", extra={"code": code})
        return []

    def _succeed(self, job: Job, lease: Lease, report: OnProgress) -> list[str]:
        with self._database.read() as connection:
            needed = _needed_results(connection, job)
            reuse_key = _reuse_key(connection, job, needed)
            earlier = results.reusable(connection, workspace=job.workspace, reuse_key=reuse_key)
        if earlier is not None and (ready := self._share(job, reuse_key)) is not None:
            return ready
        outcome = self._compute(job, needed, lease, report)
        lease.limit_time(math.inf)
        lease.report("saving", 0)

        def save(connection: Connection) -> list[str]:
            result_id = results.save(
                connection, workspace=job.workspace, reuse_key=reuse_key, outcome=outcome
            )
            return lifecycle.succeed(connection, job, result_id=result_id, cached=False)

        return self._write_patiently(save)

    def _write_patiently[T](self, write: Callable[[Connection], T]) -> T:
        """A restart of the database should not cost a finished fit. The fence makes it safe."""
        deadline = time.monotonic() + self._lease_seconds
        while True:
            try:
                with self._database.write() as connection:
                    return write(connection)
            except (OperationalError, InterfaceError):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.25)

    def _share(self, job: Job, reuse_key: str) -> list[str] | None:
        with self._database.write() as connection:
            # Look again under the lock, which keeps the result from being deleted.
            lock_workspace(connection, job.workspace)
            result_id = results.reusable(connection, workspace=job.workspace, reuse_key=reuse_key)
            if result_id is None:
                return None
            return lifecycle.succeed(connection, job, result_id=result_id, cached=True)

    def _compute(
        self, job: Job, needed: dict[str, str], lease: Lease, report: OnProgress
    ) -> Outcome:
        with self._database.read() as connection:
            document = specs.load(connection, workspace=job.workspace, job_id=job.id)
        if document is None:
            raise lifecycle.FencedOut
        checked = check_spec(document, job_finder(self._database, job.workspace))
        outcomes = {
            name: Outcome(
                results.without_draws(self._database, result_id=result_id),
                NO_DRAWS,
                job.needs[name],
            )
            if checked.spec.lists_jobs
            else results.outcome(self._database, result_id=result_id)
            for name, result_id in needed.items()
        }
        lease.limit_time(checked.spec.sampling.max_seconds)
        outcome = kinds.run(checked, outcomes, report)
        compiled.add(job.kind)
        return with_figures(document, outcome)


def _needed_results(connection: Connection, job: Job) -> dict[str, str]:
    result_ids = {}
    for name, job_id in job.needs.items():
        need = jobs.get(connection, workspace=job.workspace, job_id=job_id)
        if need is None or need.result_id is None:  # Only if this job was deleted too.
            raise lifecycle.FencedOut
        result_ids[name] = need.result_id
    return result_ids


def _reuse_key(connection: Connection, job: Job, needed: dict[str, str]) -> str:
    if KINDS[job.kind].lists_jobs:  # Its children go with it, so only they share results.
        return job.id
    spec = specs.digest_of(connection, job_id=job.id)
    sources = [results.reuse_key_of(connection, result_id=each) for each in needed.values()]
    return hashlib.sha256(orjson.dumps([spec, sources, fingerprint()])).hexdigest()
