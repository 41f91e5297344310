"""Reading a spec from a folder, with the tables and other specs that it names as files."""

import zipfile
import zlib
from typing import Any, Protocol

from jobs import documents
from schemas.faults import Fault, Faults, InvalidSpec, Loc
from schemas.reading.cells import Unreadable

TABLE_OPTIONS = {"sheet", "decimal"}
MAX_JOB_DEPTH = 50


class Folder(Protocol):
    """On disk, in a zip file, or the uploads of a form."""

    def __truediv__(self, name: str, /) -> "Folder": ...
    def read_bytes(self) -> bytes: ...


class JobFile(dict[str, Any]):
    """The spec that `{"job": {"file": ...}}` names. It is run first, and its id put in place."""


def read_from(folder: Folder, name: str, *, with_jobs: bool) -> tuple[Any, dict[Loc, str]]:
    """The spec with each `{"file": ...}` replaced by its content, and the file at each place."""
    reader = _Reader(folder, with_jobs)
    try:
        document = reader.spec(name, ())
    except _CANNOT_READ as error:
        raise InvalidSpec([Fault(loc=(), message=f"Cannot read it: {_cause(error)}")]) from None
    reader.faults.raise_if_any()
    return document, reader.files


_CANNOT_READ = (OSError, ValueError, RecursionError, zipfile.BadZipFile, zlib.error, Unreadable)


def _cause(error: Exception) -> str:
    cause = getattr(error, "strerror", None) or str(error)
    return "No such file." if isinstance(error, FileNotFoundError) else cause.rstrip(".") + "."


class _Reader:
    def __init__(self, folder: Folder, with_jobs: bool) -> None:
        self.faults = Faults()
        self.files: dict[Loc, str] = {}
        self._folder = folder
        self._with_jobs = with_jobs
        self._opened: dict[str, Any] = {}
        self._jobs: dict[str, JobFile] = {}
        self._begun: list[str] = []

    def spec(self, name: str, loc: Loc) -> Any:
        document, _ = documents.parse((self._folder / name).read_bytes())
        return self._inline(document, loc)

    def _inline(self, value: Any, loc: Loc) -> Any:
        # A list is a table's rows or a model's branches, where "file" is the user's own word.
        if not isinstance(value, dict):
            return value
        options = {key: part for key, part in value.items() if key != "file"}
        if not isinstance(value.get("file"), str) or not options.keys() <= TABLE_OPTIONS:
            return {key: self._inline(part, (*loc, key)) for key, part in value.items()}
        name = value["file"]
        try:
            return self._job(name, loc) if loc[-1:] == ("job",) else self._table(name, loc, options)
        except _CANNOT_READ as error:
            self.faults.add((*loc, "file"), f"Cannot read {self._folder / name}: {_cause(error)}")
        except InvalidSpec as error:
            self.faults.adopt(loc, error)
        return value

    def _job(self, name: str, loc: Loc) -> JobFile:
        if not self._with_jobs:
            raise ValueError("only `htafit run` takes a job as a file, so give its id or its spec")
        if name not in self._jobs:
            if name in self._begun:
                raise ValueError("the jobs name each other in a circle")
            if len(self._begun) >= MAX_JOB_DEPTH:
                raise ValueError(f"jobs may name each other {MAX_JOB_DEPTH} deep")
            self._begun.append(name)
            try:
                spec = self.spec(name, loc)
            finally:
                self._begun.pop()
            if not isinstance(spec, dict):
                raise ValueError("it holds no spec")
            self._jobs[name] = JobFile(spec)
        return self._jobs[name]

    def _open(self, name: str) -> Any:
        from schemas.reading.files import open_file  # Most specs name no file.

        file = self._folder / name
        if str(file) not in self._opened:  # Once, however many names it has.
            self._opened[str(file)] = open_file(file.read_bytes())
        return self._opened[str(file)]

    def _table(self, name: str, loc: Loc, options: dict[str, Any]) -> dict[str, Any]:
        from schemas.reading.files import table_in

        sheet = options.pop("sheet", None)
        self.files[loc] = name if sheet is None else f"{name}, sheet {sheet}"
        table = table_in(self._open(name), None if sheet is None else str(sheet), None)
        return {key: part for key, part in table if part is not None} | options
