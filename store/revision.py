"""Which layout a database has, and bringing it up to date."""

import time
from pathlib import Path

from sqlalchemy import Connection, inspect
from sqlalchemy.exc import OperationalError

import migrations
from store.database import Database, lock_workspace

FOLDER = Path(migrations.__file__).parent
# Read from the files' names, as loading Alembic would slow every start.
KNOWN = sorted(path.name[1:5] for path in (FOLDER / "versions").glob("r[0-9]*.py"))
HEAD = KNOWN[-1]


class WrongRevision(Exception):
    pass


class NewerDatabase(WrongRevision):
    pass


def current(connection: Connection) -> str | None:
    """Raises `NewerDatabase` for a revision that this version does not know."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if found is not None and found not in KNOWN:
        raise NewerDatabase(
            f"The database (revision {found}) was written by a newer htafit than this one "
            f"(revision {HEAD}). It has been left untouched: upgrade htafit."
        )
    return found


def require_current(database: Database) -> None:
    with database.read() as connection:
        if current(connection) != HEAD:
            raise WrongRevision("The database is not migrated. Run `htafit migrate`.")


def migrate(database: Database) -> None:
    """All or nothing, and safe to run from several processes at once."""
    with database.read() as connection:
        if current(connection) == HEAD:
            return
        if database.is_sqlite:
            _use_write_ahead_log(connection)

    from alembic import command
    from alembic.config import Config

    with database.write() as connection:
        lock_workspace(connection, "")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
        command.upgrade(config, "head")


def _use_write_ahead_log(connection: Connection) -> None:
    # Most bytes are draws, which larger pages write faster.
    connection.exec_driver_sql("PRAGMA page_size = 16384")
    # SQLite does not wait for the lock that this switch takes.
    for tries_left in reversed(range(100)):
        try:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        except OperationalError:
            if not tries_left:
                raise
            time.sleep(0.05)
