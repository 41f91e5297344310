"""What routes are handed: the server's parts, and whose request it is."""

from dataclasses import dataclass, field
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, HTTPException, Request

from jobs.broker import Broker
from jobs.settings import Settings
from service.access import workspace_of
from service.lookups import look_up
from service.watcher import Watcher
from store import jobs
from store.database import Database
from store.jobs import Job


@dataclass(frozen=True)
class Gateway:
    settings: Settings
    database: Database
    broker: Broker
    watcher: Watcher
    # Threads of their own, so that slow checks and probes never use up those that answer polls.
    checkers: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(8))
    probers: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(1))


@dataclass(frozen=True)
class Caller:
    gateway: Gateway
    workspace: str

    def job(self, job_id: str) -> Job:
        with self.gateway.database.read() as connection:
            job = jobs.get(connection, workspace=self.workspace, job_id=job_id)
        if job is None:
            raise no_such_job()
        return job


def no_such_job() -> HTTPException:
    return HTTPException(404, "There is no such job.")


def gateway_of(request: Request) -> Gateway:
    return request.app.state.gateway


async def _caller(request: Request) -> Caller:
    gateway = gateway_of(request)
    database = gateway.database
    return Caller(gateway, await look_up(database, lambda: workspace_of(request, database)))


Authorised = Annotated[Caller, Depends(_caller)]
