"""Keeping a job's lease while its model runs."""

import logging
import threading
import time
from typing import Self

from sqlalchemy.exc import SQLAlchemyError

from store import lifecycle
from store.database import Database
from store.jobs import Job

BEAT_SECONDS = 0.25

log = logging.getLogger(__name__)


class Lease:
    """A thread does all the writing, so that reporting progress costs a model next to nothing."""

    def __init__(self, database: Database, job: Job, seconds: float) -> None:
        self._database, self._job, self._seconds = database, job, seconds
        self._progress = ("starting", 0.0)
        self._lost = False
        self._done = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._renew, name="lease", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def report(self, stage: str, done: float) -> None:
        """Raises `FencedOut` once the job is no longer this worker's."""
        if self._lost:
            raise lifecycle.FencedOut
        self._progress = (stage, done)

    def _renew(self) -> None:
        written, written_at = None, 0.0
        while not self._done.wait(BEAT_SECONDS):
            stage, done = self._progress
            progress = {"stage": stage, "done": round(min(1.0, max(0.0, float(done))), 2)}
            if progress == written and time.monotonic() - written_at < BEAT_SECONDS * 1.5:
                continue
            try:
                with self._database.write() as connection:
                    lifecycle.renew(connection, self._job, lease=self._seconds, progress=progress)
                written, written_at = progress, time.monotonic()
            except lifecycle.FencedOut:
                self._lost = True
                return
            except SQLAlchemyError as error:
                log.warning("Could not renew the lease of job %s: %s", self._job.id, error)
