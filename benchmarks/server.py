"""Timing jobs on a warm `htafit serve`, from POST to result. Linux only.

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
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

_libc = ctypes.CDLL(None)


def cpu_seconds(pid: int) -> float:
    """User and system time, to the nanosecond, of all a process's threads, even ended ones."""
    clock = ctypes.c_int()
    if error := _libc.clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(error, os.strerror(error))
    return time.clock_gettime(clock.value)


@dataclass(frozen=True)
class Timing:
    wall: float
    gateway_cpu: float
    worker_cpu: float
    job_id: str
    result: dict[str, Any]

    @property
    def cpu(self) -> float:
        return self.gateway_cpu + self.worker_cpu


class Server:
    def __init__(self, pid: int, connection: http.client.HTTPConnection) -> None:
        self._process = psutil.Process(pid)
        self._connection = connection

    def call(self, method: str, path: str, body: bytes | None = None) -> bytes:
        self._connection.request(method, path, body, {"Content-Type": "application/json"})
        response = self._connection.getresponse()
        content = response.read()
        if response.status >= 400:
            raise RuntimeError(f"{method} {path}: {response.status} {content[:2000]!r}")
        return content

    def cpu(self) -> tuple[float, float]:
        """Of the gateway, and of its workers together, so far."""
        workers = sum(cpu_seconds(child.pid) for child in self._process.children(recursive=True))
        return cpu_seconds(self._process.pid), workers

    def time(self, spec: dict[str, Any]) -> Timing:
        """Raises if the job fails, or if it or one of its sources reused a result."""
        body = json.dumps(spec).encode()
        # The server closes a connection that has sat idle, as during a peer's run.
        self._connection.close()
        self._connection.connect()
        gateway_before, workers_before = self.cpu()
        start = time.perf_counter()
        job = json.loads(self.call("POST", "/v1/jobs", body))
        while job["status"] in ("queued", "running"):
            job = json.loads(self.call("GET", job["links"]["self"] + "?wait=60"))
        content = self.call("GET", job["links"]["result"])
        wall = time.perf_counter() - start
        # What the server does after answering, such as checkpointing, is part of the cost.
        time.sleep(0.1)
        gateway, workers = self.cpu()
        result = json.loads(content)
        sources = [self.call("GET", f"/v1/jobs/{each}/result") for each in job["needs"].values()]
        if any(each["provenance"]["cached"] for each in (result, *map(json.loads, sources))):
            raise RuntimeError("A result was reused. Change the seed, in nested sources too.")
        return Timing(wall, gateway - gateway_before, workers - workers_before, job["id"], result)


@contextmanager
def warm_server(workers: int = 1) -> Iterator[Server]:
    """A server on an empty SQLite store, whose workers have loaded every model."""
    htafit = Path(sys.executable).with_name("htafit")
    command = [str(htafit), "serve", "--port", "0", "--workers", str(workers), "--warm"]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HTAFIT_")}
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as log:
        process = subprocess.Popen(
            command, env={**environment, "HTAFIT_DATA_DIR": folder}, stderr=log
        )

        def pause() -> None:
            time.sleep(0.1)
            said = Path(log.name).read_text()
            if process.poll() is not None or "Traceback" in said:
                raise RuntimeError(f"The server did not start:\n{said}")

        try:
            while not (address := re.search(r"on http://(\S+)\n", Path(log.name).read_text())):
                pause()
            with closing(http.client.HTTPConnection(address[1])) as connection:
                server = Server(process.pid, connection)
                while len(json.loads(server.call("GET", "/health/workers"))["workers"]) < workers:
                    pause()
                yield server
        finally:
            process.terminate()
            process.wait()
