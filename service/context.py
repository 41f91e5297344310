"""What routes are handed: the server's parts, and whose request it is."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

from anyio import CapacityLimiter
from fastapi import Depends, HTTPException, Request

from jobs.broker import Broker
from jobs.settings import Settings
from jobs.submit import Idempotency, submit
from service.access import access_of
from service.drawing import Drawer
from service.lookups import look_up
from service.metrics import Metrics
from service.rate import RateLimit
from service.watcher import Watcher
from store import jobs
from store.database import Database
from store.jobs import Job
from store.keys import Access


@dataclass(frozen=True)
class Gateway:
    settings: Settings
    database: Database
    broker: Broker
    watcher: Watcher
    # Threads of their own, so that slow checks and probes never use up those that answer polls.
    checkers: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(8))
    probers: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(1))

    @cached_property
    def rate(self) -> RateLimit:
        return RateLimit(self.settings.max_requests_per_minute)

    @cached_property
    def drawer(self) -> Drawer:
        return Drawer(self.database)

    @cached_property
    def metrics(self) -> Metrics:
        return Metrics(self.database, self.watcher)


@dataclass(frozen=True)
class Caller:
    gateway: Gateway
    workspace: str
    read_only: bool = False

    def submit(self, document: Any, idempotency: Idempotency | None = None) -> Job:
        """Check a spec, queue it and wake the workers. It is slow, so call it in a thread."""
        gateway = self.gateway
        limit = gateway.settings.max_queued_jobs
        submitted = submit(
            gateway.database, self.workspace, document, idempotency, max_queued=limit
        )
        gateway.broker.publish(submitted.ready)
        return submitted.job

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


def admit(request: Request, access: Access, *, writing: bool) -> Caller:
    """Every request that reaches a workspace passes through here."""
    request.state.access = access
    gateway_of(request).rate.spend(access.workspace)
    if writing and access.read_only:
        raise HTTPException(403, "The key is read-only, and this call needs a read-write key.")
    return Caller(gateway_of(request), access.workspace, access.read_only)


async def _access(request: Request) -> Access:
    database = gateway_of(request).database
    return await look_up(database, lambda: access_of(request, database))


async def _caller(request: Request) -> Caller:
    return admit(request, await _access(request), writing=request.method not in ("GET", "HEAD"))


async def _reader(request: Request) -> Caller:
    return admit(request, await _access(request), writing=False)


Authorised = Annotated[Caller, Depends(_caller)]
"""Any method but GET needs a read-write key."""
Reader = Annotated[Caller, Depends(_reader)]
"""For a POST that stores nothing."""
