"""Running a job and its children in this process, as `htafit run` does."""

import time
from collections.abc import Callable
from functools import partial

from jobs.sweeper import requeue_expired
from store import jobs
from store.database import Database
from store.jobs import Job
from workers.run import Runner

type OnJobProgress = Callable[[str, str, float], None]
"""Takes the job's name as a source, or else its kind; then a stage and the share of it done."""


def run_to_end(
    database: Database, job: Job, lease_seconds: float, on_progress: OnJobProgress
) -> Job | None:
    """The job as it ended, or None if it was deleted."""
    runner = Runner(database, lease_seconds)

    def drive(job_id: str, label: str) -> Job | None:
        while True:
            with database.read() as connection:
                current = jobs.get(connection, workspace=job.workspace, job_id=job_id)
            if current is None or current.ended:
                return current
            if current.waiting:
                for name, need_id in current.needs.items():
                    drive(need_id, name)
            elif current.status == "queued":
                runner.run_job(job_id, partial(on_progress, label))
            else:
                # A server on the same database has it.
                on_progress(label, "running in another process", 0.0)
                time.sleep(0.1)
                requeue_expired(database)

    return drive(job.id, job.kind)
