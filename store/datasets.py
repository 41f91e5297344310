"""Datasets: named files whose versions never change, and the jobs that have read them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Table, delete, func, insert, or_, select, update

from schemas.faults import Fault, InvalidSpec, Loc
from store.database import Now, lock_workspace
from store.dataset_tables import (
    dataset_chunks,
    dataset_versions,
    datasets,
    job_datasets,
    schedule_datasets,
)
from store.jobs import JobInUse, family
from store.tables import job_inputs, job_links

if TYPE_CHECKING:  # It loads the readers of files, which most commands never need.
    from schemas.datasets import Upload

FORMAT = 1
CHUNK_BYTES = 8 << 20
MAX_USERS_LISTED = 100
MAX_DATASETS = 10_000


@dataclass(frozen=True)
class Version:
    workspace: str
    name: str
    version: int
    digest: str
    size: int
    about: dict[str, Any]
    created_at: float


@dataclass(frozen=True)
class Use:
    reference: dict[str, Any]
    """`dataset` and `version`, and any `sheet` and `decimal`."""
    paths: Sequence[Loc]
    """Where the job's resolved spec has that table."""


class DatasetInUse(JobInUse):
    def __init__(self, job_ids: list[str], schedule_ids: list[str]) -> None:
        users = {"jobs": job_ids, "schedules": schedule_ids}
        listed = " and ".join(f"the {what} {', '.join(ids)}" for what, ids in users.items() if ids)
        Exception.__init__(self, f"The dataset is read by {listed}. Delete those first.")
        self.users = job_ids


_COLUMNS = [dataset_versions.c[field.name] for field in fields(Version)]


def _of(table: Table, workspace: str, name: str, version: int | None = None) -> list[Any]:
    named = [table.c.workspace == workspace, table.c.name == name]
    return named if version is None else [*named, table.c.version == version]


def add(
    connection: Connection, *, workspace: str, name: str, upload: "Upload"
) -> tuple[Version, bool]:
    """The version that holds the upload, and whether it is new. Raises `InvalidSpec`."""
    lock_workspace(connection, workspace)
    latest = get(connection, workspace=workspace, name=name)
    if latest is not None and latest.digest == upload.digest:
        return latest, False
    if latest is None:
        _require_room(connection, workspace)
    number = connection.scalar(
        update(datasets)
        .where(*_of(datasets, workspace, name))
        .values(last_version=datasets.c.last_version + 1)
        .returning(datasets.c.last_version)
    )
    if number is None:
        connection.execute(insert(datasets).values(workspace=workspace, name=name, last_version=1))
    key = {"workspace": workspace, "name": name, "version": number or 1}
    content = upload.content
    adding = insert(dataset_versions).values(created_at=Now(), format=FORMAT).returning(*_COLUMNS)
    row = {**key, "digest": upload.digest, "size": len(content), "about": upload.about}
    added = Version(*connection.execute(adding, row).one())
    for start in range(0, len(content), CHUNK_BYTES):
        chunk = content[start : start + CHUNK_BYTES]
        connection.execute(insert(dataset_chunks), {**key, "position": start, "content": chunk})
    return added, True


def _require_room(connection: Connection, workspace: str) -> None:
    this = dataset_versions.c
    count = select(func.count(this.name.distinct())).where(this.workspace == workspace)
    if connection.execute(count).scalar_one() >= MAX_DATASETS:
        message = f"A workspace may have {MAX_DATASETS:,} datasets. Delete one first."
        raise InvalidSpec([Fault(loc=("path", "name"), message=message)])


def get(
    connection: Connection, *, workspace: str, name: str, version: int | None = None
) -> Version | None:
    """By default the latest."""
    query = select(*_COLUMNS).where(*_of(dataset_versions, workspace, name, version))
    row = connection.execute(query.order_by(dataset_versions.c.version.desc()).limit(1)).first()
    return None if row is None else Version(*row)


