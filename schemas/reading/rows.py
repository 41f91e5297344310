"""The cells of a list of row objects."""

from itertools import chain
from typing import Any

import numpy as np

from schemas.reading.cells import Cells, Unreadable, check_distinct, check_size
from schemas.reading.labels import clean_label


def read_rows(rows: list[dict[str, Any]]) -> Cells:
    """A key that a row lacks is an empty cell."""
    if not rows:
        raise Unreadable("The table has no rows.")
    check_size(len(rows), len(rows[0]))
    keys = dict.fromkeys(chain.from_iterable(rows))
    check_size(len(rows), len(keys))
    headers = [clean_label(key) for key in keys]
    check_distinct(headers, None)
    columns = {
        header: [row.get(key) for row in rows]
        for header, key in zip(headers, keys, strict=True)
        if header
    }
    return Cells(columns, np.arange(1, len(rows) + 1), np.zeros(len(rows), bool), usual_decimal=".")
