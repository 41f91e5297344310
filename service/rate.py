"""How many requests a workspace may make of one gateway."""

import math
import threading
import time

from fastapi import HTTPException


class RateLimit:
    """A bucket for each workspace, which holds a minute's requests and refills evenly."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._buckets: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def spend(self, workspace: str) -> None:
        per_second = self._per_minute / 60
        with self._lock:
            now = time.monotonic()
            left, then = self._buckets.get(workspace, (self._per_minute, now))
            left = min(self._per_minute, left + (now - then) * per_second)
            if left >= 1:
                self._buckets[workspace] = (left - 1, now)
                return
        raise HTTPException(
            429,
            f"The workspace is over its limit of {self._per_minute:,} requests a minute. To follow "
            "a job, one request with `?wait=60` is enough.",
            {"Retry-After": str(math.ceil((1 - left) / per_second))},
        )
