"""A job as a zip file from which `htafit run` gives the same numbers on another installation."""

import io
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import orjson

from jobs.datasets import datasets_read
from jobs.submit import job_finder
from schemas.faults import Loc
from schemas.validation.places import replaced, value_at
from store import jobs, results, specs
from store.database import Database
from store.jobs import Job
from store.results import ResultGone

FORMAT = 1
SPEC, MANIFEST, RESULT = "spec.json", "manifest.json", "result.json"


def bundle_of(database: Database, job: Job) -> bytes:
    """Raises `ResultGone` if the job is deleted meanwhile."""
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        _Bundle(database, archive).write(job)
    return content.getvalue()


class _Bundle:
    def __init__(self, database: Database, archive: ZipFile) -> None:
        self._database = database
        self._archive = archive
        self._data: dict[str, str] = {}
        self._named: set[str] = set()

    def write(self, job: Job) -> None:
        self._write_spec(job, SPEC)
        versions = {"htafit": version("htafit")}
        if (result := self._write_result(job, RESULT)) is not None:
            versions = orjson.loads(result)["provenance"]["versions"]
        sources = {name: f"results/{need}.json" for name, need in job.needs.items()}
        written = {
            path: self._write_result(self._job(job.workspace, job.needs[name]), path)
            for path, name in {path: name for name, path in sources.items()}.items()
        }
        with self._database.read() as connection:
            read = datasets_read(connection, job)
        manifest = {
            "format": FORMAT,
            "job": {name: getattr(job, name) for name in ("id", "kind", "name", "status", "error")},
            "versions": versions,
            "datasets": read,
            "sources": {name: path for name, path in sources.items() if written[path]},
        }
        self._write_json(MANIFEST, manifest)

    def _job(self, workspace: str, job_id: str) -> Job:
        with self._database.read() as connection:
            job = jobs.get(connection, workspace=workspace, job_id=job_id)
        if job is None:
            raise ResultGone
        return job

    def _write_json(self, name: str, document: Any) -> None:
        self._archive.writestr(name, orjson.dumps(document, option=orjson.OPT_INDENT_2))

    def _write_result(self, job: Job, name: str) -> bytes | None:
        if job.result_id is None:
            return None
        with self._database.read() as connection:
            result = results.document(connection, result_id=job.result_id, cached=job.cached)
        self._archive.writestr(name, result)
        return result

    def _write_spec(self, job: Job, name: str) -> None:
        with self._database.read() as connection:
            document = specs.load(connection, workspace=job.workspace, job_id=job.id)
            named = jobs.named_by(connection, job_id=job.id)
        spec = job_finder(self._database, job.workspace)(job.id)
        if document is None or spec is None:
            raise ResultGone
        for table in specs.pack(spec).inputs:
            if all(isinstance(step, str) for step in table.path):
                document = replaced(document, table.path, self._filed(document, table))
        for path, job_id in list(_job_names(document, named, ())):
            file = f"jobs/{job_id}.json"
            document = replaced(document, path, {"file": file})
            if job_id not in self._named:
                self._named.add(job_id)
                self._write_spec(self._job(job.workspace, job_id), file)
        self._write_json(name, document)

    def _filed(self, document: Any, table: specs.Input) -> Any:
        """CSV text goes in a file, where a person can read it. Rows and sheets keep their types."""
        held = value_at(document, table.path)
        if not isinstance(held, dict) or "csv" not in held:
            return held
        if table.digest not in self._data:
            self._data[table.digest] = f"data/{len(self._data) + 1}.csv"
            # The byte-order mark leaves nothing to guess about the encoding.
            self._archive.writestr(self._data[table.digest], held["csv"].encode("utf-8-sig"))
        options = {key: value for key, value in held.items() if key != "csv"}
        return {"file": self._data[table.digest], **options}


def _job_names(value: Any, job_ids: set[str], path: Loc) -> Iterator[tuple[Loc, str]]:
    if isinstance(value, dict):
        for key, part in value.items():
            if key == "job" and isinstance(part, str) and part in job_ids:
                yield (*path, key), part
            else:
                yield from _job_names(part, job_ids, (*path, key))
