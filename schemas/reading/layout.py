"""Where a CSV file's header is and what separates its cells, judged from its first lines."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from schemas.reading.cells import MAX_COLUMNS, Unreadable
from schemas.reading.labels import clean_label

# The comma comes last and so loses ties: it also turns up in numbers and in prose.
DELIMITERS = "\t;|,"
SAMPLE_LINES = 30
SHEET_COLUMNS = 16_384
"""A spreadsheet can pad every line with this many empty cells."""

_SEP_LINE = re.compile(r'"?sep=([^\w\n"])"?[,;\t ]*\r?\n', re.IGNORECASE | re.ASCII)
# The comma in a WinBUGS header, as in r[,1], separates nothing.
_IN_INDEX = re.compile(r"(?<=\[),(?= ?\d+\])")
_INDEX_COMMA = "\ue000"
_NUMBER = re.compile(r"[-+−£$€ ]*[.,]?\d[\d.,\s]*(?:[eE][-+]?\d+)?[£$€]?")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    headers: list[str]
    """Empty for a column that has no name."""
    header_line: int
    body_start: int
    """The offset in the text of the line after the header."""


@dataclass(frozen=True)
class Record:
    cells: list[str]
    filled: list[str]
    end: int
    """Where it ends: an offset in a text, or a row of a sheet."""

    def has_numbers(self) -> bool:
        return any(map(_NUMBER.fullmatch, self.filled))


def looks_numeric(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def find_layout(text: str) -> Layout:
    """Every line of `text` ends in LF or CR LF."""
    declared = _SEP_LINE.match(text)
    start = declared.end() if declared else 0
    if declared and declared[1].isascii():
        delimiters = [declared[1]]
    else:
        filled_lines = (line for line, _ in _lines(text, start) if line.strip())
        sample = "".join(islice(filled_lines, SAMPLE_LINES))
        delimiters = [each for each in DELIMITERS if each in sample or each == ";"]
    readings = {each: records for each in delimiters if (records := _sample(text, start, each))}
    if not readings:
        raise Unreadable("The table is empty.")
    header_at = {each: header_position(records) for each, records in readings.items()}
    delimiter = max(readings, key=lambda each: _merit(readings[each][header_at[each] :]))
    header = readings[delimiter][header_at[delimiter]]
    line = text.count("\n", 0, header.end - 1) + 1
    check_named(header, line)
    headers = [clean_label(cell.replace(_INDEX_COMMA, ",")) for cell in header.cells]
    return Layout(delimiter, headers, line, header.end)


def check_named(header: Record, line: int) -> None:
    if all(map(looks_numeric, header.filled)):
        raise Unreadable("The table starts with numbers. Add a line that names the columns.", line)


def _lines(text: str, start: int) -> Iterator[tuple[str, int]]:
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield _IN_INDEX.sub(_INDEX_COMMA, text[start:end]), end
        start = end


def _sample(text: str, start: int, delimiter: str) -> list[Record]:
    """The first records that are not empty."""
    end = start

    def lines() -> Iterator[str]:
        nonlocal end
        for line, line_end in _lines(text, start):
            if line.count(delimiter) > 2 * SHEET_COLUMNS:
                raise Unreadable(f"The table has more than the limit of {MAX_COLUMNS:,} columns.")
            end = line_end
            yield line

    records: list[Record] = []
    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            if filled := list(filter(None, map(str.strip, cells))):
                records.append(Record(cells, filled, end))
            if len(records) == SAMPLE_LINES:
                break
    except csv.Error:
        pass  # An overlong cell: the wrong delimiter, or a fault that reading the body reports.
    return records


def header_position(records: list[Record]) -> int:
    """Titles and notes above the header fill fewer cells than the table's rows do."""
    usual = median_high(len(record.filled) for record in records)
    at = next(at for at, record in enumerate(records) if 2 * len(record.filled) > usual)
    while (
        at + 1 < len(records)
        and len(records[at + 1].filled) > len(records[at].filled)
        and not records[at + 1].has_numbers()
    ):
        at += 1
    if at and records[at].has_numbers():
        above = records[at - 1]
        if (len(above.filled) > 1 or not above.cells[0]) and not above.has_numbers():
            return at - 1  # A header with too few names, rather than a title.
    return at


def _merit(records: list[Record]) -> tuple[bool, bool, bool, int]:
    """How much a header and the records below it look like a table."""
    header, *rows = records
    return (
        not all(map(looks_numeric, header.filled)),
        len(header.cells) > 1,
        not header.has_numbers(),
        sum(len(row.filled) <= len(header.cells) <= len(row.cells) for row in rows),
    )
