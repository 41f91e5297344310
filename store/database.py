"""Connections and transactions, alike on SQLite and PostgreSQL."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import orjson
from sqlalchemy import URL, Connection, Double, create_engine, event, make_url
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

ENDED_CHANNEL = "htafit_job_ended"
LOCK_WAIT_SECONDS = 60
# A server that vanished without closing its connections is noticed in half a minute.
POSTGRESQL_OPTIONS: dict[str, Any] = {
    "connect_timeout": 5,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, which is the one that all workers share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


class Database:
    """Connects on first use. A forked process needs one of its own."""

    def __init__(self, url: str | URL, *, frozen_seconds: float = 30) -> None:
        self.url = make_url(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        if not self.is_sqlite:
            self.url = self.url.set(drivername="postgresql+psycopg")
        self.engine = create_engine(
            self.url,
            # Reads are single statements; `write` opens its own transaction.
            isolation_level="AUTOCOMMIT",
            connect_args=({"timeout": LOCK_WAIT_SECONDS} if self.is_sqlite else POSTGRESQL_OPTIONS),
            pool_size=8,
            # On SQLite the event loop reads too, and must never wait for a connection.
            max_overflow=-1 if self.is_sqlite else 16,
            pool_use_lifo=True,
            pool_pre_ping=not self.is_sqlite,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            # Parameters hold users' data, which must stay out of logs.
            hide_parameters=True,
        )
        event.listen(
            self.engine,
            "connect",
            _set_up_sqlite if self.is_sqlite else partial(_set_up_postgresql, frozen_seconds),
        )

    def read(self) -> Connection:
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN")
            try:
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                connection.rollback()
                raise

    def forget_deleted(self) -> None:
        """SQLite zeroes deleted rows in its file, but its log has them until it is emptied."""
        if self.is_sqlite:
            with self.read() as connection:
                # Writers wait while this does, so a backup that is reading must not hold it up.
                connection.exec_driver_sql("PRAGMA busy_timeout = 2000")
                try:
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")

    def close(self) -> None:
        self.engine.dispose()


def _set_up_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")


def _set_up_postgresql(frozen_seconds: float, connection: Any, _: object) -> None:
    # A frozen process must not keep its locks for ever.
    connection.execute(f"SET idle_in_transaction_session_timeout = {frozen_seconds * 1000:.0f}")
    connection.commit()


def lock_workspace(connection: Connection, workspace: str) -> None:
    """Until the transaction ends, be the only one to add, end or delete this workspace's jobs.

    Those changes span rows (a parent and its children, a result and its sharers), and one lock
    cannot deadlock. SQLite's writers already go one at a time.
    """
    if connection.dialect.name == "postgresql":
        key = int.from_bytes(hashlib.sha256(workspace.encode()).digest()[:8], signed=True)
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(%s)", (key,))


def announce_end(connection: Connection) -> None:
    """On commit, tell every gateway that some job has ended."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"NOTIFY {ENDED_CHANNEL}")
