"""Probes and metrics. They need no key, and say nothing of any job."""

from contextlib import suppress

from anyio import to_thread
from fastapi import APIRouter, Depends, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import SQLAlchemyError

from jobs.broker import BrokerStatus
from service.access import require_local_if_keyless
from service.context import gateway_of
from store.revision import require_current

router = APIRouter(tags=["health"])


def _not_foreign(request: Request) -> None:
    with suppress(SQLAlchemyError):  # These must answer while the database is away.
        require_local_if_keyless(request, gateway_of(request).database)


@router.get("/health/live")
async def live() -> dict[str, str]:
    return {"status": "live"}


@router.get("/health/ready")
def ready(request: Request) -> dict[str, str]:
    """Jobs are accepted: the database is reachable and migrated. Otherwise 503."""
    require_current(gateway_of(request).database)
    return {"status": "ready"}


@router.get("/health/workers", dependencies=[Depends(_not_foreign)])
async def workers(request: Request) -> BrokerStatus:
    """The broker, the workers and what they have compiled."""
    gateway = gateway_of(request)
    return await to_thread.run_sync(gateway.broker.status, limiter=gateway.probers)


@router.get(
    "/metrics",
    dependencies=[Depends(_not_foreign)],
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
)
def metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    registry = gateway_of(request).metrics.registry
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
