"""Every error, as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from sqlalchemy import exc
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from jobs.documents import MalformedJson
from jobs.submit import KeyReused
from schemas.faults import Fault, InvalidSpec
from store.counts import QueueFull
from store.jobs import JobInUse
from store.results import ResultGone
from store.revision import WrongRevision

MEDIA_TYPE = "application/problem+json"

log = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[Fault] = []
    jobs: list[str] = []
    """When a job cannot be deleted: the jobs that use it."""


def _respond(
    status: int, detail: str, headers: Mapping[str, str] | None = None, **members: Any
) -> Response:
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, **members)
    body = problem.model_dump_json(exclude={"errors", "jobs"} - members.keys())
    return Response(body, status, headers, MEDIA_TYPE)


def _faults(status: int, faults: list[Fault]) -> Response:
    others = f" And {len(faults) - 1} more: see errors." if len(faults) > 1 else ""
    return _respond(status, faults[0].message + others, errors=faults)


_AWAY = (
    exc.OperationalError,
    exc.InterfaceError,
    exc.InternalError,
    exc.ProgrammingError,
    exc.TimeoutError,
)
_EXPECTED = (
    *(HTTPException, InvalidSpec, RequestValidationError, KeyReused, JobInUse, ResultGone),
    *(QueueFull, WrongRevision, ClientDisconnect, *_AWAY),
)


async def _handle(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return _respond(error.status_code, error.detail, error.headers)
        case InvalidSpec():
            return _faults(400 if isinstance(error, MalformedJson) else 422, error.faults)
        case RequestValidationError():
            faults = [Fault(loc=each["loc"], message=each["msg"]) for each in error.errors()]
            return _faults(422, faults)
        case KeyReused():
            return _faults(422, [Fault(loc=("header", "Idempotency-Key"), message=str(error))])
        case JobInUse():
            return _respond(409, str(error), jobs=error.users)
        case QueueFull():
            return _respond(429, str(error), {"Retry-After": "10"})
        case ResultGone():
            return _respond(404, "The job has been deleted.")
        case WrongRevision():
            return _respond(503, str(error))
        case ClientDisconnect():
            return _respond(400, "The body was cut short.")
    log.warning("The database is unavailable: %s", error)
    return _respond(503, "The database is unreachable or not migrated.", {"Retry-After": "5"})


def internal_error(request_id: str) -> Response:
    return _respond(500, f"A fault in htafit stopped the request. The log has it as {request_id}.")


def answer_with_problems(app: FastAPI) -> None:
    for kind in _EXPECTED:
        app.add_exception_handler(kind, _handle)
