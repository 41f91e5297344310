"""What a piece of work used, and measuring that for a command. Linux only."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HTAFIT = Path(sys.executable).with_name("htafit")

# A child's peak memory starts from its parent's, so a small process has to start the command.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss / 1024)
sys.exit(code)
"""


@dataclass(frozen=True)
class Usage:
    cpu: float
    wall: float
    mebibytes: float

    def cells(self, label: str = "") -> dict[str, str]:
        return {
            f"{label} CPU s".strip(): rounded(self.cpu),
            f"{label} wall s".strip(): rounded(self.wall),
            f"{label} MiB".strip(): f"{self.mebibytes:,.0f}",
        }


def rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def environment(data_dir: str, **variables: str) -> dict[str, str]:
    """As a user has it: with default settings, and with Python keeping its bytecode."""
    unwanted = ("HTAFIT_", "NUMBA_CACHE_DIR", "PYTHONDONTWRITEBYTECODE")
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(unwanted)}
    return {**inherited, "HTAFIT_DATA_DIR": data_dir, **variables}


def command_usage(*command: str | Path, data_dir: str, **variables: str) -> Usage:
    ran = subprocess.run(
        [sys.executable, "-S", "-c", _MEASURE, *command],
        env=environment(data_dir, **variables),
        capture_output=True,
        text=True,
    )
    if ran.returncode:
        raise RuntimeError(f"{command} failed:\n{ran.stderr[-2000:]}")
    return Usage(*map(float, ran.stdout.split()))