def versions(
    connection: Connection, *, workspace: str, name: str, limit: int, before: int | None = None
) -> list[Version]:
    """Newest first."""
    query = select(*_COLUMNS).where(*_of(dataset_versions, workspace, name))
    if before is not None:
        query = query.where(dataset_versions.c.version < before)
    rows = connection.execute(query.order_by(dataset_versions.c.version.desc()).limit(limit))
    return [Version(*row) for row in rows]


def latest_of_each(
    connection: Connection, *, workspace: str, limit: int, after: str = ""
) -> list[Version]:
    """In the order of their names."""
    this, other = dataset_versions.c, dataset_versions.alias().c
    newest = select(func.max(other.version)).where(
        other.workspace == this.workspace, other.name == this.name
    )
    query = select(*_COLUMNS).where(
        this.workspace == workspace, this.name > after, this.version == newest.scalar_subquery()
    )
    return [Version(*row) for row in connection.execute(query.order_by(this.name).limit(limit))]


def latest_numbers(
    connection: Connection, *, workspace: str, names: Collection[str]
) -> dict[str, int]:
    this = dataset_versions.c
    query = select(this.name, func.max(this.version)).group_by(this.name)
    rows = connection.execute(query.where(this.workspace == workspace, this.name.in_(names)))
    return dict(rows.all())


def content(connection: Connection, version: Version) -> bytes | None:
    """None if the version has been deleted since it was found."""
    chunks = select(dataset_chunks.c.content).where(
        *_of(dataset_chunks, version.workspace, version.name, version.version)
    )
    return b"".join(connection.scalars(chunks.order_by(dataset_chunks.c.position))) or None


def remove(
    connection: Connection, *, workspace: str, name: str, version: int | None = None
) -> bool:
    """Delete one version, or all. Raises `DatasetInUse`."""
    lock_workspace(connection, workspace)
    found = get(connection, workspace=workspace, name=name, version=version)
    if found is None:
        return False
    jobs = select(job_datasets.c.job_id).where(*_of(job_datasets, workspace, name, version))
    reads = schedule_datasets.c
    schedules = select(reads.schedule_id).where(*_of(schedule_datasets, workspace, name))
    if version is not None:
        is_latest = found == get(connection, workspace=workspace, name=name)
        follows = [reads.version.is_(None)] if is_latest else []
        schedules = schedules.where(or_(reads.version == version, *follows))
    job_ids, schedule_ids = (
        sorted(connection.scalars(users.distinct().limit(MAX_USERS_LISTED)))
        for users in (jobs, schedules)
    )
    if job_ids or schedule_ids:
        raise DatasetInUse(job_ids, schedule_ids)
    doomed = _of(dataset_versions, workspace, name, version)
    connection.execute(delete(dataset_versions).where(*doomed))
    return True


def record_uses(
    connection: Connection, *, workspace: str, job_id: str, uses: Sequence[Use]
) -> None:
    for position, use in enumerate(uses):
        version = {"name": use.reference["dataset"], "version": use.reference["version"]}
        row = {"job_id": job_id, "position": position, "workspace": workspace, **version}
        connection.execute(
            insert(job_datasets), {**row, "reference": use.reference, "paths": use.paths}
        )


def uses_of(connection: Connection, *, workspace: str, job_id: str) -> list[Use]:
    this = job_datasets.c
    query = select(this.reference, this.paths).order_by(this.position)
    rows = connection.execute(query.where(this.job_id == job_id, this.workspace == workspace))
    return [Use(reference, list(map(tuple, paths))) for reference, paths in rows.all()]


def table_digests(connection: Connection, *, job_id: str) -> dict[Loc, str]:
    """Of each table in a job's resolved spec, by its place."""
    query = select(job_inputs.c.path, job_inputs.c.digest).where(job_inputs.c.job_id == job_id)
    return {tuple(path): digest for path, digest in connection.execute(query).all()}


def stored_sources(connection: Connection, *, job_id: str) -> list[str]:
    """The earlier jobs that this one's spec names, or a spec nested in it."""
    own, links = family(connection, job_id=job_id), job_links.c
    named = select(links.target_id).where(links.job_id.in_(own), links.target_id.not_in(own))
    return sorted(set(connection.scalars(named)))
