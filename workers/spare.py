"""The spare worker: an extra process for short jobs, while long ones occupy all the others.

A job's length is known only once it runs, so the spare tries it, and gives it back if it is long.
"""

import logging
import multiprocessing
import secrets
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from typing import Any, Literal

from sqlalchemy.exc import SQLAlchemyError

from jobs.logs import start_logging
from jobs.settings import Settings
from jobs.sweeper import take_back_from
from store import lifecycle, turns
from store.database import Database
from workers import run
from workers.process import draining, following_parent

PATIENCE_SECONDS = 2
POLL_SECONDS = 0.5
IDLE_SECONDS = 600

log = logging.getLogger(__name__)


class Spare:
    """Starts the process when it is first needed, and again after it has ended."""

    def __init__(self, settings: Settings, start_method: Literal["spawn", "fork"]) -> None:
        self._settings = settings
        self._context: Any = multiprocessing.get_context(start_method)
        self._process: BaseProcess | None = None
        self._lock = threading.Lock()
        self._stopping = threading.Event()

    def tend(self, backlog: Callable[[], int] | None = None) -> None:
        """`backlog` counts the jobs that wait, and saves asking the database while none do."""
        database = self._settings.open_database()
        while self._settings.short_job_seconds and not self._stopping.wait(POLL_SECONDS):
            if (backlog and not backlog()) or _held_up(database) is None:
                continue
            database.close()  # Connections must not cross a fork.
            name = f"spare-{secrets.token_hex(6)}"
            target = following_parent(_work, self._settings, name)
            process = self._context.Process(target=target, daemon=True)
            with self._lock:
                if self._stopping.is_set():
                    return
                process.start()
                self._process = process
            process.join()
            take_back_from(database, name, lost=not self._stopping.is_set())
        database.close()

    def stop(self, *, at_once: bool) -> None:
        with self._lock:
            self._stopping.set()
            if self._process is not None:
                (self._process.kill if at_once else self._process.terminate)()


@contextmanager
def forked_spare(settings: Settings) -> Iterator[Callable[[], None]]:
    """A spare that starts as warm as this process is. Gives a function that has it drain."""
    keeper = multiprocessing.get_context("fork").Process(target=following_parent(_keep, settings))
    keeper.start()
    try:
        yield keeper.terminate
    finally:
        keeper.terminate()
        keeper.join()


def _keep(settings: Settings) -> None:
    spare = Spare(settings, "fork")

    def drain(*_: object) -> None:
        # In a thread, as the signal may come while this one holds the spare's lock.
        threading.Thread(target=lambda: spare.stop(at_once=False)).start()

    signal.signal(signal.SIGTERM, drain)
    spare.tend()


def _held_up(database: Database) -> tuple[str, str] | None:
    try:
        with database.read() as connection:
            return turns.held_up(connection, seconds=PATIENCE_SECONDS)
    except SQLAlchemyError:  # The workers and the scheduler log that already.
        return None


def _work(settings: Settings, name: str) -> None:
    start_logging(settings.log_level)
    database = settings.open_database()
    runner = run.Runner(database, settings.lease_seconds, name, settings.max_job_memory_bytes)
    last_needed = time.monotonic()
    while time.monotonic() - last_needed < IDLE_SECONDS:
        if (found := _held_up(database)) is None:
            time.sleep(POLL_SECONDS)
            continue
        job_id, kind = found
        if kind not in run.compiled:
            run.warm(kind)
        try:
            with draining():
                _try(runner, database, job_id, settings.short_job_seconds)
        except SQLAlchemyError as error:
            log.warning("A job is left to the scheduler: %s", error, extra={"job_id": job_id})
            time.sleep(POLL_SECONDS)
        last_needed = time.monotonic()


def _try(runner: run.Runner, database: Database, job_id: str, seconds: float) -> None:
    """Jobs that this makes ready are published by the next sweep."""
    job = runner.claim(job_id)
    if job is None:
        return
    deadline = time.monotonic() + seconds

    def give_back_if_long(*_: object) -> None:
        if time.monotonic() > deadline:
            with database.write() as connection:
                lifecycle.give_back_as_long(connection, job)
            raise lifecycle.FencedOut

    runner.run(job, give_back_if_long)
