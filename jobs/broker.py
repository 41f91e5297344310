"""What wakes workers: one message for each ready job, on which a worker runs the next in turn.

Messages may be lost or repeated, as the database is the only truth.
"""

from collections.abc import Sequence
from typing import Literal, Protocol

from pydantic import BaseModel


class WorkerStatus(BaseModel):
    name: str
    processes: int
    busy: int
    compiled: list[str]
    """The job kinds that this worker has warmed or run."""


class BrokerStatus(BaseModel):
    broker: Literal["local", "redis"]
    reachable: bool
    workers: list[WorkerStatus]


class Broker(Protocol):
    def publish(self, job_ids: Sequence[str]) -> bool:
        """False if it failed; the sweeper will then try again. Never raises, nor blocks long."""

    def backlog(self) -> int | None:
        """How many messages wait for a worker; None if that cannot be found out."""

    def status(self) -> BrokerStatus: ...
