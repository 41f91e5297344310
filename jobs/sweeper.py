"""Recovering jobs whose worker or message was lost. Any number of sweepers may run."""

import logging
import threading
from contextlib import suppress

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from jobs.broker import Broker
from jobs.retention import delete_old_jobs
from jobs.scheduler import keep_scheduling
from jobs.settings import Settings
from store import lifecycle
from store.database import Database
from store.jobs import Job

MAX_PUBLISHED = 2000

log = logging.getLogger(__name__)


def _requeue(connection: Connection, job: Job, *, lost: bool) -> None:
    lifecycle.requeue(connection, job, lost=lost)
    log.warning("Took a job from its worker", extra={"job_id": job.id, "attempt": job.attempt})


def take_back_from(database: Database, worker: str, *, lost: bool) -> None:
    """For a worker that is known to be dead, so there is no need to wait for its lease."""
    try:
        with database.read() as connection:
            held = lifecycle.held_by(connection, worker=worker)
        for job in held:
            with suppress(lifecycle.FencedOut), database.write() as connection:
                _requeue(connection, job, lost=lost)
    except SQLAlchemyError as error:
        log.warning("The job of worker %s is left to the scheduler: %s", worker, error)


def requeue_expired(database: Database) -> None:
    with database.read() as connection:
        expired = lifecycle.expired(connection)
    for job in expired:
        with suppress(lifecycle.FencedOut), database.write() as connection:
            if lifecycle.is_expired(connection, job):  # Its worker may have renewed it since.
                _requeue(connection, job, lost=True)


def sweep(database: Database, broker: Broker) -> None:
    """Publish only the messages that are missing, so that a backlog never floods the broker."""
    requeue_expired(database)
    with database.read() as connection:
        ready = lifecycle.ready(connection)
    if ready and (backlog := broker.backlog()) is not None:
        broker.publish(ready[backlog:][:MAX_PUBLISHED])


def keep_sweeping(
    database: Database, broker: Broker, settings: Settings, stop: threading.Event
) -> None:
    # In a thread of their own, so that checking a large spec never delays the recovery of a job.
    scheduling = (database, broker, settings.max_queued_jobs, stop)
    threading.Thread(target=keep_scheduling, args=scheduling, daemon=True).start()
    while not stop.is_set():
        try:
            sweep(database, broker)
            delete_old_jobs(database, settings.retention_days)
            settings.beat()
        except SQLAlchemyError as error:
            log.warning("Could not sweep: %s", error)
        except Exception:  # Without this loop, lost jobs would never end.
            log.exception("Could not sweep")
        stop.wait(min(5, settings.lease_seconds / 4))
