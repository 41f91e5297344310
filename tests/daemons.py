"""A Redis and a PostgreSQL of the tests' own, on free loopback ports."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import redis

# Every wait is this long, so that it ends a hang and never judges speed.
PATIENCE = 300


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition, tolerating=()):
    """The condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            if value := condition():
                return value
        except tolerating:
            pass
        assert time.monotonic() < deadline, f"still not true after {PATIENCE} s"
        time.sleep(0.02)


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if found is None:
        missing = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        missing(f"{name} is not installed (.ci/run lists the Debian packages)")
    return found


class Daemon:
    """A server that can be stopped without warning, and started again on the same port."""

    def __init__(self, command, stop_signal, answers, **options):
        self._command, self._options = command, options
        self._stop_signal, self._answers = stop_signal, answers

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self._command, **quiet, **self._options)
        try:
            until(self._answers, tolerating=(redis.ConnectionError, psycopg.OperationalError))
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self, *_):
        self.process.send_signal(self._stop_signal)
        self.process.wait()

    __enter__, __exit__ = start, stop


@contextmanager
def redis_server():
    """Gives its URL and its daemon."""
    port = free_port()
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    url = f"redis://127.0.0.1:{port}/0"
    with (
        tempfile.TemporaryDirectory() as folder,
        redis.Redis.from_url(url) as client,
        Daemon(command, signal.SIGKILL, client.ping, cwd=folder) as daemon,
    ):
        yield url, daemon


def postgresql_program(name):
    return program(name, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))


@contextmanager
def postgresql_server():
    """Gives a function that makes an empty database and returns its URL; and the daemon."""
    initdb, postgres = postgresql_program("initdb"), postgresql_program("postgres")
    port = free_port()
    server = f"postgresql://htafit@127.0.0.1:{port}"

    def run(statement):
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            return connection.execute(statement)

    def new_database():
        name = f"test_{secrets.token_hex(6)}"
        run(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        creating = [initdb, "-D", "data", "-U", "htafit", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*creating, "--locale=C"], check=True, capture_output=True, **options)
        serving = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with Daemon(serving, signal.SIGQUIT, lambda: run("SELECT 1"), **options) as daemon:
            yield new_database, daemon
