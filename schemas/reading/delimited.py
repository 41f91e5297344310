"""The cells of CSV text. Only rows with nothing in them are ever left out."""

import csv
import io
from collections.abc import Callable
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from schemas.faults import shown
from schemas.reading.cells import MAX_CELLS, Cells, Text, Unreadable, check_distinct, check_size
from schemas.reading.layout import Layout, find_layout, looks_numeric
from schemas.results import Bools, Ints

type Report = Callable[[Ints, Callable[[int], str]], None]
"""Takes the lines that have one kind of fault, and the message for the n-th of them."""
type _Body = tuple[list[Text], Ints, Bools]
"""The columns, each row's line, and the rows that have the wrong number of cells."""

_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "median", "sd"}
_SUMMARY_ROWS = 5
_BLOCK_BYTES = 1 << 22


def read_csv(text: str, decimal: str | None, report: Report) -> Cells:
    text = text.lstrip("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    layout = find_layout(text)
    headers = layout.headers
    # An Arrow buffer is sliced and counted without further copies of a large file.
    start = len(text[: layout.body_start].encode())
    body = pa.py_buffer(text.encode())[start:]
    line_count = _count_lines(body)
    check_size(line_count, sum(map(bool, headers)))
    if line_count * len(headers) > MAX_CELLS:
        raise Unreadable(f"With its empty columns, the table has over {MAX_CELLS:,} cells.")
    check_distinct(headers, layout.header_line)

    quoted = text.find('"', layout.body_start) >= 0
    # Arrow takes a quote that follows a space for part of the cell.
    spaced = quoted and (f'{layout.delimiter} "' in text or '\n "' in text or '  "' in text)
    regular = None if spaced else _read_regular(body, layout, line_count, quoted)
    columns, lines, broken = regular or _read_irregular(text[layout.body_start :], layout, report)
    filled = _filled_rows(columns) | broken
    if not filled.any():
        raise Unreadable("The table has a header but no rows.", layout.header_line)
    if not filled.all():
        columns = [column.filter(filled) for column in columns]
        lines, broken = lines[filled], broken[filled]
    broken |= _unnamed_cells(columns, headers, lines, broken, report)
    broken |= _summary_rows(columns, lines, broken, report)

    commas = layout.delimiter == ","
    return Cells(
        {header: column for header, column in zip(headers, columns, strict=True) if header},
        lines,
        broken,
        decimal=decimal or ("." if commas and not quoted else None),
        usual_decimal="." if commas else None,
    )


def _count_lines(body: pa.Buffer) -> int:
    ends = np.frombuffer(body, np.uint8) == ord("\n")
    return int(np.count_nonzero(ends)) + int(len(ends) > 0 and not ends[-1])


def _read_regular(body: pa.Buffer, layout: Layout, line_count: int, quoted: bool) -> _Body | None:
    """None unless every line is one whole row, or blank."""
    names = [str(position) for position in range(len(layout.headers))]
    blank: list[int] = []

    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        blank.append(row.number - 1)
        return "error" if row.text.replace(layout.delimiter, "").strip() else "skip"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows + len(blank) != line_count:
        return None
    lines = np.delete(np.arange(line_count), blank) + layout.header_line + 1
    return table.columns, lines, np.zeros(len(lines), bool)


def _read_irregular(body: str, layout: Layout, report: Report) -> _Body:
    """Record by record, as Arrow can neither keep a ragged row nor say on which line one starts."""
    width = len(layout.headers)
    named = max((at for at, header in enumerate(layout.headers, 1) if header), default=1)
    source = io.StringIO(body if body.endswith("\n") else body + "\n").readlines()
    # A quote that is never closed swallows the added empty line.
    reader = csv.reader(chain(source, ["\n"]), delimiter=layout.delimiter, skipinitialspace=True)

    def is_row(line: str) -> bool:
        return line.count(layout.delimiter) >= named - 1 or not line.strip()

    flat: list[str] = []
    starts: list[int] = []
    ragged: dict[int, int] = {}
    start = 0
    try:
        for cells in reader:
            end = reader.line_num
            if end > start + 1 and (end > len(source) or all(map(is_row, source[start:end]))):
                raise csv.Error
            if len(cells) != width:
                too_short = len(cells) < named and "".join(cells).strip()
                if too_short or "".join(cells[width:]).strip():
                    ragged[len(starts)] = len(cells)
                cells = (cells + [""] * width)[:width]
            flat += cells
            starts.append(start)
            start = end
    except csv.Error:
        raise Unreadable(
            'A quotation mark (") opens a cell here that runs on over whole rows, or the cell is '
            f"longer than {csv.field_size_limit():,} characters. Close or remove the mark.",
            layout.header_line + 1 + start,
        ) from None

    lines = np.array(starts, np.int64) + layout.header_line + 1
    rows = list(ragged)

    def describe(nth: int) -> str:
        count = ragged[rows[nth]]
        fix = (
            f"Put quotes round any value that contains {layout.delimiter!r}."
            if count > named
            else "Give it every cell, even empty ones, or remove it if it is not data."
        )
        return (
            f"The line {shown(source[starts[rows[nth]]].strip())} has {count} "
            f"cell{'s' * (count > 1)}, but the header has {named}. {fix}"
        )

    report(lines[rows], describe)
    broken = np.zeros(len(lines), bool)
    broken[rows] = True
    return [pa.array(flat[at::width], pa.string()) for at in range(width)], lines, broken


def _filled(column: Text) -> Bools:
    return np.array(pc.binary_length(pc.utf8_trim_whitespace(column))) > 0


def _filled_rows(columns: list[Text]) -> Bools:
    filled = _filled(columns[0])
    for column in columns[1:]:
        if filled.all():
            break
        filled[~filled] = _filled(column.filter(~filled))
    return filled


def _unnamed_cells(
    columns: list[Text], headers: list[str], lines: Ints, broken: Bools, report: Report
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
            f"{shown(columns[position][rows[nth]].as_py())} is in column {position + 1}, which "
            "has no header. Name the column, or move or remove the value."
        )

    report(lines[rows], describe)
    return stray >= 0


def _summary_rows(columns: list[Text], lines: Ints, broken: Bools, report: Report) -> Bools:
    """A row of totals or means at the foot of a sheet must not pass for one more record."""
    summary = np.zeros(len(lines), bool)
    first = columns[0][0].as_py().strip()
    foot = max(len(lines) - _SUMMARY_ROWS, 1)
    for row, label in enumerate(columns[0][foot:].to_pylist(), foot):
        if label.strip(" :").casefold() in _SUMMARIES and not broken[row]:
            # In a column of names, "TOTAL" may be a trial; its row then has no gaps.
            gaps = any(each[0].as_py() and not each[row].as_py().strip() for each in columns)
            summary[row] = gaps or not first or looks_numeric(first)
    rows = np.flatnonzero(summary)
    report(
        lines[rows],
        lambda nth: f"The row {shown(columns[0][rows[nth]].as_py())} sums up others. Remove it.",
    )
    return summary
