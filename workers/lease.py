"""Keeping a job's lease while its model runs."""

import logging
import os
import threading
import time
from contextlib import suppress
from contextvars import copy_context
from typing import Self

from sqlalchemy.exc import SQLAlchemyError

from store import lifecycle
from store.database import Database
from store.jobs import Job
from workers.guard import Guard

BEAT_SECONDS = 0.25

log = logging.getLogger(__name__)


class Lease:
    """A thread does all the writing, so that reporting progress costs a model next to nothing.

    With a guard, that thread also ends the process if the job overruns it.
    """

    def __init__(
        self, database: Database, job: Job, seconds: float, guard: Guard | None = None
    ) -> None:
        self._database, self._job, self._seconds, self._guard = database, job, seconds, guard
        self._progress = ("starting", 0.0)
        self._reported_at = time.monotonic()
        self._lost = False
        self._done = threading.Event()
        # Keeps the guard from ending a process that has gone on to another job.
        self._ending = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=copy_context().run, args=[self._beat], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._ending:
            self._done.set()

    def report(self, stage: str, done: float) -> None:
        """Raises `FencedOut` once the job is no longer this worker's."""
        if self._lost:
            raise lifecycle.FencedOut
        self._progress, self._reported_at = (stage, done), time.monotonic()

    def limit_time(self, seconds: float) -> None:
        if self._guard is not None:
            self._guard.limit_time(seconds)

    def _beat(self) -> None:
        written, written_at, failing = None, 0.0, False
        while not self._done.wait(BEAT_SECONDS):
            stage, done = self._progress
            self._end_if_overrun(stage)
            progress = {"stage": stage, "done": round(min(1.0, max(0.0, float(done))), 2)}
            recent = time.monotonic() - written_at < BEAT_SECONDS * 1.5
            if self._lost or (progress == written and recent):
                continue
            try:
                with self._database.write() as connection:
                    lifecycle.renew(connection, self._job, lease=self._seconds, progress=progress)
                written, written_at, failing = progress, time.monotonic(), False
            except lifecycle.FencedOut:
                self._lost = True
            except SQLAlchemyError as error:
                if not failing:
                    log.warning("Could not renew the lease: %s", error)
                failing = True

    def _end_if_overrun(self, stage: str) -> None:
        if self._guard is None:
            return
        silent_for = 0.0 if stage == "compiling" else time.monotonic() - self._reported_at
        failure = self._guard.overrun(silent_for, unwanted=self._lost)
        if failure is None:
            return
        with self._ending:
            if self._done.is_set():
                return
            with suppress(lifecycle.FencedOut, SQLAlchemyError), self._database.write() as writing:
                lifecycle.fail(writing, self._job, code=failure.code, message=str(failure))
            log.warning("Ending this process to stop its job", extra={"code": failure.code})
            os._exit(1)
