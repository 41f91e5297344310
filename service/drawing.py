"""Figures and reports are made in processes of their own, as drawing holds the GIL.

They start on first use, and end when they have been idle for a while or the gateway has gone.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from anyio import BrokenWorkerProcess, CapacityLimiter, fail_after, to_process
from sqlalchemy import URL
from starlette.exceptions import HTTPException

from store.database import Database
from store.jobs import Job

PROCESSES = 2
MAX_WAITING = 200
MAX_SECONDS = 300


class Drawer:
    def __init__(self, database: Database) -> None:
        self._url = database.url
        self._turns = CapacityLimiter(PROCESSES)
        self._processes = CapacityLimiter(PROCESSES)

    async def make[T](
        self, make: Callable[..., T], job: Job, threshold: float | None, *arguments: Any
    ) -> T:
        """Calls `make` with the job's stored result, and then the `arguments`."""
        if self._turns.statistics().tasks_waiting >= MAX_WAITING:
            raise HTTPException(429, "Too many figures are being drawn.", {"Retry-After": "5"})
        task = partial(_in_process, self._url, make, job, threshold, arguments)
        try:
            async with self._turns:
                with fail_after(MAX_SECONDS):
                    return await to_process.run_sync(
                        task, cancellable=True, limiter=self._processes
                    )
        except TimeoutError:
            raise HTTPException(503, f"Drawing took over {MAX_SECONDS} seconds.") from None
        except BrokenWorkerProcess:
            raise HTTPException(
                503, "The process that draws ended.", {"Retry-After": "1"}
            ) from None


_database = cache(Database)


def _in_process[T](
    url: URL, make: Callable[..., T], job: Job, threshold: float | None, arguments: tuple[Any, ...]
) -> T:
    from jobs.reporting import stored_result

    return make(stored_result(_database(url), job, threshold), *arguments)
