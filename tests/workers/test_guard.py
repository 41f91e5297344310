import subprocess
import sys

import pytest

from tests.daemons import PATIENCE
from tests.support import ROOT
from tests.toy import fresh, queue

WORKER = """
import sys
from schemas.kinds import KINDS
from store.database import Database
from tests import toy
from workers import guard, run

KINDS["toy"], sys.modules["models.toy.job"], guard.SILENCE_SECONDS = toy.ToySpec, toy, 0.5
run.Runner(Database(sys.argv[1]), 30, max_memory_bytes=200 << 20).run_job()
"""


@pytest.mark.parametrize(
    ("trouble", "seconds", "code"), [("hung", 0.5, "time_limit"), ("greedy", 600, "out_of_memory")]
)
def test_a_job_that_cannot_be_stopped_fails_and_ends_its_process(database, trouble, seconds, code):
    job, other = (
        queue(database, trouble=trouble, sampling={"max_seconds": seconds}),
        queue(database),
    )
    command = [sys.executable, "-c", WORKER, database.url.render_as_string()]
    assert subprocess.run(command, cwd=ROOT, timeout=PATIENCE).returncode == 1
    assert (fresh(database, job).error["code"], fresh(database, other).status) == (code, "queued")
