"""Probes. They need no key, and say nothing of any job."""

from anyio import to_thread
from fastapi import APIRouter, Request

from jobs.broker import BrokerStatus
from service.context import gateway_of
from store.revision import require_current

router = APIRouter(prefix="/health", tags=["health"])


@router.get("/live")
async def live() -> dict[str, str]:
    return {"status": "live"}


@router.get("/ready")
def ready(request: Request) -> dict[str, str]:
    """Jobs are accepted: the database is reachable and migrated. Otherwise 503."""
    require_current(gateway_of(request).database)
    return {"status": "ready"}


@router.get("/workers")
async def workers(request: Request) -> BrokerStatus:
    """The broker, the workers and what they have compiled."""
    gateway = gateway_of(request)
    return await to_thread.run_sync(gateway.broker.status, limiter=gateway.probers)
