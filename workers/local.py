"""One process of the local pool."""

import gc
import logging
import os
import signal
import threading
from dataclasses import dataclass
from multiprocessing import parent_process
from multiprocessing.connection import Connection

from sqlalchemy.exc import SQLAlchemyError

from jobs.logs import start_logging
from jobs.settings import Settings
from workers import run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Idle:
    """What a worker sends when it has started, and after each job."""

    ready: list[str]
    compiled: list[str]


def work(pipe: Connection, settings: Settings, name: str, warm: bool) -> None:
    # Ctrl-C reaches the whole process group, and it is for the server to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    start_logging()
    runner = run.Runner(settings.open_database(), settings.lease_seconds, name)
    if warm:
        run.warm_all()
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
            job_id = pipe.recv()
        except (EOFError, OSError):
            return
        try:
            ready = runner.run_job(job_id)
        except SQLAlchemyError as error:
            log.warning("Job %s is left to the sweeper: %s", job_id, error)
            ready = []


def _die_with_parent() -> None:
    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
