"""Running htafit's commands as a user would, and calling the servers that they start."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from tests.daemons import PATIENCE, until

HTAFIT = Path(sys.executable).with_name("htafit")


def environment(**settings):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("HTAFIT_")}
    return inherited | {f"HTAFIT_{key.upper()}": str(value) for key, value in settings.items()}


def htafit(*arguments, **settings):
    return subprocess.run(
        [HTAFIT, *map(str, arguments)],
        env=environment(**settings),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


@dataclass
class Role:
    process: subprocess.Popen
    log: Path

    def says(self, pattern):
        def found():
            running = self.process.poll() is None
            match = re.search(pattern, self.log.read_text())
            assert match or running, self.log.read_text()
            return match

        return until(found)

    def records(self):
        lines = self.log.read_text().splitlines()
        return [json.loads(line) for line in lines if line.startswith("{")]

    def family(self):
        head = psutil.Process(self.process.pid)
        return [head, *head.children(recursive=True)]

    def workers(self):
        return self._children("--multiprocessing-fork")

    def renderers(self):
        return self._children("anyio.to_process")

    def _children(self, argument):
        children = psutil.Process(self.process.pid).children()
        return [each for each in children if alive(each) and argument in each.cmdline()]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _unusual(log):
    return "".join(line for line in log.splitlines(True) if '"level":"info"' not in line)


@contextmanager
def role(*arguments, **settings):
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            [HTAFIT, *map(str, arguments)],
            env=environment(**settings),
            stdout=log,
            stderr=log,
            start_new_session=True,
            # A shell ignores SIGINT in what it runs in the background, and children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        try:
            yield Role(process, Path(log.name))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            print(_unusual(Path(log.name).read_text()), end="")


class Api(httpx.Client):
    role: Role

    def submit(self, spec, **options):
        response = self.post("/v1/jobs", json=spec, **options)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def job(self, job_id, wait=0):
        return self.get(f"/v1/jobs/{job_id}", params={"wait": wait}).raise_for_status().json()

    def result(self, job_id):
        job = self.job(job_id, PATIENCE)
        assert job["status"] == "succeeded", job
        return self.get(job["links"]["result"]).raise_for_status().json()

    def run(self, spec):
        return self.result(self.submit(spec))

    def until_sampling(self, job_id):
        def sampling():
            job = self.job(job_id)
            assert job["status"] in ("queued", "running"), job
            return job["status"] == "running" and job["progress"]["done"] > 0

        until(sampling)


@contextmanager
def server(*arguments, **settings):
    with role("serve", "--port", 0, *arguments, **settings) as serving:
        url = serving.says(r"serving on (\S+)\n")[1]
        with Api(base_url=url, timeout=PATIENCE + 10, trust_env=False) as api:
            api.role = serving
            yield api
