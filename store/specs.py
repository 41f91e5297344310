"""Jobs' resolved specs. Each input table is stored once a workspace, by its content's hash."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import orjson
from pydantic import BaseModel, RootModel
from sqlalchemy import Connection, bindparam, delete, exists, insert, select

from schemas.base import Spec
from schemas.faults import Loc
from schemas.tables import CsvTable, RowsTable, SheetTable
from store.tables import input_chunks, job_inputs, job_specs

FORMAT = 1
CHUNK_BYTES = 8 << 20

_ADD, _ADD_INPUT, _ADD_CHUNK = insert(job_specs), insert(job_inputs), insert(input_chunks)
_OF_INPUT = (
    input_chunks.c.workspace == bindparam("workspace"),
    input_chunks.c.digest == bindparam("digest"),
)
_HAS_INPUT = select(input_chunks.c.position).where(*_OF_INPUT).limit(1)
_INPUT = select(input_chunks.c.content).where(*_OF_INPUT).order_by(input_chunks.c.position)
_DIGEST = select(job_specs.c.digest).where(job_specs.c.job_id == bindparam("job_id"))
_SPEC = (
    select(job_specs.c.document, job_inputs.c.path, job_inputs.c.digest)
    .outerjoin_from(job_specs, job_inputs, job_specs.c.job_id == job_inputs.c.job_id)
    .where(
        job_specs.c.job_id == bindparam("job_id"), job_specs.c.workspace == bindparam("workspace")
    )
)


@dataclass(frozen=True)
class Input:
    path: Loc
    digest: str
    content: bytes


@dataclass(frozen=True)
class PackedSpec:
    document: bytes
    digest: str
    inputs: list[Input]
    size_class: str
    """Equal for specs that are likely to take about as long."""


def pack(spec: Spec) -> PackedSpec:
    """The slow part of saving, to be done before a transaction opens."""
    document = spec.model_dump(mode="json", by_alias=True)
    inputs = []
    for path in list(_table_paths(spec, document, ())):
        content = orjson.dumps(_swap(document, path, None))
        inputs.append(Input(path, hashlib.sha256(content).hexdigest(), content))
    # Keys stay in their order, which can decide the order of rows and of random draws.
    identity = [{**document, "name": None}, [(each.path, each.digest) for each in inputs]]
    digest = hashlib.sha256(orjson.dumps(identity)).hexdigest()
    packed = orjson.dumps(document)
    size = len(packed) + sum(len(each.content) for each in inputs)
    draws = max(spec.sampling.ess, spec.sampling.min_draws, document.get("draws") or 0)
    return PackedSpec(packed, digest, inputs, f"{size.bit_length()}:{draws.bit_length()}")


def _table_paths(value: Any, dumped: Any, path: Loc) -> Iterator[Loc]:
    """Walks a spec beside its JSON, so that a user's text is never taken for a table."""
    if isinstance(value, RowsTable | CsvTable | SheetTable):
        yield path
    elif isinstance(value, RootModel):
        yield from _table_paths(value.root, dumped, path)
    elif isinstance(value, BaseModel):
        fields = type(value).model_fields.items()
        parts = {field.serialization_alias or name: getattr(value, name) for name, field in fields}
        yield from _table_paths(parts, dumped, path)
    elif isinstance(value, dict) and isinstance(dumped, dict):
        for key in (key for key in dumped if key in value):
            yield from _table_paths(value[key], dumped[key], (*path, key))
    elif isinstance(value, list | tuple) and isinstance(dumped, list):
        for position, (part, dumped_part) in enumerate(zip(value, dumped, strict=True)):
            yield from _table_paths(part, dumped_part, (*path, position))


def _swap(document: Any, path: Loc, new: Any) -> Any:
    for step in path[:-1]:
        document = document[step]
    old, document[path[-1]] = document[path[-1]], new
    return old


def save(connection: Connection, *, workspace: str, job_id: str, spec: PackedSpec) -> None:
    owner = {"workspace": workspace, "job_id": job_id}
    connection.execute(
        _ADD, {**owner, "format": FORMAT, "digest": spec.digest, "document": spec.document}
    )
    for position, table in enumerate(spec.inputs):
        connection.execute(
            _ADD_INPUT, {**owner, "position": position, "path": table.path, "digest": table.digest}
        )
        key = {"workspace": workspace, "digest": table.digest}
        if connection.scalar(_HAS_INPUT, key) is None:
            for start in range(0, len(table.content), CHUNK_BYTES):
                chunk = table.content[start : start + CHUNK_BYTES]
                connection.execute(_ADD_CHUNK, {**key, "position": start, "content": chunk})


def load(connection: Connection, *, workspace: str, job_id: str) -> dict[str, Any] | None:
    """The spec as JSON, with its tables back in place."""
    rows = connection.execute(_SPEC, {"workspace": workspace, "job_id": job_id}).all()
    if not rows:
        return None
    document = orjson.loads(rows[0].document)
    for row in (row for row in rows if row.digest is not None):
        key = {"workspace": workspace, "digest": row.digest}
        content = b"".join(connection.scalars(_INPUT, key))
        if not content:  # The job was deleted between the two reads.
            return None
        _swap(document, row.path, orjson.loads(content))
    return document


def outline(connection: Connection, *, job_id: str) -> dict[str, Any]:
    """The spec with null in place of each table."""
    document = select(job_specs.c.document).where(job_specs.c.job_id == job_id)
    return orjson.loads(connection.execute(document).scalar_one())


def digest_of(connection: Connection, *, job_id: str) -> str | None:
    return connection.scalar(_DIGEST, {"job_id": job_id})


def inputs_of(connection: Connection, *, job_ids: Collection[str]) -> set[str]:
    used = select(job_inputs.c.digest).where(job_inputs.c.job_id.in_(job_ids))
    return set(connection.scalars(used))


def drop_unused(connection: Connection, *, workspace: str, digests: Collection[str]) -> None:
    used = exists().where(
        job_inputs.c.workspace == workspace, job_inputs.c.digest == input_chunks.c.digest
    )
    connection.execute(
        delete(input_chunks).where(
            input_chunks.c.workspace == workspace, input_chunks.c.digest.in_(digests), ~used
        )
    )
