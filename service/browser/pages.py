"""What all pages share: templates, headers, and errors as pages."""

import hashlib
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

import reports
from service.access import SESSION_COOKIE

if TYPE_CHECKING:
    from jinja2 import Environment

FOLDER = Path(__file__).parent
REPORT_TEMPLATES = Path(reports.__file__).with_name("templates")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _when(time: datetime | None) -> str:
    return "" if time is None else f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader([FOLDER / "templates", REPORT_TEMPLATES])
    found = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    found.filters["when"] = _when
    return found


def form_token(request: Request) -> str:
    """Only a page of this session can know it. Empty without a session."""
    session = request.cookies.get(SESSION_COOKIE)
    return hashlib.sha256(f"form {session}".encode()).hexdigest() if session else ""


def page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    shared = {"access": getattr(request.state, "access", None), "token": form_token(request)}
    return HTMLResponse(
        _templates().get_template(template).render(shared | values), status, _HEADERS
    )


def see(path: str) -> Response:
    return RedirectResponse(path, 303)


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def as_page(request: Request) -> Response:
            try:
                return await handle(request)
            except RequestValidationError as error:
                first = error.errors()[0]
                return page(
                    request, "error.html", 422, message=f"{first['loc'][-1]}: {first['msg']}"
                )
            except HTTPException as error:
                if error.status_code == 401:
                    back = request.url.path if request.method == "GET" else "/"
                    return see(f"/sign-in?{urlencode({'next': back})}")
                response = page(request, "error.html", error.status_code, message=error.detail)
                response.headers.update(error.headers or {})
                return response

        return as_page


def page_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute, include_in_schema=False)
