"""Reading a few rows from the event loop."""

from collections.abc import Callable

from anyio import to_thread

from store.database import Database


async def look_up[T](database: Database, read: Callable[[], T]) -> T:
    """SQLite's readers wait for no writer, and finish sooner than a thread could take over."""
    return read() if database.is_sqlite else await to_thread.run_sync(read)
