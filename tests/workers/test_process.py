import subprocess
import sys

from tests.daemons import PATIENCE
from tests.support import ROOT

PARENT = """
import multiprocessing, os, time
from workers.process import following_parent

class SlowToLoad:
    def __reduce__(self):
        return time.sleep, (600,)

multiprocessing.get_context("spawn").Process(target=following_parent(print, SlowToLoad())).start()
os._exit(0)
"""


def test_a_worker_that_is_still_loading_dies_with_its_parent():
    # The output ends only when the worker, which shares it, has ended too.
    ran = subprocess.run(
        [sys.executable, "-c", PARENT], cwd=ROOT, capture_output=True, timeout=PATIENCE
    )
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b"")
