"""The rows below a header, whatever file they came from. Only empty ones are ever left out."""

import re
from collections.abc import Callable
from itertools import compress

import numpy as np
import pyarrow.compute as pc

from schemas.faults import shown
from schemas.reading.arrays import flags, mask
from schemas.reading.cells import Cells, Column, Unreadable, cell_at
from schemas.reading.labels import label_of
from schemas.reading.layout import looks_numeric
from schemas.results import Bools, Ints

type Report = Callable[[Ints, Callable[[int], str]], None]
"""Takes the lines that have one kind of fault, and the message for the n-th of them."""
type Body = tuple[list[Column], Ints, Bools]
"""The columns, each row's line, and the rows that have the wrong number of cells."""

_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "median", "sd"}
_SUMMARY_ROWS = 5
_TOTAL = re.compile(r"(grand |sub)?totals?\b|sum\b|overall\b|pooled\b|all\b", re.IGNORECASE)


def checked_cells(headers: list[str], header_line: int, body: Body, report: Report) -> Cells:
    columns, lines, broken = body
    kept = _filled_rows(columns) | broken
    if not kept.any():
        raise Unreadable("The table has a header but no rows.", header_line)
    if not kept.all():
        columns = [only(column, kept) for column in columns]
        lines, broken = lines[kept], broken[kept]
    broken |= _unnamed_cells(columns, headers, lines, broken, report)
    broken |= _summary_rows(columns, lines, broken, report)
    named = {header: column for header, column in zip(headers, columns, strict=True) if header}
    return Cells(named, lines, broken)


def only(column: Column, rows: Bools) -> Column:
    return list(compress(column, rows)) if isinstance(column, list) else column.filter(mask(rows))


def text_of(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def count_of(cell: object) -> int:
    """0 for whatever is no count."""
    label = label_of(cell)
    return int(label) if label.isdecimal() and len(label) < 12 else 0


def _filled(column: Column) -> Bools:
    if isinstance(column, list):
        return np.array(
            [bool(cell.strip()) if isinstance(cell, str) else cell is not None for cell in column],
            bool,
        )
    return flags(pc.binary_length(pc.utf8_trim_whitespace(column)).cast("bool"))


def _filled_rows(columns: list[Column]) -> Bools:
    filled = _filled(columns[0])
    for column in columns[1:]:
        if filled.all():
            break
        filled[~filled] = _filled(only(column, ~filled))
    return filled


def _unnamed_cells(
    columns: list[Column], headers: list[str], lines: Ints, broken: Bools, report: Report
) -> Bools:
    """A value under no header may have been pushed there. Row names, as R writes them, are not."""
    stray = np.full(len(lines), -1)
    for position in range(len(headers) - 1, 0, -1):
        if not headers[position]:
            stray[_filled(columns[position]) & ~broken] = position
    rows = np.flatnonzero(stray >= 0)

    def describe(nth: int) -> str:
        position = stray[rows[nth]]
        return (
            f"{shown(cell_at(columns[position], rows[nth]))} is in column {position + 1}, which "
            "has no header. Name the column, or move or remove the value."
        )

    report(lines[rows], describe)
    return stray >= 0


def _summary_rows(columns: list[Column], lines: Ints, broken: Bools, report: Report) -> Bools:
    """A row of totals or means at the foot of a sheet must not pass for one more record."""

    def text(column: Column, row: int) -> str:
        return text_of(cell_at(column, row))

    summary = np.zeros(len(lines), bool)
    labels = next((column for column in columns if text(column, len(lines) - 1)), columns[0])
    first = text(labels, 0)
    foot = range(max(len(lines) - _SUMMARY_ROWS, 1), len(lines))
    for row in foot:
        if text(labels, row).strip(" :").casefold() in _SUMMARIES and not broken[row]:
            # In a column of names, "TOTAL" may be a trial; its row then has no gaps.
            gaps = any(text(each, 0) and not text(each, row) for each in columns)
            summary[row] = gaps or not first or looks_numeric(first)
    totals = [row for row in foot if _TOTAL.match(text(labels, row)) and not broken[row]]
    if totals and not _TOTAL.match(first) and sum(_adds_up(it, totals) for it in columns) > 1:
        summary[totals] = True
    rows = np.flatnonzero(summary)
    report(
        lines[rows],
        lambda nth: f"The row {shown(cell_at(labels, rows[nth]))} sums up others. Remove it.",
    )
    return summary


def _adds_up(column: Column, totals: list[int]) -> bool:
    """Whether these rows hold between them the sum of all the others' counts."""
    counts = list(map(count_of, column if isinstance(column, list) else column.to_pylist()))
    return 0 < 2 * sum(counts[row] for row in totals) == sum(counts)
