"""`htafit serve`: the gateway and, without a broker, everything behind it."""

import gc
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from sqlalchemy.exc import DBAPIError

from cli.common import INVALID, cores, opened, read_settings, say, stop
from jobs.broker import Broker
from jobs.logs import start_logging
from jobs.settings import Settings
from jobs.sweeper import keep_sweeping
from service.access import is_loopback
from service.app import create_app
from service.context import Gateway
from service.watcher import Watcher
from store import keys, revision
from store.database import Database

MAX_DEFAULT_WORKERS = 4


class _Server(uvicorn.Server):
    def __init__(self, gateway: Gateway) -> None:
        config = uvicorn.Config(
            create_app(gateway),
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=10,
        )
        super().__init__(config)
        self._watcher = gateway.watcher

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._watcher.close()
        await super().shutdown(sockets)


def serve(host: str, port: int, workers: int | None, warm: bool) -> None:
    settings = read_settings()
    if settings.broker_url is not None and workers:
        stop("With HTAFIT_BROKER_URL set, `htafit worker` runs jobs: use --workers 0.", INVALID)
    start_logging(settings.log_level)
    with opened(settings, check=False) as database:
        _prepare(database, host)
        listener = _listen(host, port)
        watcher = Watcher(database)
        size = min(cores(), MAX_DEFAULT_WORKERS) if workers is None else workers
        # Uvicorn raises the signal again once it has stopped, and the workers must still be ended.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with (
            suppress(KeyboardInterrupt),
            _broker(settings, database, watcher, size, warm) as broker,
        ):
            server = _Server(Gateway(settings, database, broker, watcher))
            gc.freeze()
            address = f"[{host}]" if ":" in host else host
            say(f"htafit is serving on http://{address}:{listener.getsockname()[1]}")
            server.run([listener])


def _prepare(database: Database, host: str) -> None:
    try:
        (revision.migrate if database.is_sqlite else revision.require_current)(database)
    except (revision.WrongRevision, DBAPIError) as error:
        if database.is_sqlite or isinstance(error, revision.NewerDatabase) or not is_loopback(host):
            raise
        say("The database is unreachable or not migrated; until then, requests get a 503.")
    if not is_loopback(host):
        with database.read() as connection:
            if not keys.ever_created(connection):
                stop(
                    f"With no API keys the server serves loopback alone, so it will not bind to "
                    f"{host}. Make one first: htafit keys create",
                    INVALID,
                )


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        stop(f"Cannot listen on {host}, port {port}: {error.strerror}")
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _broker(
    settings: Settings, database: Database, watcher: Watcher, size: int, warm: bool
) -> Iterator[Broker]:
    if settings.broker_url is not None:
        from jobs.redis_broker import RedisBroker

        yield RedisBroker(settings.broker_url)
        return

    from workers.pool import LocalPool

    stopping = threading.Event()
    with LocalPool(settings, database, size, watcher.wake, warm=warm) as pool:
        sweeping = (database, pool, settings, stopping)
        threading.Thread(target=keep_sweeping, args=sweeping, daemon=True).start()
        try:
            yield pool
        finally:
            stopping.set()
