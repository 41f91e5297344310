"""Timing jobs on `htafit serve`, from POST to result. Linux only.

    with warm_server() as server:
        server.time(first_spec)  # Pays for whatever a first request loads.
        timing = server.time(spec)

Give each timed spec its own seed or data: a shared result is refused as a measurement.
"""

import ctypes
import http.client
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from benchmarks.usage import HTAFIT, Usage, environment

_libc = ctypes.CDLL(None)


def _cpu_seconds(pid: int) -> float:
    """User and system time, to the nanosecond, of all a process's threads, even ended ones."""
    clock = ctypes.c_int()
    if error := _libc.clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(error, os.strerror(error))
    return time.clock_gettime(clock.value)


def _peak_mebibytes(pid: int) -> float:
    """Since the last call."""
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return int(peak[1]) / 1024 if peak else 0


@dataclass(frozen=True)
class Timing(Usage):
    job_id: str
    result: dict[str, Any]


class Server:
    """Its usage is that of the gateway and all its processes together."""

    def __init__(self, pid: int, connection: http.client.HTTPConnection, started: float) -> None:
        self._process, self._started = psutil.Process(pid), started
        self._connection = connection

    def call(self, method: str, path: str, body: bytes | None = None) -> bytes:
        self._connection.request(method, path, body, {"Content-Type": "application/json"})
        response = self._connection.getresponse()
        content = response.read()
        if response.status >= 400:
            raise RuntimeError(f"{method} {path}: {response.status} {content[:2000]!r}")
        return content

    def _of_each(self, read: Callable[[int], float]) -> dict[int, float]:
        found = {}
        for process in (self._process, *self._process.children(recursive=True)):
            with suppress(OSError):  # One that draws figures may end at any time.
                found[process.pid] = read(process.pid)
        return found

    def _peak(self) -> float:
        return sum(self._of_each(_peak_mebibytes).values())

    def since_start(self) -> Usage:
        """To be called before anything else is measured."""
        wall = time.perf_counter() - self._started
        return Usage(sum(self._of_each(_cpu_seconds).values()), wall, self._peak())

    def measure[T](self, calls: Callable[[], T]) -> tuple[Usage, T]:
        # The server closes a connection that has sat idle, as during a peer's run.
        self._connection.close()
        self._connection.connect()
        self._peak()
        before, start = self._of_each(_cpu_seconds), time.perf_counter()
        answer = calls()
        wall = time.perf_counter() - start
        # What the server does after answering, such as checkpointing, is part of the cost.
        time.sleep(0.03)
        cpu = sum(now - before.get(pid, 0) for pid, now in self._of_each(_cpu_seconds).items())
        return Usage(cpu, wall, self._peak()), answer

    def time(self, spec: dict[str, Any]) -> Timing:
        """Raises if the job fails, or if it or one of its sources reused a result."""
        body = json.dumps(spec).encode()

        def post_and_wait() -> tuple[dict[str, Any], bytes]:
            job = json.loads(self.call("POST", "/v1/jobs", body))
            while job["status"] in ("queued", "running"):
                job = json.loads(self.call("GET", job["links"]["self"] + "?wait=60"))
            return job, self.call("GET", job["links"]["result"])

        usage, (job, content) = self.measure(post_and_wait)
        result = json.loads(content)
        sources = [self.call("GET", f"/v1/jobs/{each}/result") for each in job["needs"].values()]
        if any(each["provenance"]["cached"] for each in (result, *map(json.loads, sources))):
            raise RuntimeError("A result was reused. Change the seed, in nested sources too.")
        return Timing(**vars(usage), job_id=job["id"], result=result)


@contextmanager
def new_server(*options: str, **variables: str) -> Iterator[Server]:
    """On an empty SQLite store, once its one worker is ready."""
    command = [HTAFIT, "serve", "--port", "0", "--workers", "1", *options]
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=environment(folder, **variables), stderr=log)

        def pause() -> None:
            time.sleep(0.1)
            said = Path(log.name).read_text()
            if process.poll() is not None or '"level":"error"' in said or "Traceback" in said:
                raise RuntimeError(f"The server did not start:\n{said}")

        try:
            while not (address := re.search(r"on http://(\S+)\n", Path(log.name).read_text())):
                pause()
            with closing(http.client.HTTPConnection(address[1])) as connection:
                server = Server(process.pid, connection, start)
                while not json.loads(server.call("GET", "/health/workers"))["workers"]:
                    pause()
                yield server
        finally:
            process.terminate()
            process.wait()


def warm_server(*kinds: str) -> AbstractContextManager[Server]:
    """Its worker has loaded the models of these kinds or, with none named, of all."""
    return new_server("--warm", HTAFIT_WARM_KINDS=",".join(kinds))
