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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition, seconds=60, tolerating=()):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := condition():
                return value
        except tolerating:
            pass
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.02)


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if found is None:
        missing = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        missing(f"{name} is not installed (Debian: apt-get install redis-server postgresql)")
    return found


@contextmanager
def _running(command, stop_signal, **options):
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    )
    try:
        yield process
    finally:
        process.send_signal(stop_signal)
        process.wait()


@contextmanager
def redis_server():
    """Gives its URL and its process."""
    port = free_port()
    command = [_program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        tempfile.TemporaryDirectory() as folder,
        _running(command, signal.SIGKILL, cwd=folder) as process,
    ):
        with redis.Redis("127.0.0.1", port) as client:
            until(client.ping, tolerating=redis.ConnectionError)
        yield f"redis://127.0.0.1:{port}/0", process


@contextmanager
def postgresql_server():
    """Gives a function that makes an empty database and returns its URL."""
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, postgres = _program("initdb", *folders), _program("postgres", *folders)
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
        with _running(serving, signal.SIGQUIT, **options):
            until(lambda: run("SELECT 1"), tolerating=psycopg.OperationalError)
            yield new_database
