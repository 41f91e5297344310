"""A result as a person reads it in a terminal."""

import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cli.common import printable
from cli.layouts import LAYOUTS, Section
from reports.wording import column_format, pick_thresholds
from schemas.results import Row
from store.jobs import Job

MAX_ROWS = 40


def print_answer(job: Job, spec: dict[str, Any], result: dict[str, Any]) -> None:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    console = Console(markup=False, highlight=False, emoji=False)
    tables = result["tables"]
    console.print(Text(printable(job.name or job.kind), "bold"))
    for section in LAYOUTS.get(job.kind) or [Section(name, name) for name in tables]:
        rows = tables.get(section.table, [])
        if section.only:
            first = section.columns[0]
            rows = [row for row in rows if re.fullmatch(section.only, str(row[first]))]
        if not rows or (section.needs and section.needs not in rows[0]):
            continue
        shown, note = _abridge(rows)
        title = section.title(spec) if callable(section.title) else section.title.format_map(spec)
        console.print(Text(f"\n{printable(title)}", "bold"))
        _print_whole(console, _table(section, shown))
        if note:
            console.print(Text(f"{note}; --out writes them all.", "dim"))
    provenance = result["provenance"]
    facts = [
        *([f"{provenance['draws']:,} draws"] if provenance["draws"] else []),
        f"seed {provenance['seed']}",
        *([] if result["converged"] else ["NOT CONVERGED"]),
        *(["the stored result of an identical job"] if provenance["cached"] else []),
    ]
    console.print(f"\nJob {job.id}: {', '.join(facts)}.", soft_wrap=True)


def _print_whole(console: Console, table: Table) -> None:
    """A narrow terminal may wrap a line, but must never cut digits off."""
    table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.print(table, crop=False)


def _abridge(rows: list[Row]) -> tuple[list[Row], str | None]:
    if "threshold" not in rows[0]:
        note = f"The first {MAX_ROWS} of {len(rows):,} rows" if len(rows) > MAX_ROWS else None
        return rows[:MAX_ROWS], note
    thresholds = sorted({row["threshold"] for row in rows})
    kept = pick_thresholds(thresholds)
    note = f"{len(kept)} of {len(thresholds)} thresholds" if len(kept) < len(thresholds) else None
    return [row for row in rows if row["threshold"] in kept], note


def _table(section: Section, rows: list[Row]) -> Table:
    if section.spread:
        columns = _spread(rows, section.columns[0], *section.spread)
    else:
        present = dict.fromkeys(name for row in rows for name in row)
        stems = section.columns or tuple(present)
        names = [it for stem in stems for it in present if stem in (it, it.partition("[")[0])]
        columns = [(name, [row.get(name) for row in rows]) for name in names]
    columns = [column for column in columns if any(value is not None for value in column[1])]
    columns = [column for column in columns if column[0] != "decided_by_prior" or any(column[1])]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    cells = []
    for position, (name, values) in enumerate(columns):
        is_text = any(isinstance(value, str) for value in values)
        is_label = is_text and not (section.spread and position)
        table.add_column(Text(printable(name)), justify="left" if is_label else "right")
        cells.append([Text(cell) for cell in map(_formatter(values), values)])
    for row in zip(*cells, strict=True):
        table.add_row(*row)
    return table


def _spread(rows: list[Row], key: str, header: str, value: str) -> list[tuple[str, list[Any]]]:
    keys = list(dict.fromkeys(row[key] for row in rows))
    cells: dict[str, dict[Any, str]] = {}
    show = _formatter([row[value] for row in rows])
    for row in rows:
        mark = "*" if row.get("optimal") is True else ""
        cells.setdefault(row[header], {})[row[key]] = mark + show(row[value])
    return [(key, keys), *((name, [*map(column.get, keys)]) for name, column in cells.items())]


def _formatter(values: Sequence[Any]) -> Callable[[Any], str]:
    number = column_format(values)

    def show(value: Any) -> str:
        if type(value) in (int, float):
            return number(value)
        return "" if value is None else printable(str(value))

    return show
