"""The Celery worker: one thin task round `run_job`."""

import gc
from functools import cache
from typing import Any

from celery.worker import state
from celery.worker.control import inspect_command

from jobs.redis_broker import STATUS_COMMAND, TASK, RedisBroker, celery_app
from jobs.settings import Settings
from workers import run


def work(settings: Settings, broker_url: str, processes: int, name: str) -> int:
    """Run until stopped, and give the exit code."""
    app = celery_app(broker_url)
    app.conf.update(
        task_acks_late=True,
        task_reject_on_worker_lost=True,
        worker_prefetch_multiplier=1,
        worker_proc_alive_timeout=300,
        worker_hijack_root_logger=False,
        # The lease decides who has a job, so a fit may outlive its connection to Redis.
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )

    @cache
    def connect() -> tuple[run.Runner, RedisBroker]:
        """Called in each child, as connections must not cross a fork."""
        return run.Runner(settings.open_database(), settings.lease_seconds), RedisBroker(broker_url)

    @app.task(name=TASK, shared=False)
    def run_job(job_id: str) -> None:
        runner, broker = connect()
        broker.publish(runner.run_job(job_id))

    @inspect_command(name=STATUS_COMMAND)
    def status(_: object) -> dict[str, Any]:
        busy = len(state.active_requests)
        return {"processes": processes, "busy": busy, "compiled": sorted(run.compiled)}

    # Children start warm, and share these pages for as long as no collection touches them.
    run.warm_all()
    gc.collect()
    gc.freeze()
    worker = app.Worker(
        hostname=name,
        concurrency=processes,
        loglevel="WARNING",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return worker.exitcode or 0
