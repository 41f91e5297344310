"""One process of the local pool."""

import gc
import logging
from dataclasses import dataclass
from multiprocessing.connection import Connection

from sqlalchemy.exc import SQLAlchemyError

from jobs.logs import start_logging
from jobs.settings import Settings
from workers import run
from workers.process import draining

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Idle:
    """What a worker sends when it has started, and after each job."""

    ready: list[str]
    compiled: list[str]


def work(settings: Settings, name: str, warm: bool, pipe: Connection) -> None:
    start_logging(settings.log_level)
    database = settings.open_database()
    runner = run.Runner(database, settings.lease_seconds, name, settings.max_job_memory_bytes)
    if warm:
        run.warm_all(settings.warm_kinds)
    ready: list[str] = []
    frozen_with = None
    while True:
        try:
            pipe.send(Idle(ready, sorted(run.compiled)))
            if frozen_with != run.compiled:
                # Loading models leaves many objects that every full collection would walk again.
                gc.collect()
                gc.freeze()
                frozen_with = set(run.compiled)
            pipe.recv()
        except (EOFError, OSError):
            return
        try:
            with draining():
                ready = runner.run_job()
        except SQLAlchemyError as error:
            log.warning("A job is left to the scheduler: %s", error)
            ready = []
