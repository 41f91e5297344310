"""An id, a line in the log and a count in the metrics for every request."""

import logging
import re
import secrets
import time
from http import HTTPMethod

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jobs.logs import logging_as
from service.metrics import Metrics
from service.problems import internal_error
from store.jobs import is_id

_USABLE_ID = re.compile(rb"[A-Za-z0-9.-]{1,64}")

log = logging.getLogger(__name__)


class Observed:
    """Only the route's pattern is recorded, as a path or a query may hold users' text."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = next((value for name, value in scope["headers"] if name == b"x-request-id"), b"")
        request_id = given.decode() if _USABLE_ID.fullmatch(given) else secrets.token_hex(8)
        status, start = 0, time.perf_counter()
        scope.setdefault("state", {})

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        with logging_as(request_id=request_id):
            try:
                await self._app(scope, receive, send_with_id)
            except Exception:
                log.exception("A fault in htafit stopped the request")
                if status:  # Only a broken connection can now tell the caller.
                    raise
                await internal_error(request_id)(scope, receive, send_with_id)
            finally:
                self._record(scope, status, time.perf_counter() - start)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._metrics.note_request(method, route, status, seconds)
        if status == 200 and route.startswith(("/health", "/metrics")):
            return
        fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
        job_id = scope["state"].get("job_id") or scope.get("path_params", {}).get("job_id", "")
        if is_id(job_id):
            fields["job_id"] = job_id
        if access := scope["state"].get("access"):
            fields |= {"workspace": access.workspace, "key_id": access.key_id}
        log.info("Answered", extra=fields)
