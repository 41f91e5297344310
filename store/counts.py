"""How many jobs there are, for the queue's limit and for metrics."""

from sqlalchemy import Connection, bindparam, func, select

from store.database import Now
from store.tables import jobs

_QUEUED = jobs.c.status == "queued"
_QUEUED_IN = select(func.count()).where(_QUEUED, jobs.c.workspace == bindparam("workspace"))


class QueueFull(Exception):
    def __init__(self, limit: int) -> None:
        super().__init__(
            f"The workspace may have {limit:,} jobs queued, child jobs included, and this would "
            "be more. Wait for some to run, or cancel some."
        )


def require_room(connection: Connection, *, workspace: str, more: int, limit: int) -> None:
    if connection.execute(_QUEUED_IN, {"workspace": workspace}).scalar_one() + more > limit:
        raise QueueFull(limit)


def by_status(connection: Connection) -> dict[str, int]:
    counting = select(jobs.c.status, func.count()).group_by(jobs.c.status)
    return {row[0]: row[1] for row in connection.execute(counting)}


def longest_wait(connection: Connection) -> float:
    """Seconds since the oldest queued job was accepted."""
    return connection.scalar(select(Now() - func.min(jobs.c.created_at)).where(_QUEUED)) or 0.0
