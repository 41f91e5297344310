"""Recovering jobs whose worker or message was lost. Any number of sweepers may run."""

import logging
import threading
from collections.abc import Iterable
from contextlib import suppress
from itertools import batched

from sqlalchemy.exc import SQLAlchemyError

from jobs.broker import Broker
from store import lifecycle
from store.database import Database
from store.jobs import Job

log = logging.getLogger(__name__)


def take_back(database: Database, held: Iterable[Job], *, lost: bool) -> None:
    for job in held:
        with suppress(lifecycle.FencedOut), database.write() as connection:
            lifecycle.requeue(connection, job, lost=lost)
            log.warning("Job %s was taken from its worker in attempt %d", job.id, job.attempt)


def requeue_expired(database: Database) -> None:
    with database.read() as connection:
        expired = lifecycle.expired(connection)
    take_back(database, expired, lost=True)


def sweep(database: Database, broker: Broker, *, overdue_only: bool = True) -> None:
    requeue_expired(database)
    with database.read() as connection:
        ready = lifecycle.ready(connection, overdue_only=overdue_only)
    for job_ids in batched(ready, 500):
        if not broker.publish(job_ids):
            return
        with database.write() as connection:
            lifecycle.note_published(connection, job_ids=job_ids)


def keep_sweeping(
    database: Database, broker: Broker, lease_seconds: float, stop: threading.Event
) -> None:
    """The first sweep publishes all that is queued, as a new broker knows of nothing."""
    started = False
    while not stop.is_set():
        try:
            sweep(database, broker, overdue_only=started)
            started = True
        except SQLAlchemyError as error:
            log.warning("Could not sweep: %s", error)
        stop.wait(min(5, lease_seconds / 4))
