"""The local pool: a broker and its workers in one, with no server to install."""

import logging
import multiprocessing
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Self

from jobs.broker import BrokerStatus, WorkerStatus
from jobs.settings import Settings
from jobs.sweeper import take_back_from
from store.database import Database
from workers.local import Idle, work
from workers.process import following_parent
from workers.spare import Spare

RESPAWN_SECONDS = 0.5

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Worker:
    name: str
    process: BaseProcess
    pipe: Connection
    started: bool = False
    busy: bool = False
    compiled: list[str] = field(default_factory=list)


class LocalPool:
    """Each worker is a spawned process, tended by a thread that sleeps on its pipe."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        size: int,
        on_ended: Callable[[], None],
        *,
        warm: bool = False,
    ) -> None:
        self._settings, self._database = settings, database
        self._on_ended, self._warm = on_ended, warm
        self._lock = threading.Lock()
        self._backlog = 0
        self._workers: list[_Worker] = []
        # A stack: the worker that ran last is the likeliest to have its models loaded.
        self._idle: list[_Worker] = []
        self._stopping = threading.Event()
        self._tenders = [threading.Thread(target=self._tend, daemon=True) for _ in range(size)]
        self._spare = Spare(settings, "spawn")
        if size:
            tending = threading.Thread(target=self._spare.tend, args=[self.backlog], daemon=True)
            self._tenders.append(tending)

    def __enter__(self) -> Self:
        for tender in self._tenders:
            tender.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Jobs in hand get a while to finish; the rest go back to the queue, for the next start."""
        deadline = time.monotonic() + self._settings.drain_seconds
        try:
            self._stop(at_once=False)
            for tender in self._tenders:
                tender.join(max(0, deadline - time.monotonic()))
        finally:
            self._stop(at_once=True)
            for tender in self._tenders:
                tender.join()

    def _stop(self, *, at_once: bool) -> None:
        self._spare.stop(at_once=at_once)
        with self._lock:
            self._stopping.set()
            for worker in self._workers:
                (worker.process.kill if at_once else worker.process.terminate)()

    def publish(self, job_ids: Sequence[str]) -> bool:
        self._wake(len(job_ids))
        return True

    def backlog(self) -> int:
        return self._backlog

    def status(self) -> BrokerStatus:
        with self._lock:
            workers = [
                WorkerStatus(
                    name=each.name,
                    processes=1,
                    busy=int(each.busy),
                    compiled=each.compiled,
                )
                for each in self._workers
                if each.started
            ]
        return BrokerStatus(broker="local", reachable=True, workers=workers)

    def _wake(self, messages: int) -> None:
        with self._lock:
            self._backlog += messages
            while self._backlog and self._idle and not self._stopping.is_set():
                self._backlog -= 1
                worker = self._idle.pop()
                worker.busy = True
                with suppress(OSError):  # It has just died, and its tender will see to it.
                    worker.pipe.send(None)

    def _tend(self) -> None:
        while worker := self._spawn():
            with suppress(EOFError, OSError):
                while True:
                    self._note_idle(worker, worker.pipe.recv())
            self._bury(worker)
            self._stopping.wait(RESPAWN_SECONDS)

    def _spawn(self) -> _Worker | None:
        context = multiprocessing.get_context("spawn")
        with self._lock:
            if self._stopping.is_set():
                return None
            ours, theirs = context.Pipe()
            name = f"local-{secrets.token_hex(6)}"
            target = following_parent(work, self._settings, name, self._warm)
            process = context.Process(target=target, args=[theirs], name=name, daemon=True)
            process.start()
            theirs.close()
            self._workers.append(_Worker(name, process, ours))
            return self._workers[-1]

    def _note_idle(self, worker: _Worker, idle: Idle) -> None:
        with self._lock:
            self._idle.insert(len(self._idle) if worker.started else 0, worker)
            worker.started, worker.busy, worker.compiled = True, False, idle.compiled
        self.publish(idle.ready)
        self._on_ended()

    def _bury(self, worker: _Worker) -> None:
        with self._lock:
            self._workers.remove(worker)
            if worker in self._idle:
                self._idle.remove(worker)
        worker.process.kill()
        worker.process.join()
        worker.pipe.close()
        lost = not self._stopping.is_set()
        if lost:
            log.warning("Worker %s died (exit code %s)", worker.name, worker.process.exitcode)
        if worker.busy:
            take_back_from(self._database, worker.name, lost=lost)
            self._wake(1)
            self._on_ended()
