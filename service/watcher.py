"""One watcher for all long polls. A waiting request holds no thread and no connection."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from sqlalchemy.exc import SQLAlchemyError

from service.lookups import look_up
from store import jobs
from store.database import Database

# The safety net, for an end that nobody announced. It runs only while a request waits.
POLL_SECONDS = 0.5

log = logging.getLogger(__name__)


class Watcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiters: dict[asyncio.Event, str] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._woken = asyncio.Event()
        self._watching = asyncio.Event()
        self._closed = False

    @property
    def waiting(self) -> int:
        return len(self._waiters)

    def wake(self) -> None:
        """Some job may have ended. Any thread may call this."""
        if self._loop is not None and self._waiters:
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._woken.set)

    def close(self) -> None:
        """Let every request answer now, as the server is stopping."""
        self._closed = True
        for ended in self._waiters:
            ended.set()

    @contextmanager
    def watching(self, job_id: str) -> Iterator[asyncio.Event]:
        """An event that is set when the job ends or is deleted. Enter before reading the job."""
        ended = asyncio.Event()
        if self._closed or not jobs.is_id(job_id):
            ended.set()
            yield ended
            return
        self._waiters[ended] = job_id
        self._watching.set()
        try:
            yield ended
        finally:
            del self._waiters[ended]
            if not self._waiters:
                self._watching.clear()

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        while True:
            await self._watching.wait()
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._woken.wait()
            self._woken.clear()
            waiters = {
                ended: job_id for ended, job_id in self._waiters.items() if not ended.is_set()
            }
            if not waiters:
                continue
            try:
                over = await look_up(self._database, partial(self._ended, {*waiters.values()}))
            except SQLAlchemyError as error:
                log.warning("Could not look for ended jobs: %s", error)
                continue
            for ended, job_id in waiters.items():
                if job_id in over:
                    ended.set()

    def _ended(self, job_ids: set[str]) -> set[str]:
        with self._database.read() as connection:
            return jobs.ended_among(connection, job_ids=list(job_ids))
