"""The Celery worker: one thin task round `run_job`."""

import gc
import logging
import signal
from functools import cache
from typing import Any

from celery import bootsteps, signals
from celery.worker import state
from celery.worker.control import inspect_command
from sqlalchemy.exc import SQLAlchemyError

from jobs.redis_broker import STATUS_COMMAND, TASK, RedisBroker, celery_app
from jobs.settings import Settings
from workers import run
from workers.spare import forked_spare

HEARTBEAT_SECONDS = 10

log = logging.getLogger(__name__)


def work(settings: Settings, broker_url: str, processes: int, name: str) -> int:
    """Run until stopped, and give the exit code."""
    app = celery_app(broker_url)
    app.conf.update(
        task_acks_late=True,
        task_reject_on_worker_lost=True,
        worker_prefetch_multiplier=1,
        worker_proc_alive_timeout=300,
        # The lease decides who has a job, so a fit may outlive its connection to Redis.
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )

    @cache
    def connect() -> tuple[run.Runner, RedisBroker]:
        """Called in each child, as connections must not cross a fork."""
        runner = run.Runner(
            settings.open_database(),
            settings.lease_seconds,
            max_memory_bytes=settings.max_job_memory_bytes,
        )
        return runner, RedisBroker(broker_url)

    @app.task(name=TASK, shared=False)
    def run_job() -> None:
        runner, broker = connect()
        # A service manager may signal the whole group, and it is for the parent to drain it.
        before = signal.signal(signal.SIGTERM, signal.SIG_IGN)
        try:
            broker.publish(runner.run_job())
        except SQLAlchemyError as error:
            log.warning("A job is left to the scheduler: %s", error)
        finally:
            signal.signal(signal.SIGTERM, before)

    class Heartbeat(bootsteps.StartStopStep):
        """Beats only while the worker is connected to Redis."""

        requires = ("celery.worker.consumer.tasks:Tasks",)
        timer: Any = None

        def start(self, consumer: Any) -> None:
            settings.beat()
            self.timer = consumer.timer.call_repeatedly(HEARTBEAT_SECONDS, settings.beat)

        def stop(self, _: Any) -> None:
            if self.timer is not None:
                self.timer.cancel()

    app.steps["consumer"].add(Heartbeat)
    # With a receiver for this, Celery leaves logging as it is.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    logging.getLogger("multiprocessing").handlers = logging.getLogger().handlers

    @inspect_command(name=STATUS_COMMAND)
    def status(_: object) -> dict[str, Any]:
        busy = len(state.active_requests)
        return {"processes": processes, "busy": busy, "compiled": sorted(run.compiled)}

    # Children start warm, and share these pages for as long as no collection touches them.
    run.warm_all(settings.warm_kinds)
    gc.collect()
    gc.freeze()
    with forked_spare(settings) as drain_spare:
        signals.worker_shutting_down.connect(lambda **_: drain_spare(), weak=False)
        worker = app.Worker(
            hostname=name,
            concurrency=processes,
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        worker.start()
    return worker.exitcode or 0
