"""`htafit run`: one job from a file to a printed answer, with no server."""

import gc
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import orjson

from cli.bundles import report_on_bundle
from cli.common import INTERRUPTED, INVALID, opened, read_settings, say, stop
from cli.out_folder import refuse_unusable, write_out
from cli.progress import ProgressLine
from cli.spec_file import read_spec, with_job_ids
from jobs.reporting import stored_result
from jobs.submit import submit
from schemas.faults import Fault, InvalidSpec, Loc
from store import jobs, lifecycle, results, specs
from store.database import Database
from store.jobs import Job
from store.keys import DEFAULT_WORKSPACE
from workers.inline import run_to_end


def run_file(path: Path, out: Path | None, as_json: bool, with_reports: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = read_settings()
    files: dict[Loc, str] = {}
    try:
        document, files = read_spec(path)
        refuse_unusable(out)
        with opened(settings) as database:

            def run_named(spec: Any) -> str:
                named = submit(database, DEFAULT_WORKSPACE, spec).job
                _result_of(database, named, settings.lease_seconds)
                return named.id

            job = submit(database, DEFAULT_WORKSPACE, with_job_ids(document, run_named)).job
            del document
            stored = _result_of(database, job, settings.lease_seconds)
            with database.read() as connection:
                spec = specs.outline(connection, job_id=job.id)
    except InvalidSpec as error:
        count = len(error.faults)
        say(f"{path} has {count} fault{'s' if count > 1 else ''}:")
        for fault in error.faults:
            say(f"  {_place(fault, files)}{fault.message}")
        raise SystemExit(INVALID) from None
    except KeyboardInterrupt:
        stop("Cancelled.", INTERRUPTED)

    result = orjson.loads(stored)
    if as_json:
        sys.stdout.buffer.write(stored + b"\n")
        sys.stdout.flush()
    else:
        from cli.answer import print_answer

        print_answer(job, spec, result)
    for warning in result["warnings"]:
        say(f"Warning: {warning['message']}")
    report_on_bundle(path, result)
    if out is not None:
        with opened(settings) as database, database.read() as connection:
            ended = jobs.get(connection, workspace=job.workspace, job_id=job.id)
            whole = stored_result(database, ended) if ended and with_reports else None
            write_out(out, result, whole)
    # The process is about to end, and collecting all that the models loaded would only delay it.
    gc.freeze()


def _result_of(database: Database, job: Job, lease_seconds: float) -> bytes:
    progress = ProgressLine()
    try:
        # Not in this thread: KeyboardInterrupt, raised inside numba's code, crashes the process.
        running = ThreadPoolExecutor(1).submit(run_to_end, database, job, lease_seconds, progress)
        ended = running.result()
    except KeyboardInterrupt:
        try:
            with database.write() as connection:
                lifecycle.cancel(connection, job)
            progress.clear()
            say("Cancelled.")
        finally:
            os._exit(INTERRUPTED)  # Without waiting for a compilation to end.
    progress.clear()
    if ended is not None and ended.error is not None:
        stop(f"The job failed ({ended.error['code']}): {ended.error['message']}")
    if ended is None or ended.result_id is None:
        stop("The job was cancelled from elsewhere.")
    with database.read() as connection:
        return results.document(connection, result_id=ended.result_id, cached=ended.cached)


def _place(fault: Fault, files: dict[Loc, str]) -> str:
    file = next((name for loc, name in files.items() if fault.loc[: len(loc)] == loc), None)
    parts = [
        ".".join(map(str, fault.loc)) + (f" ({file})" if file else ""),
        f"row {fault.row}" if fault.row is not None and fault.loc else "",
        f"column {fault.column}" if fault.column is not None else "",
    ]
    place = ", ".join(filter(None, parts))
    return f"{place}: " if place else ""
