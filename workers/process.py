"""How a worker process of htafit's own starts and ends."""

import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing import parent_process
from typing import Any


def following_parent(work: Callable[..., None], *arguments: Any) -> Callable[..., None]:
    """A new process's target, which follows the parent before it loads what `work` imports."""
    return partial(_follow_and_run, pickle.dumps(partial(work, *arguments)))


def _follow_and_run(pickled: bytes, *arguments: Any) -> None:
    _follow_parent()
    pickle.loads(pickled)(*arguments)


def _follow_parent() -> None:
    """Die with the parent, and leave Ctrl-C, which reaches the whole process group, to it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


@contextmanager
def draining() -> Iterator[None]:
    """Put off a SIGTERM until the block, a job, has ended."""
    received: list[int] = []
    before = signal.signal(signal.SIGTERM, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
        if received:
            signal.raise_signal(signal.SIGTERM)
