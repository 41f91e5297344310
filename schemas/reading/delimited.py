"""The cells of CSV text."""

import csv
import io
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.csv

from schemas.faults import shown
from schemas.reading.arrays import texts
from schemas.reading.body import Body, Report, checked_cells
from schemas.reading.cells import MAX_CELLS, Cells, Unreadable, check_distinct, check_size
from schemas.reading.layout import Layout, find_layout
from schemas.reading.listing import read_listing

_BLOCK_BYTES = 1 << 22


def read_csv(text: str, decimal: str | None, report: Report) -> Cells:
    text = text.lstrip("\ufeff")
    content = text.encode()
    if "\r" in text and _has_lone_return(content):
        text = _unix(text)
        content = text.encode()
    if listing := read_listing(text, decimal, report):
        return listing
    layout = find_layout(text)
    headers = layout.headers
    # An Arrow buffer is sliced and counted without further copies of a large file.
    start = len(text[: layout.body_start].encode())
    body = pa.py_buffer(content)[start:]
    line_count = _count_lines(body)
    check_size(line_count, sum(map(bool, headers)))
    if line_count * len(headers) > MAX_CELLS:
        raise Unreadable(f"With its empty columns, the table has over {MAX_CELLS:,} cells.")
    check_distinct(headers, layout.header_line)

    quoted = text.find('"', layout.body_start) >= 0
    # Arrow takes a quote that follows a space for part of the cell.
    spaced = quoted and (f'{layout.delimiter} "' in text or '\n "' in text or '  "' in text)
    regular = None if spaced else _read_regular(body, layout, line_count, quoted)
    rows = regular or _read_irregular(_unix(text[layout.body_start :]), layout, report)
    commas = layout.delimiter == ","
    return replace(
        checked_cells(headers, layout.header_line, rows, report),
        decimal=decimal or ("." if commas and not quoted else None),
        usual_decimal="." if commas else None,
        usual_grouping={",": ",", ";": "."}.get(layout.delimiter),
    )


def _has_lone_return(content: bytes) -> bool:
    """Lines that end in CR LF are read as they are, which spares a large file a slow rewrite."""
    codes = np.frombuffer(content, np.uint8)
    returns = np.flatnonzero(codes == ord("\r"))
    return bool((codes.take(returns + 1, mode="clip") != ord("\n")).any())


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _count_lines(body: pa.Buffer) -> int:
    ends = np.frombuffer(body, np.uint8) == ord("\n")
    return int(np.count_nonzero(ends)) + int(len(ends) > 0 and not ends[-1])


def _read_regular(body: pa.Buffer, layout: Layout, line_count: int, quoted: bool) -> Body | None:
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


def _read_irregular(body: str, layout: Layout, report: Report) -> Body:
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
    return [texts(flat[at::width]) for at in range(width)], lines, broken
