"""API keys. Only their hashes are kept; a key is 256 random bits, so a fast hash is enough."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, insert, select, update

from store.database import Now
from store.tables import api_keys

DEFAULT_WORKSPACE = "default"

_ANY = select(api_keys.c.id).limit(1)
_ACCESS = select(api_keys.c.workspace, api_keys.c.read_only, api_keys.c.id).where(
    api_keys.c.digest == bindparam("digest"), api_keys.c.revoked_at.is_(None)
)


@dataclass(frozen=True)
class Access:
    workspace: str
    read_only: bool = False
    key_id: str | None = None


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def create(
    connection: Connection, *, workspace: str, name: str, read_only: bool = False
) -> tuple[str, str]:
    """The new key's id, and the key."""
    key_id = secrets.token_hex(6)
    key = f"hta_{key_id}_{secrets.token_urlsafe(32)}"
    row = {"id": key_id, "workspace": workspace, "name": name, "read_only": read_only}
    connection.execute(insert(api_keys).values(**row, digest=_digest(key), created_at=Now()))
    return key_id, key


def revoke(connection: Connection, *, key_id: str) -> bool:
    """False if there is no such key."""
    revoked_at = func.coalesce(api_keys.c.revoked_at, Now())
    revoking = update(api_keys).where(api_keys.c.id == key_id).values(revoked_at=revoked_at)
    return connection.execute(revoking).rowcount == 1


def list_all(connection: Connection) -> Sequence[Row[*tuple[Any, ...]]]:
    return connection.execute(select(api_keys).order_by(api_keys.c.created_at)).all()


def ever_created(connection: Connection) -> bool:
    return connection.scalar(_ANY) is not None


def access_of(connection: Connection, *, key: str) -> Access | None:
    """None for a key that is unknown or revoked."""
    row = connection.execute(_ACCESS, {"digest": _digest(key)}).first()
    return None if row is None else Access(*row)
