import sys

import cli  # noqa: F401  It sets up a process as the commands do, before NumPy loads.

# isort: split
import pytest

from schemas.kinds import KINDS
from store.database import Database
from store.revision import migrate
from tests import daemons, processes, toy


@pytest.fixture(scope="session")
def new_postgresql_database():
    with daemons.postgresql_server() as (new_database, _):
        yield new_database


@pytest.fixture
def redis_server():
    with daemons.redis_server() as url_and_daemon:
        yield url_and_daemon


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_database(request, tmp_path):
    if request.param == "sqlite":
        database = Database(f"sqlite:///{tmp_path}/test.sqlite")
    else:
        database = Database(request.getfixturevalue("new_postgresql_database")())
    yield database
    database.close()


@pytest.fixture
def database(empty_database, monkeypatch):
    """Migrated, and with the job kind `toy` installed."""
    migrate(empty_database)
    monkeypatch.setitem(KINDS, "toy", toy.ToySpec)
    monkeypatch.setitem(sys.modules, "models.toy.job", toy)
    toy.runs.clear()
    return empty_database


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """One keyless `htafit serve` with one worker, which stays warm from test to test."""
    folder = tmp_path_factory.mktemp("server")
    with processes.server("--workers", 1, data_dir=folder, short_job_seconds=0) as api:
        yield api
