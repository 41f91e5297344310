from contextlib import closing

import pytest

from store import keys
from store.database import Database
from tests.processes import server


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """A server with keys and a worker. Its client sends no key unless told to."""
    folder = tmp_path_factory.mktemp("site")
    with (
        server("--workers", 1, data_dir=folder) as api,
        closing(Database(f"sqlite:///{folder}/htafit.sqlite")) as database,
    ):

        def new_key(workspace, read_only=False):
            with database.write() as connection:
                return keys.create(connection, workspace=workspace, name="", read_only=read_only)

        new_key("first")
        api.database, api.new_key = database, new_key
        yield api
