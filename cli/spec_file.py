"""Reading a spec or a bundle from disk, with the tables and other specs that it names as files."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jobs.spec_files import JobFile, read_from
from schemas.faults import Loc

type Folder = Path | zipfile.Path


def folder_of(path: Path) -> tuple[Folder, str]:
    """Where a spec's files are, and its own name there."""
    if path.is_dir():
        return path, "spec.json"
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        return zipfile.Path(path), "spec.json"
    return path.parent, path.name


def read_spec(path: Path) -> tuple[Any, dict[Loc, str]]:
    """The spec with each `{"file": ...}` replaced by its content, and the file at each place."""
    return read_from(*folder_of(path), with_jobs=True)


def with_job_ids(document: Any, run: Callable[[Any], str]) -> Any:
    """`run` runs a spec and gives its job's id."""
    ids: dict[int, str] = {}

    def resolved(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if id(value) not in ids:
            parts = {key: resolved(part) for key, part in value.items()}
            if not isinstance(value, JobFile):
                return parts
            ids[id(value)] = run(parts)
        return ids[id(value)]

    return resolved(document)
