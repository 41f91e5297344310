"""How a running model reports progress, is stopped, and fails."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from schemas.base import Checked

type OnProgress = Callable[[str, float], None]
"""Takes a stage and the share of it that is done. It stops the model by raising."""


class ModelFailure(Exception):
    """A failure that the user can act on; `code` and the message reach the job's `error`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class OutOfTime(ModelFailure):
    def __init__(self, seconds: float) -> None:
        super().__init__(
            "time_limit", f"The job ran past its {seconds:g} s. Raise sampling.max_seconds."
        )


class NeedsJobs(Exception):
    """Asks for these as child jobs. The model is then run afresh, with their outcomes too."""

    def __init__(self, needs: Mapping[str, Checked[Any, Any]]) -> None:
        super().__init__(f"The job needs {list(needs)}.")
        self.needs = needs


class Control:
    """Long computations call `report` several times a second."""

    def __init__(self, max_seconds: float, on_progress: OnProgress = lambda *_: None) -> None:
        self._max_seconds = max_seconds
        self._on_progress = on_progress
        self._deadline = time.monotonic() + max_seconds
        self.seconds: dict[str, float] = {}

    def report(self, stage: str, done: float) -> None:
        self._on_progress(stage, done)
        if time.monotonic() > self._deadline:
            raise OutOfTime(self._max_seconds)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        """Add the block's time to `seconds`, which ends up in the result's provenance."""
        start = time.monotonic()
        try:
            yield
        finally:
            self.seconds[stage] = self.seconds.get(stage, 0.0) + time.monotonic() - start

    @contextmanager
    def compiling(self) -> Iterator[None]:
        """Compiling is the installation's cost, so it does not count against the job's limit."""
        self._on_progress("compiling", 0.0)
        start = time.monotonic()
        with self.timing("compiling"):
            yield
        self._deadline += time.monotonic() - start
