"""What changed from one stored job to another, and so from each run of a schedule to the next."""

import logging
from collections.abc import Iterator

import numpy as np
import orjson
from sqlalchemy.exc import SQLAlchemyError

from jobs.submit import job_finder
from schemas.appraisal.columns import COST, EFFECT
from schemas.changes import (
    Changes,
    Digest,
    Estimate,
    Labels,
    Tables,
    compare,
    strategy_estimates,
    tabled_estimates,
)
from store import jobs, results, runs
from store.database import Database
from store.jobs import Job
from store.results import ResultGone
from store.runs import Run

log = logging.getLogger(__name__)


def changes_between(database: Database, before: Job, after: Job) -> Changes:
    """Both have succeeded. Raises `ResultGone` if either is deleted meanwhile."""
    if before.result_id == after.result_id:
        return Changes(since=before.id)
    earlier = _strategies(database, before)
    versus = next((name for name in _strategies(database, after) if name in earlier), None)
    return compare(_digest(database, before, versus), _digest(database, after, versus), before.id)


def compare_runs(database: Database, workspace: str, schedule_id: str) -> None:
    """Record the changes of each run that has ended, oldest first."""
    while True:
        with database.read() as connection:
            run = runs.next_to_compare(connection, schedule_id=schedule_id)
        if run is None:
            return
        try:
            changes = _since_last(database, workspace, schedule_id, run)
        except ResultGone:
            return  # Next time the deleted job's run is gone too.
        except SQLAlchemyError:
            raise
        except Exception:
            log.exception("Job %s could not be compared with the run before", run.job_id)
            changes = None
        with database.write() as connection:
            runs.set_changes(connection, run, changes.model_dump() if changes else None)


def _since_last(database: Database, workspace: str, schedule_id: str, run: Run) -> Changes | None:
    if run.status != "succeeded":
        return None
    with database.read() as connection:
        own = {"workspace": workspace, "schedule_id": schedule_id}
        last = runs.newest(connection, **own, limit=1, before=run.number, statuses=["succeeded"])
    if not last:
        return Changes()
    before, after = (_job(database, workspace, each.job_id or "") for each in (last[0], run))
    return changes_between(database, before, after)


def _job(database: Database, workspace: str, job_id: str) -> Job:
    with database.read() as connection:
        job = jobs.get(connection, workspace=workspace, job_id=job_id)
    if job is None:
        raise ResultGone
    return job


def _with_sources(
    database: Database, job: Job, path: str, seen: set[str]
) -> Iterator[tuple[str, Job]]:
    seen.add(job.id)
    yield path, job
    for name, need in job.needs.items():
        if need not in seen:
            source = _job(database, job.workspace, need)
            yield from _with_sources(database, source, f"{path}/{name}" if path else name, seen)


def _tables(database: Database, job: Job) -> Tables:
    with database.read() as connection:
        return orjson.loads(results.document(connection, result_id=job.result_id or ""))["tables"]


def _strategies(database: Database, job: Job) -> list[str]:
    if job.kind != "decision":
        return []
    names = results.draws(database, result_id=job.result_id or "").names
    return [name.removeprefix(COST) for name in names if name.startswith(COST)]


def _digest(database: Database, job: Job, versus: str | None) -> Digest:
    find_job = job_finder(database, job.workspace)
    tables = _tables(database, job)
    studies, estimates = {}, _of_strategies(database, job, tables, versus)
    for path, each in _with_sources(database, job, "", set()):
        spec = find_job(each.id)
        if spec is None:
            raise ResultGone
        studies[path] = frozenset(spec.check(find_job).studies)
        own = tables if each is job else _tables(database, each)
        estimates |= tabled_estimates(own, path, spec)
    return Digest(studies, estimates, tables)


def _of_strategies(
    database: Database, job: Job, tables: Tables, versus: str | None
) -> dict[Labels, Estimate]:
    """The table of strategies has no Monte Carlo errors, so they come from the draws."""
    if "strategies" not in tables:
        return {}
    stored = results.draws(database, result_id=job.result_id or "")
    rows = [at for at, name in enumerate(stored.names) if name.startswith((COST, EFFECT))]
    values = np.hstack([block[rows] for _, block in stored.blocks()])
    names = [stored.names[at] for at in rows]
    estimates: dict[Labels, Estimate] = {}
    for prefix in (COST, EFFECT):
        draws = {
            name.removeprefix(prefix): row
            for name, row in zip(names, values, strict=True)
            if name.startswith(prefix)
        }
        estimates |= strategy_estimates(prefix.rstrip("_"), draws, versus)
    return estimates
