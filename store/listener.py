"""Hearing at once, on PostgreSQL, that a job has ended."""

import asyncio
import logging
from collections.abc import Callable

import psycopg

from store.database import ENDED_CHANNEL, POSTGRESQL_OPTIONS, Database

log = logging.getLogger(__name__)


async def listen(database: Database, on_ended: Callable[[], None]) -> None:
    """Runs until cancelled, and outlasts restarts of the database."""
    address = database.url.set(drivername="postgresql").render_as_string(hide_password=False)
    while True:
        try:
            connecting = psycopg.AsyncConnection.connect(
                address, autocommit=True, **POSTGRESQL_OPTIONS
            )
            async with await connecting as listener:
                await listener.execute(f"LISTEN {ENDED_CHANNEL}")
                on_ended()
                async for _ in listener.notifies():
                    on_ended()
        except psycopg.Error as error:
            log.warning("Not listening for ended jobs: %s", error)
            await asyncio.sleep(2)
