"""`htafit bundle` and `htafit compare`, and checking a rerun against its bundle."""

import sys
from pathlib import Path
from typing import Any

import orjson

from cli.common import INVALID, opened, read_settings, say, stop
from cli.spec_file import folder_of
from jobs.bundles import MANIFEST, RESULT, SPEC, bundle_of
from store import jobs
from store.database import Database
from store.jobs import Job


def _job(database: Database, workspace: str, job_id: str) -> Job:
    with database.read() as connection:
        job = jobs.get(connection, workspace=workspace, job_id=job_id)
    return job or stop(f"There is no job {job_id} in the workspace {workspace}.", INVALID)


def write_bundle(job_id: str, path: Path, workspace: str) -> None:
    with opened(read_settings()) as database:
        content = bundle_of(database, _job(database, workspace, job_id))
    try:
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        stop(f"Cannot write {path}: {error.strerror}.")
    say(f"Wrote {path}.")


def compare(before_id: str, after_id: str, workspace: str) -> None:
    from jobs.changes import changes_between

    with opened(read_settings()) as database:
        before, after = (_job(database, workspace, each) for each in (before_id, after_id))
        for job in (job for job in (before, after) if job.result_id is None):
            stop(f"Job {job.id} has no result: its status is {job.status}.", INVALID)
        changes = changes_between(database, before, after)
    sys.stdout.buffer.write(changes.model_dump_json(indent=2).encode() + b"\n")


def _numbers(result: dict[str, Any]) -> dict[str, Any]:
    """Its tables, less the ids of a selection's child jobs, which are new in every run."""
    tables = result["tables"].items()
    return {name: [row | {"job": None} for row in rows] for name, rows in tables}


def report_on_bundle(path: Path, result: dict[str, Any]) -> None:
    """If the spec was a bundle's, say whether its numbers came out again."""
    folder, name = folder_of(path)
    if name != SPEC or not (folder / MANIFEST).is_file():
        return
    try:
        bundled = orjson.loads((folder / RESULT).read_bytes())
        same = _numbers(bundled) == _numbers(result)
        then = dict(bundled["provenance"]["versions"])
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return
    now = result["provenance"]["versions"]
    changed = [f"{it} {then[it]}, now {now.get(it)}" for it in then if then[it] != now.get(it)]
    if same:
        say("The numbers equal those in the bundle.")
    elif changed:
        say(f"Warning: the numbers differ from the bundle's, made with {'; '.join(changed)}.")
    else:
        say(
            "Warning: the numbers differ from the bundle's. Either its files were edited, or this "
            "processor rounds differently, which moves them within Monte Carlo error."
        )
