"""Starting the runs that are due, and comparing those that have ended. Any number may do so."""

import logging
import threading
from collections.abc import Iterable
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from jobs.broker import Broker
from jobs.changes import compare_runs
from jobs.schedules import run
from store import counts, runs, schedules
from store.database import Database
from store.runs import Trigger
from store.schedules import Schedule

TICK_SECONDS = 1

log = logging.getLogger(__name__)


def start_due(
    database: Database, broker: Broker, candidates: Iterable[Schedule], max_queued: int
) -> None:
    """A schedule whose workspace has a full queue stays due."""
    for schedule in candidates:
        with database.read() as connection:
            now = schedules.now(connection)
            own = {"workspace": schedule.workspace, "schedule_id": schedule.id}
            if schedules.get(connection, **own) != schedule:
                continue  # Whoever changed it has run it, or has left it for the next tick.
        due = schedule.due_at is not None and schedule.due_at <= now
        if not schedule.paused and (due or schedule.has_new_data):
            owed: Trigger = "new_data" if schedule.on_new_data else "edited"
            trigger = owed if schedule.has_new_data else "cron"
            with suppress(schedules.Overtaken, counts.QueueFull):
                with database.read() as connection:  # Before the spec is checked in vain.
                    counts.require_room(
                        connection, workspace=schedule.workspace, more=1, limit=max_queued
                    )
                turn = run(database, schedule, trigger, due=due, max_queued=max_queued)
                broker.publish(turn.ready)


def tick(database: Database, broker: Broker, max_queued: int) -> None:
    with database.read() as connection:
        due = schedules.due(connection, at=schedules.now(connection))
    for schedule in due:
        try:
            start_due(database, broker, [schedule], max_queued)
        except SQLAlchemyError:
            raise
        except Exception:  # One schedule's trouble must not hold up those after it.
            log.exception("Could not run schedule %s", schedule.id)
    with database.read() as connection:
        ended = runs.awaiting_comparison(connection)
    for workspace, schedule_id in ended:
        compare_runs(database, workspace, schedule_id)


def keep_scheduling(
    database: Database, broker: Broker, max_queued: int, stop: threading.Event
) -> None:
    while not stop.is_set():
        try:
            tick(database, broker, max_queued)
        except SQLAlchemyError as error:
            log.warning("Could not run the schedules: %s", error)
            stop.wait(4 * TICK_SECONDS)
        except Exception:  # Without this loop, no schedule would run again.
            log.exception("Could not run the schedules")
            stop.wait(4 * TICK_SECONDS)
        stop.wait(TICK_SECONDS)
