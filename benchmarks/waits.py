"""What users wait for besides a fit: starting, compiling, figures, reports and downloads."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import specs
from benchmarks.cases import Case
from benchmarks.server import Server, Timing, new_server, warm_server
from benchmarks.usage import HTAFIT, Usage, command_usage, rounded
from schemas.kinds import KINDS

type Rows = Iterator[dict[str, str]]

RUN_EXAMPLE = (HTAFIT, "run", specs.EXAMPLES / "smoking" / "decision.json")
MOST_IMPORTS = 4
"""The example should take less than this many times as long as importing PyMC."""


def _row(step: str, usage: Usage) -> dict[str, str]:
    return {"Step": step, **usage.cells()}


def _on_new_store(*command: str | Path) -> Usage:
    with tempfile.TemporaryDirectory() as folder:
        return command_usage(*command, data_dir=folder)


def example_rows() -> Rows:
    """The best of three runs each, in turns. No result is reused."""
    commands = ((sys.executable, "-c", "import pymc"), RUN_EXAMPLE)
    turns = [[_on_new_store(*command) for command in commands] for _ in range(3)]
    pymc, ours = (min(each, key=lambda usage: usage.wall) for each in zip(*turns, strict=True))
    ratio = ours.wall / pymc.wall
    verdict = "met" if ratio < MOST_IMPORTS else "**missed**"
    yield _row("`import pymc`", pymc) | {"Ratio of wall times": "", "Target": ""}
    yield _row("`htafit run` on the README's example", ours) | {
        "Ratio of wall times": rounded(ratio),
        "Target": f"under {MOST_IMPORTS}: {verdict}",
    }


def server_rows(seed: int) -> Rows:
    for start, name in ((new_server, "`htafit serve`"), (warm_server, "`htafit serve --warm`")):
        with start() as server:
            yield _row(f"{name}, until its worker is ready", server.since_start())
            for at, nth in enumerate(("first", "second")):
                timing = server.time(specs.example("smoking/meta_analysis", seed=seed + at))
                yield _row(f"Its {nth} job, the smoking network", timing)
            yield _row("Its first figure", _first_figure(server, timing))


def cold_rows() -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        empty = {"data_dir": folder, "HOME": folder, "XDG_CACHE_HOME": folder}
        yield _row("The README's example", command_usage(*RUN_EXAMPLE, **empty))
        yield _row("`htafit warm`, for all other models", command_usage(HTAFIT, "warm", **empty))


def _get(server: Server, job: Timing, path: str) -> Usage:
    return server.measure(partial(server.call, "GET", f"/v1/jobs/{job.job_id}/{path}"))[0]


def _first_figure(server: Server, job: Timing, extension: str = "svg") -> Usage:
    return _get(server, job, f"figures/{job.result['figures'][0]}.{extension}")


def download_rows(case: Case, server: Server, seed: int) -> Rows:
    job = server.time(case.spec(seed) | {"seed": seed})
    _first_figure(server, job)  # This starts the process that draws.
    tables = job.result["tables"]
    usages = {f"figure.{each}": _first_figure(server, job, each) for each in ("json", "svg", "png")}
    largest = max(tables, key=lambda name: len(tables[name]))
    usages["largest table"] = _get(server, job, f"tables/{largest}.csv")
    draws = ("draws.csv", "draws.parquet", "draws.nc")
    for path in ("report.html", "report.xlsx", *(() if KINDS[case.kind].lists_jobs else draws)):
        usages[path] = _get(server, job, path)
    cells = {name: f"{usage.cpu:.2g} ({usage.wall:.2g})" for name, usage in usages.items()}
    yield {
        "Job": case.name,
        **cells,
        **{path: "" for path in draws if path not in cells},
        "MiB": f"{max(usage.mebibytes for usage in usages.values()):,.0f}",
    }
