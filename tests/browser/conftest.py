from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from store import keys
from store.database import Database
from tests.processes import server


class _EmptyPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


@pytest.fixture(scope="package")
def dashboard_port():
    """Another site. The server names it as `localhost`, and not as 127.0.0.1."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _EmptyPage) as pages:
        Thread(target=pages.serve_forever).start()
        yield pages.server_port
        pages.shutdown()


@pytest.fixture(scope="package")
def site(tmp_path_factory, dashboard_port):
    """A server with keys and a worker. Its client sends no key unless told to."""
    folder = tmp_path_factory.mktemp("site")
    with (
        server(
            "--workers", 1, data_dir=folder, cors_origins=f"http://localhost:{dashboard_port}"
        ) as api,
        closing(Database(f"sqlite:///{folder}/htafit.sqlite")) as database,
    ):

        def new_key(workspace, read_only=False):
            with database.write() as connection:
                return keys.create(connection, workspace=workspace, name="", read_only=read_only)

        new_key("first")
        api.database, api.new_key = database, new_key
        yield api
