"""The cells of a worksheet, whose numbers are numbers already."""

from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from schemas.reading.body import Report, checked_cells, text_of
from schemas.reading.cells import Cells, Unreadable, check_distinct, check_size
from schemas.reading.labels import label_of
from schemas.reading.layout import SAMPLE_LINES, Record, check_named, header_position


def read_sheet(rows: list[list[Any]], decimal: str | None, report: Report) -> Cells:
    width = max(map(len, rows), default=0)
    check_size(len(rows) - 1, width)
    records = (_record(row, line) for line, row in enumerate(rows, 1))
    sample = list(islice((record for record in records if record.filled), SAMPLE_LINES))
    if not sample:
        raise Unreadable("The table is empty.")
    header = sample[header_position(sample)]
    check_named(header, header.end)

    # The header goes in too, so that every column is as wide as the widest row.
    columns = [list(column) for column in zip_longest(*rows[header.end - 1 :])]
    headers = [label_of(column.pop(0)) for column in columns]
    check_distinct(headers, header.end)
    lines = np.arange(header.end + 1, len(rows) + 1)
    body = (columns, lines, np.zeros(len(lines), bool))
    # A sheet says nothing of how numbers that were typed as text are written.
    return replace(checked_cells(headers, header.end, body, report), decimal=decimal)


def _record(row: list[Any], line: int) -> Record:
    cells = list(map(text_of, row))
    return Record(cells, list(filter(None, cells)), line)
