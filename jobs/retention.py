"""Deleting old jobs, if the operator has asked for it."""

import logging
from contextlib import suppress

from store import jobs
from store.database import Database

# So that a large backlog of old jobs never keeps the scheduler from its other work for long.
AT_A_TIME = 200

log = logging.getLogger(__name__)


def delete_old_jobs(database: Database, days: float | None) -> None:
    if days is None:
        return
    with database.read() as connection:
        old = jobs.unused_since(connection, seconds=days * 86_400, limit=AT_A_TIME)
    for workspace, job_id in old:
        with suppress(jobs.JobInUse), database.write() as connection:
            if jobs.remove(connection, workspace=workspace, job_id=job_id):
                log.info("Deleted a job that was past retention", extra={"job_id": job_id})
    if old:
        database.forget_deleted()
