"""The local pool: a broker and its workers in one, with no server to install."""

import logging
import multiprocessing
import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Self

from sqlalchemy.exc import SQLAlchemyError

from jobs.broker import BrokerStatus, WorkerStatus
from jobs.settings import Settings
from jobs.sweeper import take_back
from store import lifecycle
from store.database import Database
from workers.local import Idle, work

RESPAWN_SECONDS = 0.5

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Worker:
    name: str
    process: BaseProcess
    pipe: Connection
    started: bool = False
    job_id: str | None = None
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
        self._queue: OrderedDict[str, None] = OrderedDict()
        self._workers: list[_Worker] = []
        # A stack: the worker that ran last is the likeliest to have its models loaded.
        self._idle: list[_Worker] = []
        self._stopping = threading.Event()
        self._tenders = [threading.Thread(target=self._tend, daemon=True) for _ in range(size)]

    def __enter__(self) -> Self:
        for tender in self._tenders:
            tender.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Jobs in hand go back to the queue, for the next start."""
        with self._lock:
            self._stopping.set()
            for worker in self._workers:
                worker.process.kill()
        for tender in self._tenders:
            tender.join()

    def publish(self, job_ids: Sequence[str]) -> bool:
        with self._lock:
            self._queue.update(dict.fromkeys(job_ids))
            self._dispatch()
        return True

    def status(self) -> BrokerStatus:
        with self._lock:
            workers = [
                WorkerStatus(
                    name=each.name,
                    processes=1,
                    busy=int(each.job_id is not None),
                    compiled=each.compiled,
                )
                for each in self._workers
                if each.started
            ]
        return BrokerStatus(broker="local", reachable=True, workers=workers)

    def _dispatch(self) -> None:
        while self._queue and self._idle:
            worker = self._idle.pop()
            worker.job_id, _ = self._queue.popitem(last=False)
            with suppress(OSError):  # It has just died, and its tender will see to the job.
                worker.pipe.send(worker.job_id)

    def _put_first(self, job_ids: Sequence[str]) -> None:
        for job_id in reversed(job_ids):
            self._queue[job_id] = None
            self._queue.move_to_end(job_id, last=False)
        self._dispatch()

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
            arguments = (theirs, self._settings, name, self._warm)
            process = context.Process(target=work, args=arguments, name=name, daemon=True)
            process.start()
            theirs.close()
            self._workers.append(_Worker(name, process, ours))
            return self._workers[-1]

    def _note_idle(self, worker: _Worker, idle: Idle) -> None:
        with self._lock:
            self._idle.insert(len(self._idle) if worker.started else 0, worker)
            worker.started, worker.job_id, worker.compiled = True, None, idle.compiled
            self._put_first(idle.ready)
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
        if worker.job_id is None:
            return
        # It is known to be dead, so there is no need to wait for its lease to run out.
        try:
            with self._database.read() as connection:
                held = lifecycle.held_by(connection, worker=worker.name)
            take_back(self._database, held, lost=lost)
        except SQLAlchemyError as error:
            log.warning("Job %s is left to the sweeper: %s", worker.job_id, error)
        if lost:
            with self._lock:
                self._put_first([worker.job_id])
            self._on_ended()
