"""Who may call: the holder of a key or, until a first key is made, programs on this machine."""

import re
from ipaddress import ip_address

from fastapi import HTTPException, Request

from store import keys, sessions
from store.database import Database
from store.keys import Access

SESSION_COOKIE = "htafit_session"
_HOST = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:]+))(?::\d+)?")


def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def from_own_page(request: Request) -> bool:
    """False if a browser says that a page of another origin made the request."""
    if site := request.headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is None or origin.partition("://")[2] == request.headers.get("host")


def _session_counts(request: Request, form: bool) -> bool:
    """A session's cookie reads, and sends the job browser's own forms. It does nothing else."""
    if request.method not in ("GET", "HEAD"):
        return form and from_own_page(request)
    return from_own_page(request) or request.headers.get("sec-fetch-dest") == "document"


def access_of(request: Request, database: Database, *, form: bool = False) -> Access:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    with database.read() as connection:
        if scheme.lower() == "bearer":
            if access := keys.access_of(connection, key=key.strip()):
                return access
            raise _unauthorised("The key is unknown or revoked.")
        token = request.cookies.get(SESSION_COOKIE)
        if (
            token
            and _session_counts(request, form)
            and (access := sessions.access_of(connection, token=token))
        ):
            return access
        if keys.ever_created(connection):
            raise _unauthorised("Send an API key, as `Authorization: Bearer KEY`.")
    _require_local(request)
    return Access(keys.DEFAULT_WORKSPACE)


def require_local_if_keyless(request: Request, database: Database) -> None:
    """For routes that need no key."""
    with database.read() as connection:
        if not keys.ever_created(connection):
            _require_local(request)


def _unauthorised(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def _require_local(request: Request) -> None:
    """A web page can reach loopback too, but only under its own Host or Origin."""
    host = request.headers.get("host", "")
    named = _HOST.fullmatch(host)
    trusted = request.app.state.gateway.settings.cors_origins
    if not (
        request.client is not None
        and is_loopback(request.client.host)
        and named is not None
        and is_loopback(named["v6"] or named["name"])
        and request.headers.get("origin") in (None, f"http://{host}", *trusted)
    ):
        raise HTTPException(
            403,
            "A server without keys answers only this machine, under a loopback Host and no other "
            "Origin. Make a key with `htafit keys create`.",
        )
