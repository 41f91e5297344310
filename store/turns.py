"""Whose turn it is. Ready jobs take turns by lane, so a batch holds up only its own like.

A lane is a workspace's jobs of one kind and about one size. A job's turn is one after the last in
its lane, or the present turn if the lane is empty: start-time fair queueing, with equal costs.
"""

from sqlalchemy import Connection, Double, bindparam, func, select

from store.database import Now
from store.tables import jobs

_LOOK_AHEAD = 200

_others = jobs.alias("others")
_QUEUED = _others.c.status == "queued"
_READY = (_QUEUED, _others.c.waiting == 0)
_IN_ORDER = (_others.c.turn, _others.c.number)

NEW_TURN = func.coalesce(
    select(func.max(_others.c.turn) + 1)
    .where(_QUEUED, _others.c.workspace == bindparam("own_workspace"))
    .where(_others.c.lane == bindparam("own_lane"))
    .scalar_subquery(),
    select(func.min(_others.c.turn)).where(*_READY).scalar_subquery(),
    0,
)
NEXT_NUMBER = (
    select(_others.c.number)
    .where(*_READY)
    .order_by(*_IN_ORDER)
    .limit(1)
    .with_for_update(skip_locked=True, key_share=True)
    .scalar_subquery()
)

_LONG_AGO = Now() - bindparam("seconds", type_=Double)
_RUNNING = select(
    jobs.c.workspace, jobs.c.lane, jobs.c.progress, (jobs.c.started_at < _LONG_AGO).label("slow")
).where(jobs.c.status == "running")
_FRONT = (
    select(_others.c.id, _others.c.kind, _others.c.workspace, _others.c.lane, _others.c.is_long)
    .add_columns((_others.c.created_at < _LONG_AGO).label("kept_waiting"))
    .where(*_READY)
    .order_by(*_IN_ORDER)
    .limit(_LOOK_AHEAD)
)


def held_up(connection: Connection, *, seconds: float) -> tuple[str, str] | None:
    """The id and kind of a job that may be short, and has waited behind those of other lanes."""
    running = connection.execute(_RUNNING, {"seconds": seconds}).all()
    # A worker that is loading its model is not at a long job, and another would be no quicker.
    if not any(
        each.slow and each.progress and each.progress["stage"] not in ("starting", "compiling")
        for each in running
    ):
        return None
    front = connection.execute(_FRONT, {"seconds": seconds}).all()
    taken = {(each.workspace, each.lane) for each in running}
    taken |= {(each.workspace, each.lane) for each in front if each.is_long}
    waiting = (each for each in front if (each.workspace, each.lane) not in taken)
    return next(((each.id, each.kind) for each in waiting if each.kept_waiting), None)
