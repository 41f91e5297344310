"""Taking a form only from a page of this server, and of this session."""

import secrets
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser

from service.access import access_of, from_own_page
from service.browser.pages import form_token
from service.context import Caller, admit, gateway_of
from service.job_routes import read_body
from service.lookups import look_up

_SHORT_FORM_BYTES = 4096
_MAX_FILES = 50


def require_own_page(request: Request) -> None:
    if not from_own_page(request):
        raise HTTPException(403, "This form was sent from another site.")


async def _writer(request: Request) -> Caller:
    require_own_page(request)
    database = gateway_of(request).database
    access = await look_up(database, lambda: access_of(request, database, form=True))
    return admit(request, access, writing=True)


Writer = Annotated[Caller, Depends(_writer)]
"""The route must go on to read its form with one of the functions below, which check its token."""


def _require_token(request: Request, given: object) -> None:
    if not secrets.compare_digest(str(given or "").encode(), form_token(request).encode()):
        raise HTTPException(
            403, "This form is out of date. Go back, reload the page and try again."
        )


async def short_form(request: Request, *, signed: bool = True) -> dict[str, str]:
    fields = dict(parse_qsl((await read_body(request, _SHORT_FORM_BYTES)).decode(errors="replace")))
    if signed:
        _require_token(request, fields.get("token"))
    return fields


@asynccontextmanager
async def form_with_files(request: Request) -> AsyncIterator[FormData]:
    limit = gateway_of(request).settings.max_body_bytes
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        raise HTTPException(415, "Send the form as multipart/form-data, or post JSON to /v1/jobs.")

    async def limited() -> AsyncGenerator[bytes]:
        size = 0
        async for part in request.stream():
            size += len(part)
            if max(size, int(request.headers.get("content-length", 0))) > limit:
                raise HTTPException(413, f"The form is over the limit of {limit:,} bytes.")
            yield part

    parser = MultiPartParser(
        request.headers, limited(), max_files=_MAX_FILES, max_fields=10, max_part_size=limit
    )
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, f"The form cannot be read: {error}") from None
    try:
        _require_token(request, form.get("token"))
        yield form
    finally:
        await form.close()
