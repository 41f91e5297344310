"""Schedules: a spec, and when to run it again."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any

import orjson
from sqlalchemy import BigInteger, Connection, delete, func, insert, literal, or_, select, update

from schemas.faults import Fault, InvalidSpec
from store.database import Now, lock_workspace
from store.dataset_tables import schedule_datasets, schedules
from store.jobs import is_id, new_id

FORMAT = 1
MAX_SCHEDULES = 5_000

type Read = tuple[str, int | None]
"""A dataset that a spec reads, and its version unless the spec follows the latest."""


@dataclass(frozen=True)
class Schedule:
    number: int
    id: str
    workspace: str
    name: str
    cron: str | None
    timezone: str
    on_new_data: bool
    paused: bool
    due_at: float | None
    """Null while it is paused, or has no `cron`."""
    has_new_data: bool
    """A run is owed: to a new version, or to a spec that was given during a pause."""
    turn: int
    created_at: float


class Overtaken(Exception):
    """The schedule was run, edited or deleted by someone else since it was read."""


_COLUMNS = [schedules.c[field.name] for field in fields(Schedule)]


def now(connection: Connection) -> float:
    return connection.execute(select(Now())).scalar_one()


def add(connection: Connection, *, workspace: str, document: bytes, **settings: Any) -> Schedule:
    """The caller holds the workspace's lock. Raises `InvalidSpec`."""
    count = select(func.count()).where(schedules.c.workspace == workspace)
    if connection.execute(count).scalar_one() >= MAX_SCHEDULES:
        message = f"A workspace may have {MAX_SCHEDULES:,} schedules. Delete one first."
        raise InvalidSpec([Fault(loc=(), message=message)])
    adding = insert(schedules).values(
        id=new_id(), turn=0, has_new_data=False, created_at=Now(), format=FORMAT
    )
    row = {"workspace": workspace, "document": document, **settings}
    return Schedule(*connection.execute(adding.returning(*_COLUMNS), row).one())


def get(connection: Connection, *, workspace: str, schedule_id: str) -> Schedule | None:
    if not is_id(schedule_id):
        return None
    own = (schedules.c.workspace == workspace, schedules.c.id == schedule_id)
    row = connection.execute(select(*_COLUMNS).where(*own)).first()
    return None if row is None else Schedule(*row)


def newest(
    connection: Connection, *, workspace: str, limit: int, before: int | None = None
) -> list[Schedule]:
    query = select(*_COLUMNS).where(schedules.c.workspace == workspace)
    if before is not None:
        query = query.where(schedules.c.number < literal(before, BigInteger))
    rows = connection.execute(query.order_by(schedules.c.number.desc()).limit(limit))
    return [Schedule(*row) for row in rows]


def spec_of(connection: Connection, schedule: Schedule) -> Any:
    """As it was posted. Raises `Overtaken` if the schedule is gone."""
    document = connection.scalar(select(schedules.c.document).where(schedules.c.id == schedule.id))
    if document is None:
        raise Overtaken
    return orjson.loads(document)


def due(connection: Connection, *, at: float) -> list[Schedule]:
    """Those of every workspace whose time has come, or that have new data."""
    wanted = or_(schedules.c.due_at <= at, schedules.c.has_new_data)
    query = select(*_COLUMNS).where(wanted, ~schedules.c.paused).order_by(schedules.c.number)
    return [Schedule(*row) for row in connection.execute(query)]


def change(connection: Connection, schedule: Schedule, **values: Any) -> Schedule:
    """Take the schedule's next turn, which only one of those who read it can. Else `Overtaken`."""
    lock_workspace(connection, schedule.workspace)
    fence = (schedules.c.id == schedule.id, schedules.c.turn == schedule.turn)
    changing = update(schedules).where(*fence).values(turn=schedule.turn + 1, **values)
    row = connection.execute(changing.returning(*_COLUMNS)).first()
    if row is None:
        raise Overtaken
    return Schedule(*row)


def remove(connection: Connection, *, workspace: str, schedule_id: str) -> bool:
    """Its runs go with it. Their jobs stay."""
    lock_workspace(connection, workspace)
    if get(connection, workspace=workspace, schedule_id=schedule_id) is None:
        return False
    connection.execute(delete(schedules).where(schedules.c.id == schedule_id))
    return True


def reads(connection: Connection, schedule: Schedule) -> list[Read]:
    this = schedule_datasets.c
    query = select(this.name, this.version).where(this.schedule_id == schedule.id)
    return [(name, version) for name, version in connection.execute(query.order_by(this.position))]


def set_reads(connection: Connection, schedule: Schedule, read: Collection[Read]) -> None:
    own = schedule_datasets.c.schedule_id == schedule.id
    connection.execute(delete(schedule_datasets).where(own))
    owner = {"schedule_id": schedule.id, "workspace": schedule.workspace}
    for position, (name, version) in enumerate(read):
        row = {**owner, "position": position, "name": name, "version": version}
        connection.execute(insert(schedule_datasets), row)


def note_new_data(connection: Connection, *, workspace: str, name: str) -> list[Schedule]:
    """Mark the schedules that follow a dataset. The caller holds the workspace's lock."""
    this = schedule_datasets.c
    following = select(this.schedule_id).where(
        this.workspace == workspace, this.name == name, this.version.is_(None)
    )
    marking = update(schedules).where(schedules.c.id.in_(following), schedules.c.on_new_data)
    rows = connection.execute(marking.values(has_new_data=True).returning(*_COLUMNS))
    return [Schedule(*row) for row in rows]
