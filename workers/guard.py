"""The limits that a model cannot be left to keep itself: its memory, and its time if it hangs."""

import math
import os
import time
from functools import cache

import psutil

from models.control import ModelFailure, OutOfTime

# A sound model reports several times a second, and stops there if it is out of time or cancelled.
SILENCE_SECONDS = 30.0

_process = cache(psutil.Process)


class Guard:
    """Watches one job. Memory counts from its start, so no job pays for what another left."""

    def __init__(self, max_memory_bytes: int) -> None:
        self._process = _process(os.getpid())
        self._max_memory_bytes = max_memory_bytes
        self._memory_before = self._process.memory_info().rss
        self._seconds = self._deadline = math.inf

    def limit_time(self, seconds: float) -> None:
        self._seconds, self._deadline = seconds, time.monotonic() + seconds

    def overrun(self, silent_for: float, *, unwanted: bool) -> ModelFailure | None:
        if self._process.memory_info().rss - self._memory_before > self._max_memory_bytes:
            return ModelFailure(
                "out_of_memory",
                f"The job took more than its {self._max_memory_bytes >> 20:,} MiB of memory. Ask "
                "for fewer draws, or have the operator raise HTAFIT_MAX_JOB_MEMORY_BYTES.",
            )
        if silent_for > SILENCE_SECONDS and (unwanted or time.monotonic() > self._deadline):
            return OutOfTime(self._seconds)
        return None
