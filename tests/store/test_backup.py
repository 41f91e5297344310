"""The commands of docs/operations.md, on a database that is in use."""

import sqlite3
import subprocess
from contextlib import closing

from sqlalchemy import select

from store import keys, revision
from store.database import Database
from store.tables import metadata
from tests.daemons import postgresql_program
from tests.toy import queue, total, toy
from workers.inline import run_to_end


def restored_copy(database, request, folder):
    if database.is_sqlite:
        with closing(sqlite3.connect(database.url.database)) as connection:
            connection.execute("VACUUM INTO ?", [str(folder / "copy.sqlite")])
        return Database(f"sqlite:///{folder}/copy.sqlite")
    source = database.url.set(drivername="postgresql").render_as_string()
    target = request.getfixturevalue("new_postgresql_database")()
    dump = subprocess.check_output([postgresql_program("pg_dump"), "--format=custom", source])
    restoring = [postgresql_program("pg_restore"), "--single-transaction", "--dbname", target]
    subprocess.run(restoring, input=dump, check=True)
    return Database(target)


def contents(database):
    with database.read() as connection:
        return {
            name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in metadata.tables.items()
        }


def test_a_backup_restores_everything_and_work_goes_on(database, request, tmp_path):
    def finish(database, job):
        return run_to_end(database, job, 30, lambda *_: None)

    done = finish(database, queue(database, sources={"s": toy(tables={"t": {"csv": "é\n1\n"}})}))
    waiting = queue(database, value=10, sources={"s": done.id})
    with database.write() as connection:
        keys.create(connection, workspace="w", name="", read_only=True)
    with closing(restored_copy(database, request, tmp_path)) as copy:
        assert contents(copy) == contents(database)
        revision.migrate(copy)
        assert total(copy, finish(copy, waiting)) == 12
        assert queue(copy).number > waiting.number
