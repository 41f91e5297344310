"""The job browser's sign-ins. A session stands for a key, and only its token's hash is kept."""

import hashlib
import secrets

from sqlalchemy import Connection, delete, insert, select

from store.database import Now
from store.keys import Access
from store.tables import api_keys, sessions

SECONDS = 12 * 3600
MAX_PER_KEY = 100


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def start(connection: Connection, access: Access) -> str:
    """The new session's token. The key's oldest sessions make way for it."""
    own = sessions.c.key_id == access.key_id
    surplus = select(sessions.c.digest).where(own).order_by(sessions.c.expires_at.desc())
    stale = (sessions.c.expires_at < Now()) | sessions.c.digest.in_(surplus.offset(MAX_PER_KEY - 1))
    connection.execute(delete(sessions).where(stale))
    token = secrets.token_urlsafe(32)
    row = {"digest": _digest(token), "workspace": access.workspace, "key_id": access.key_id}
    connection.execute(insert(sessions).values(**row, expires_at=Now() + SECONDS))
    return token


def end(connection: Connection, *, token: str) -> None:
    connection.execute(delete(sessions).where(sessions.c.digest == _digest(token)))


def access_of(connection: Connection, *, token: str) -> Access | None:
    """None once the session has ended or expired, or its key is revoked."""
    found = (
        select(api_keys.c.workspace, api_keys.c.read_only, api_keys.c.id)
        .join_from(sessions, api_keys)
        .where(sessions.c.digest == _digest(token), sessions.c.expires_at > Now())
        .where(api_keys.c.revoked_at.is_(None))
    )
    row = connection.execute(found).first()
    return None if row is None else Access(*row)
