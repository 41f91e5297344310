"""The production roles and upkeep."""

import logging
import os
import signal
import threading
import time

from cli.common import INVALID, cores, opened, read_settings, say, stop
from jobs.logs import start_logging
from jobs.settings import Settings
from store import revision

log = logging.getLogger(__name__)


def _broker_url(settings: Settings) -> str:
    if settings.broker_url is None:
        stop("Set HTAFIT_BROKER_URL. Without a broker, `htafit serve` does this job.", INVALID)
    return settings.broker_url


def work(concurrency: int | None) -> None:
    from workers import celery_worker

    settings = read_settings()
    broker_url = _broker_url(settings)
    with opened(settings):
        start_logging(settings.log_level)
    log.info("Loading the models; the worker then takes jobs")
    name = f"htafit-{os.urandom(6).hex()}@worker"
    raise SystemExit(celery_worker.work(settings, broker_url, concurrency or cores(), name))


def schedule() -> None:
    from jobs.redis_broker import RedisBroker
    from jobs.sweeper import keep_sweeping

    settings = read_settings()
    broker = RedisBroker(_broker_url(settings))
    with opened(settings) as database:
        start_logging(settings.log_level)
        stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        log.info("The scheduler is running")
        keep_sweeping(database, broker, settings, stopping)


def migrate() -> None:
    with opened(read_settings(), check=False) as database:
        revision.migrate(database)
        say(f"The database is at revision {revision.HEAD}.")


def warm() -> None:
    from schemas.kinds import KINDS
    from workers import run

    for kind in read_settings().warm_kinds or KINDS:
        start = time.monotonic()
        run.warm(kind)
        say(f"{kind}: ready in {time.monotonic() - start:.1f} s")
