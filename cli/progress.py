"""Progress on stderr: one line that is rewritten on a terminal, else a line for each stage."""

import shutil
import sys
import time

from cli.common import printable, say

NOTES = {"compiling": "loading the model (the first time, compiling it takes up to a minute)"}


class ProgressLine:
    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._shown: set[tuple[str, str]] = set()
        self._shown_at = 0.0
        self._width = 0

    def __call__(self, job: str, stage: str, done: float) -> None:
        now = time.monotonic()
        pause = 0.1 if self._on_terminal else 10
        key = ("" if stage in NOTES else job, stage)  # A note is not repeated for every child job.
        if key in self._shown and now - self._shown_at < pause:
            return
        self._shown.add(key)
        self._shown_at = now
        line = f"{job}: {NOTES.get(stage, stage)}" + (f" {done:.0%}" if done else "")
        if self._on_terminal:
            self._rewrite(printable(line)[: shutil.get_terminal_size().columns - 1])
        else:
            say(line)

    def clear(self) -> None:
        if self._width:
            self._rewrite("")

    def _rewrite(self, line: str) -> None:
        print(f"\r{line:{max(self._width, 1)}}\r", end="", file=sys.stderr, flush=True)
        self._width = len(line)
