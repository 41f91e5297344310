"""Publishing to Celery workers through Redis, by the task's name alone."""

import logging
from collections.abc import Sequence

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from jobs.broker import BrokerStatus, WorkerStatus
from schemas.base import MAX_SECONDS

TASK = "htafit.run_job"
QUEUE = "htafit"
STATUS_COMMAND = "htafit_status"
# Redis hands out again any message that stays unacknowledged for this long.
TRANSPORT = {"visibility_timeout": MAX_SECONDS + 3600}

log = logging.getLogger(__name__)


def celery_app(url: str) -> Celery:
    app = Celery("htafit", broker=url, set_as_current=False)
    app.conf.update(
        task_default_queue=QUEUE,
        control_exchange="htafit",
        task_ignore_result=True,
        accept_content=["json"],
        broker_transport_options=TRANSPORT,
    )
    return app


class RedisBroker:
    def __init__(self, url: str) -> None:
        self._app = celery_app(url)
        # A frozen Redis must not hold up a request.
        impatient = {"socket_timeout": 1, "socket_connect_timeout": 1, "max_retries": 0}
        self._app.conf.update(
            broker_transport_options=TRANSPORT | impatient,
            broker_connection_timeout=1,
            task_publish_retry=False,
        )

    def publish(self, job_ids: Sequence[str]) -> bool:
        try:
            for _ in job_ids:
                self._app.send_task(TASK, ignore_result=True, retry=False)
        except (KombuError, RedisError, OSError) as error:
            log.warning("Could not publish; the sweeper will try again: %s", error)
            return False
        return True

    def backlog(self) -> int | None:
        try:
            with self._app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                return connection.default_channel.client.llen(QUEUE)
        except (KombuError, RedisError, OSError) as error:
            log.warning("Redis is unreachable: %s", error)
            return None

    def status(self) -> BrokerStatus:
        try:
            with self._app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                replies = self._app.control.broadcast(
                    STATUS_COMMAND, reply=True, timeout=0.5, connection=connection
                )
        except (KombuError, RedisError, OSError):
            return BrokerStatus(broker="redis", reachable=False, workers=[])
        workers = [
            WorkerStatus(name=name, **status) for reply in replies for name, status in reply.items()
        ]
        return BrokerStatus(broker="redis", reachable=True, workers=workers)
