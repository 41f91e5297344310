"""What every form of table is read into, and the limits that hold for all of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from schemas.results import Bools, Ints

MAX_ROWS = 2_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 50_000_000

type Text = Any
"""An Arrow array of strings, with no nulls."""
type Column = Text | list[Any]
"""Text as it stood in a file, or values that came with types of their own."""


@dataclass(frozen=True)
class Cells:
    columns: Mapping[str, Column]
    lines: Ints
    broken: Bools
    """Rows whose cells may lie in the wrong columns. Each has had its fault."""
    decimal: str | None = None
    """The decimal mark, if it is known without looking at the cells."""
    usual_decimal: str | None = None
    """The mark that 1.234 is taken to have when no cell of the table shows which is meant."""
    usual_grouping: str | None = None
    """The mark that separates thousands where files of this kind are made."""
    origins: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a column that was gathered from several, the header that each row has in the file."""


def cell_at(column: Column, row: int) -> Any:
    return column[row] if isinstance(column, list) else column[int(row)].as_py()


class Unreadable(Exception):
    """A fault that leaves nothing of a table to check."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def check_size(rows: int, columns: int) -> None:
    sizes = (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    )
    for size, limit, unit in sizes:
        if size > limit:
            raise Unreadable(f"The table has {size:,} {unit}; the limit is {limit:,}.")


def check_distinct(headers: Sequence[str], line: int | None) -> None:
    repeated = [name for name, count in Counter(headers).items() if name and count > 1]
    if repeated:
        names = ", ".join(map(repr, repeated[:10]))
        raise Unreadable(f"More than one column is called {names}. Give each its own name.", line)
