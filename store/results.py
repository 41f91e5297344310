"""Results and their draws. They never change, and go with the last job that has them."""

import secrets
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import orjson
from sqlalchemy import Connection, bindparam, delete, exists, insert, select

from schemas.results import Draws, Floats, Outcome, Result
from store import chunks
from store.database import Database
from store.tables import draw_chunks, jobs, results

FORMAT = 1

_THIS = results.c.id == bindparam("result_id")
_DOCUMENT = select(results.c.document).where(_THIS)
_REUSE_KEY = select(results.c.reuse_key).where(_THIS)
_LAYOUT = select(results.c.quantities, results.c.chains, results.c.draws).where(_THIS)
_REUSABLE = (
    select(results.c.id)
    .where(results.c.workspace == bindparam("workspace"), results.c.reuse_key == bindparam("key"))
    .limit(1)
)
_ADD, _ADD_CHUNK = insert(results), insert(draw_chunks)
_CHUNK = select(draw_chunks.c.content).where(
    draw_chunks.c.result_id == bindparam("result_id"),
    draw_chunks.c.first_draw == bindparam("first"),
)


class ResultGone(Exception):
    """The result's last job was deleted while it was being read."""


@dataclass(frozen=True)
class StoredDraws:
    database: Database
    result_id: str
    names: tuple[str, ...]
    chains: int
    count: int

    def blocks(self) -> Iterator[tuple[int, Floats]]:
        """Each run of draws, with the place of its first. No connection is held in between."""
        first = 0
        while self.names and first < self.count:
            with self.database.read() as connection:
                content = connection.scalar(_CHUNK, {"result_id": self.result_id, "first": first})
            if content is None:
                raise ResultGone
            block = chunks.decode(content, len(self.names))
            yield first, block
            first += block.shape[1]

    def whole(self) -> Draws:
        values = np.empty((len(self.names), self.count))
        for first, block in self.blocks():
            values[:, first : first + block.shape[1]] = block
        return Draws(self.names, values, self.chains)


def save(connection: Connection, *, workspace: str, reuse_key: str, outcome: Outcome) -> str:
    result_id, draws = secrets.token_hex(16), outcome.draws
    connection.execute(
        _ADD,
        {
            "id": result_id,
            "workspace": workspace,
            "reuse_key": reuse_key,
            "format": FORMAT,
            "chains": draws.chains,
            "draws": len(draws),
            "quantities": draws.names,
            "document": outcome.result.model_dump_json().encode(),
        },
    )
    owner = {"result_id": result_id, "workspace": workspace, "format": chunks.FORMAT}
    for first, content in chunks.encode(draws.values):
        connection.execute(_ADD_CHUNK, {**owner, "first_draw": first, "content": content})
    return result_id


def reusable(connection: Connection, *, workspace: str, reuse_key: str) -> str | None:
    return connection.scalar(_REUSABLE, {"workspace": workspace, "key": reuse_key})


def reuse_key_of(connection: Connection, *, result_id: str) -> str | None:
    return connection.scalar(_REUSE_KEY, {"result_id": result_id})


def document(connection: Connection, *, result_id: str, cached: bool = False) -> bytes:
    """The result as JSON. `cached` is for a job that shares it with the one that computed it."""
    stored = connection.scalar(_DOCUMENT, {"result_id": result_id})
    if stored is None:
        raise ResultGone
    if not cached:
        return stored
    result = orjson.loads(stored)
    result["provenance"]["cached"] = True
    return orjson.dumps(result)


def draws(database: Database, *, result_id: str) -> StoredDraws:
    with database.read() as connection:
        row = connection.execute(_LAYOUT, {"result_id": result_id}).first()
    if row is None:
        raise ResultGone
    return StoredDraws(database, result_id, tuple(row.quantities), row.chains, row.draws)


def without_draws(database: Database, *, result_id: str) -> Result:
    with database.read() as connection:
        return Result.model_validate(orjson.loads(document(connection, result_id=result_id)))


def outcome(database: Database, *, result_id: str) -> Outcome:
    result = without_draws(database, result_id=result_id)
    return Outcome(result, draws(database, result_id=result_id).whole())


def drop_unused(connection: Connection, *, result_ids: Collection[str]) -> None:
    used = exists().where(jobs.c.result_id == results.c.id)
    connection.execute(delete(results).where(results.c.id.in_(result_ids), ~used))
