"""Result tables as CSV that a spreadsheet can open safely."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

import orjson

from schemas.results import Row

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def _cell(value: Any) -> Any:
    if isinstance(value, bool | list | dict):
        return orjson.dumps(value).decode()
    if isinstance(value, str) and _FORMULA.match(value) and not _NEGATIVE_NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def csv_lines(rows: Iterable[Iterable[Any]]) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    # Quoting all text keeps a label whole where the spreadsheet splits on semicolons too.
    plain, quoted = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_STRINGS)
    for row in rows:
        cells = [_cell(value) for value in row]
        splits = any(isinstance(cell, str) and (";" in cell or "\t" in cell) for cell in cells)
        (quoted if splits else plain).writerow(cells)
    return text.getvalue().encode()


def table_csv(rows: Sequence[Row]) -> bytes:
    if not rows:
        return b""
    columns = list({column: None for row in rows for column in row})
    return csv_lines([columns, *([row.get(column) for column in columns] for row in rows)])
