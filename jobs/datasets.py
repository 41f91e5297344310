"""Between datasets and the specs that name them."""

import hashlib
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import Connection

from schemas.faults import Fault, InvalidSpec
from schemas.reading.cells import Unreadable
from schemas.tables import DatasetTable, FileTable
from schemas.validation.places import replaced
from store import datasets, specs
from store.database import Database
from store.datasets import Use, Version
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
                raise ValueError(
                    f"There is no dataset {name!r}. Upload it with PUT /v1/datasets/{name}."
                )
            if found is None:
                raise ValueError(
                    f"The dataset {name!r} has no version {asked}; its latest is {latest.version}."
                )
            self._versions[name, asked] = found
        return self._versions[name, asked]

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
    uses = datasets.uses_of(connection, workspace=workspace, job_id=job_id)
    document = specs.load(connection, workspace=workspace, job_id=job_id)
    for use in uses if document else ():
        for path in use.paths:
            document = replaced(document, path, use.reference)
    return document
