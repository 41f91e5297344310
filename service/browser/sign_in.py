"""Trading a key for a session. The key itself is never put in a cookie."""

import re
from typing import Annotated

from fastapi import Depends, Request, Response

from service.access import SESSION_COOKIE, require_local_if_keyless
from service.browser.forms import require_own_page, short_form
from service.browser.pages import page, page_router, see
from service.context import gateway_of
from store import keys, sessions

_OWN_PATH = re.compile(r"(/[A-Za-z0-9]+)+")

router = page_router()


async def _sign_in_form(request: Request) -> dict[str, str]:
    require_own_page(request)
    return await short_form(request, signed=False)


async def _signed_form(request: Request) -> dict[str, str]:
    require_own_page(request)
    return await short_form(request)


@router.get("/sign-in")
def sign_in_page(request: Request, next: str = "/") -> Response:
    require_local_if_keyless(request, gateway_of(request).database)
    return page(request, "sign_in.html", next=next, refused=False)


@router.post("/sign-in")
def sign_in(request: Request, form: Annotated[dict[str, str], Depends(_sign_in_form)]) -> Response:
    gateway, back = gateway_of(request), form.get("next", "/")
    require_local_if_keyless(request, gateway.database)
    with gateway.database.read() as connection:
        access = keys.access_of(connection, key=form.get("key", "").strip())
    if access is None:
        return page(request, "sign_in.html", 403, next=back, refused=True)
    gateway.rate.spend(access.workspace)
    with gateway.database.write() as connection:
        sessions.end(connection, token=request.cookies.get(SESSION_COOKIE, ""))
        token = sessions.start(connection, access)
    response = see(back if _OWN_PATH.fullmatch(back) else "/")
    # Behind a proxy that ends TLS, only the browser's Origin shows the scheme.
    secure = request.headers.get("origin", str(request.url)).startswith("https:")
    response.set_cookie(SESSION_COOKIE, token, secure=secure, httponly=True, samesite="lax")
    return response


@router.post("/sign-out", dependencies=[Depends(_signed_form)])
def sign_out(request: Request) -> Response:
    if token := request.cookies.get(SESSION_COOKIE):
        with gateway_of(request).database.write() as connection:
            sessions.end(connection, token=token)
    response = see("/sign-in")
    response.delete_cookie(SESSION_COOKIE)
    return response
