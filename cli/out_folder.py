"""What `htafit run --out` writes."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from cli.common import INVALID, say, stop
from reports.files import figure_files, report_file
from reports.stored import Stored
from service.table_csv import table_csv

_REPORTS = ("html", "xlsx")


def refuse_unusable(out: Path | None) -> None:
    folders = () if out is None else (out, out / "tables", out / "figures", *out.parents)
    if any(each.is_file() for each in folders):
        stop(f"--out must be a folder, and a file is in the way of {out}.", INVALID)


def write_out(out: Path, result: dict[str, Any], stored: Stored | None) -> None:
    """Without `stored`, no figures or reports."""
    try:
        (out / "tables").mkdir(parents=True, exist_ok=True)
        # An earlier result's files would pass for this one's. Other files are the user's.
        for stale in _earlier_files(out):
            (out / stale).unlink(missing_ok=True)
        (out / "result.json").write_bytes(orjson.dumps(result, option=orjson.OPT_INDENT_2))
        for name, rows in result["tables"].items():
            (out / "tables" / f"{name}.csv").write_bytes(table_csv(rows))
        say(f"Wrote {out / 'result.json'} and {len(result['tables'])} tables in {out / 'tables'}.")
        if stored is not None:
            _write_reports(out, stored)
    except OSError as error:
        stop(f"Cannot write to {out}: {error.strerror}. The result is stored: run it again.")


def _write_reports(out: Path, stored: Stored) -> None:
    (out / "figures").mkdir(exist_ok=True)
    figures = figure_files(stored)
    for name, content in figures.items():
        (out / "figures" / name).write_bytes(content)
        if name.endswith(".json") and f"{Path(name).stem}.svg" not in figures:
            say(f"Warning: a fault in htafit kept {name} from being drawn as SVG and PNG.")
    for extension in _REPORTS:
        (out / f"report.{extension}").write_bytes(report_file(stored, extension))
    say(f"Wrote {out / 'report.html'}, report.xlsx, and figures in {out / 'figures'}.")


def _earlier_files(out: Path) -> list[str]:
    def safe(names: Iterable[str]) -> list[str]:
        return [name for name in names if name.isidentifier()]

    try:
        earlier = orjson.loads((out / "result.json").read_bytes())
        tables, figures = safe(earlier["tables"].keys()), safe(earlier.get("figures", []))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return []
    return [
        *(f"tables/{name}.csv" for name in tables),
        *(f"figures/{name}.{each}" for name in figures for each in ("json", "svg", "png")),
        *(f"report.{extension}" for extension in _REPORTS),
    ]
