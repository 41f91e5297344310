"""Between datasets and the specs that name them."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import Connection

from schemas.faults import Fault, InvalidSpec
from schemas.reading.cells import Unreadable
from schemas.tables import DatasetTable, FileTable
from schemas.validation.places import replaced
from schemas.validation.wording import nearest, suggestion
from store import datasets, jobs, specs
from store.database import Database
from store.datasets import Use, Version
from store.jobs import Job
from store.schedules import Read


@dataclass(frozen=True)
class _Fetched:
    table: FileTable
    reference: dict[str, Any]
    digest: str
    """As `store.specs` knows an input."""


class Reading:
    """The datasets that one spec reads. "The latest" is the same version throughout."""

    def __init__(self, database: Database, workspace: str) -> None:
        self._database = database
        self._workspace = workspace
        self._versions: dict[Read, Version] = {}
        self._files: dict[tuple[str, int], Any] = {}
        self._fetched: dict[DatasetTable, _Fetched] = {}

    @property
    def reads(self) -> list[Read]:
        return list(self._versions)

    @property
    def followed(self) -> dict[str, int]:
        """The version that was the latest, for each dataset that was named without one."""
        return {name: it.version for (name, asked), it in self._versions.items() if asked is None}

    @property
    def references(self) -> list[dict[str, Any]]:
        return [fetched.reference for fetched in self._fetched.values()]

    def find(self, named: DatasetTable) -> FileTable:
        version = self._version(named.dataset, named.version)
        named = named.model_copy(update={"version": version.version})
        if named not in self._fetched:
            table = self._table(named, version)
            digest = hashlib.sha256(orjson.dumps(table.model_dump(mode="json"))).hexdigest()
            self._fetched[named] = _Fetched(table, named.model_dump(), digest)
        return self._fetched[named].table

    def _version(self, name: str, asked: int | None) -> Version:
        if (name, asked) not in self._versions:
            with self._database.read() as connection:
                own = {"workspace": self._workspace, "name": name}
                found = datasets.get(connection, **own, version=asked)
                latest = found or datasets.get(connection, **own, version=None)
            if latest is None:
                raise ValueError(f"There is no dataset {name!r}.{self._advice(name)}")
            if found is None:
                raise ValueError(
                    f"The dataset {name!r} has no version {asked}; its latest is {latest.version}."
                )
            self._versions[name, asked] = found
        return self._versions[name, asked]

    def _advice(self, name: str) -> str:
        with self._database.read() as connection:
            others = datasets.latest_of_each(connection, workspace=self._workspace, limit=200)
        known = {each.name.lower(): each.name for each in others}
        meant = known.get(nearest(name, known) or "")
        return suggestion(meant) or f" Upload it with PUT /v1/datasets/{name}."

    def _table(self, named: DatasetTable, version: Version) -> FileTable:
        from schemas.reading.files import open_file, table_in  # Most jobs read no file.

        key = (version.name, version.version)
        try:
            if key not in self._files:
                with self._database.read() as connection:
                    content = datasets.content(connection, version)
                if content is None:
                    raise Unreadable("It has just been deleted.")
                self._files[key] = open_file(content)
            sheet = version.about["sheet"] if named.sheet is None else named.sheet
            return table_in(self._files[key], sheet, named.decimal or version.about["decimal"])
        except Unreadable as error:
            raise ValueError(f"Dataset {version.name!r}, version {key[1]}: {error}") from None

    def uses(self, spec: specs.PackedSpec, *, all_read: bool) -> list[Use]:
        """Those of one job. With `all_read`, also any that left no table in its resolved spec."""
        unplaced = list(spec.inputs)
        uses = []
        for fetched in self._fetched.values():
            paths = [each.path for each in unplaced if each.digest == fetched.digest]
            unplaced = [each for each in unplaced if each.digest != fetched.digest]
            if paths or all_read:
                uses.append(Use(fetched.reference, paths))
        return uses

    def require_present(self, connection: Connection) -> None:
        """Under the workspace's lock, which then keeps the versions from being deleted."""
        for it in self._versions.values():
            if not datasets.get(
                connection, workspace=it.workspace, name=it.name, version=it.version
            ):
                message = f"Version {it.version} of the dataset {it.name!r} has just been deleted."
                raise InvalidSpec([Fault(loc=(), message=message)])


def spec_naming_datasets(
    connection: Connection, *, workspace: str, job_id: str
) -> dict[str, Any] | None:
    """A job's resolved spec, with each dataset's name and version in the place of its content."""
    job = jobs.get(connection, workspace=workspace, job_id=job_id)
    uses = _uses(connection, job) if job else []
    document = specs.load(connection, workspace=workspace, job_id=job_id)
    for use in uses if document else ():
        for path in use.paths:
            document = replaced(document, path, use.reference)
    return document


def datasets_read(connection: Connection, job: Job) -> list[dict[str, Any]]:
    """The versions that a job's numbers rest on, its sources' included, as a spec names them."""

    def sources(each: Job) -> list[str]:
        return datasets.stored_sources(connection, job_id=each.id)

    found = (
        use.reference for it in _reached(connection, job, sources) for use in _uses(connection, it)
    )
    return list({tuple(each.items()): each for each in found}.values())


def _uses(connection: Connection, job: Job) -> list[Use]:
    """A job that another made, such as a selection's model, got its tables from that one's spec
    or from a job that it names. So its datasets are known by their content."""
    own = datasets.uses_of(connection, workspace=job.workspace, job_id=job.id)
    if own or job.parent_id is None:
        return own

    def makers(each: Job) -> list[str]:
        parent = each.parent_id
        return [parent, *datasets.stored_sources(connection, job_id=parent)] if parent else []

    known: dict[str | None, dict[str, Any]] = {}
    for maker in _reached(connection, job, makers):
        digests = datasets.table_digests(connection, job_id=maker.id)
        for use in datasets.uses_of(connection, workspace=job.workspace, job_id=maker.id):
            for path in use.paths:
                known.setdefault(digests.get(path), use.reference)
    tables = datasets.table_digests(connection, job_id=job.id)
    return [Use(known[digest], [path]) for path, digest in tables.items() if digest in known]


def _reached(
    connection: Connection, first: Job, onward: Callable[[Job], list[str]]
) -> Iterator[Job]:
    """Each job once, the nearest first."""
    found, seen = [first], {first.id}
    for job in found:
        yield job
        for job_id in onward(job):
            if job_id not in seen:
                seen.add(job_id)
                found += filter(
                    None, [jobs.get(connection, workspace=job.workspace, job_id=job_id)]
                )
