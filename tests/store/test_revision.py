from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import CheckConstraint, inspect

from store import revision
from store.tables import metadata
from tests.processes import htafit


def test_the_migrations_give_the_tables_as_defined(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        # Alembic compares neither of these.
        inspector = inspect(connection)
        for name, table in metadata.tables.items():
            key = inspector.get_pk_constraint(name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()
            checks = {each.name for each in table.constraints if isinstance(each, CheckConstraint)}
            assert {each["name"] for each in inspector.get_check_constraints(name)} == checks


def test_file_names_agree_with_alembic():
    scripts = ScriptDirectory(str(revision.FOLDER))
    assert [each.revision for each in scripts.walk_revisions()][::-1] == revision.KNOWN


def test_every_row_has_a_workspace():
    assert not any(table.c.workspace.nullable for table in metadata.tables.values())


def test_an_empty_database_is_not_current(empty_database):
    with pytest.raises(revision.WrongRevision, match="htafit migrate"):
        revision.require_current(empty_database)


def test_processes_may_migrate_at_once(empty_database):
    url = empty_database.url.render_as_string()
    with ThreadPoolExecutor() as threads:
        runs = list(threads.map(lambda _: htafit("migrate", database_url=url), range(2)))
    assert [run.returncode for run in runs] == [0, 0], [run.stderr for run in runs]
    revision.require_current(empty_database)


def test_a_newer_database_is_refused_untouched(database):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(revision.NewerDatabase):
        revision.migrate(database)
    refusal = htafit("serve", "--port", 0, database_url=database.url.render_as_string())
    assert (refusal.returncode, "upgrade htafit" in refusal.stderr) == (1, True)
    with database.read() as connection:
        assert connection.exec_driver_sql("SELECT * FROM alembic_version").all() == [("9999",)]
