"""A table as read: named columns, each turned into labels or numbers on request."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np

from schemas.faults import MAX_ALIKE, Faults, Loc, shown
from schemas.reading.body import Report
from schemas.reading.cells import Cells, Unreadable, cell_at
from schemas.reading.forms import read_cells
from schemas.reading.labels import clean_label, distinct_labels, header_key, label_of, lookalikes
from schemas.reading.numbers import DecimalMark, marks_shown, read_numbers
from schemas.results import Bools, Floats, Ints
from schemas.tables import Table

_HEADERS_LISTED = 30
_STARTS_AS_NUMBER = re.compile(r"\W*\d|#|[+-]?inf(inity)?$", re.IGNORECASE)


class Frame:
    """Faults in cells go to `faults`, so a caller reads on and raises once."""

    def __init__(self, cells: Cells, loc: Loc, faults: Faults) -> None:
        self.lines = cells.lines
        """Each row's line in the file, or its place in the list, from 1."""
        self.loc = loc
        self.faults = faults
        self._columns = cells.columns
        self._broken = cells.broken
        self._origins = cells.origins
        in_table = cache(partial(marks_shown, cells.columns.values()))
        self._decimal = DecimalMark(cells.decimal, cells.usual_decimal, in_table)
        self._grouping = cells.usual_grouping
        self._role_of: dict[str, str] = {}
        self._alike: dict[str, list[str]] = defaultdict(list)
        for header in cells.columns:
            self._alike[header_key(header)].append(header)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def intact(self) -> bool:
        """False if some row had its fault as the table was read, and so gives NaN in silence."""
        return not self._broken.any()

    @property
    def headers(self) -> list[str]:
        return list(self._columns)

    def find(self, name: str) -> str | None:
        """The one header that means `name`, whatever its case and stray spaces.

        To give a column a role use `roles`, which sees that no other role has it.
        """
        if (exact := clean_label(name)) in self._columns:
            return exact
        alike = self._alike.get(header_key(name), [])
        if len(alike) > 1:
            self._column_fault(name, f"{shown(name)} could be any of the columns {alike}.")
        return alike[0] if len(alike) == 1 else None

    def roles(self, roles: Iterable[str], columns: Mapping[str, str]) -> dict[str, str] | None:
        """The header of each role, or None after a fault for each that has none of its own."""
        found = {role: self._claim(role, columns) for role in roles}
        present = {role: header for role, header in found.items() if header is not None}
        return present if len(present) == len(found) else None

    def _claim(self, role: str, columns: Mapping[str, str]) -> str | None:
        name = columns.get(role, role)
        alike = self._alike.get(header_key(name), [])
        if role in columns and clean_label(name) in alike:
            alike = [clean_label(name)]
        elif len(alike) > 1:
            alike = [header for header in alike if header not in columns.values()] or alike
        if not alike:
            listed = ", ".join(map(shown, islice(self._columns, _HEADERS_LISTED)))
            more = " and more" * (len(self._columns) > _HEADERS_LISTED)
            problem = f"There is no column {shown(name)}. The table has {listed or 'none'}{more};"
        elif len(alike) > 1:
            problem = f"{role} could be any of the columns {alike};"
        elif (other := self._role_of.setdefault(alike[0], role)) != role:
            problem = f"The column {shown(alike[0])} cannot be both {other} and {role};"
        else:
            return alike[0]
        fix = f'name the right one with "columns": {{"{role}": "..."}}.'
        self._column_fault(name, f"{problem} {fix}")
        return None

    def _column_fault(self, name: str, message: str) -> None:
        self.faults.add(self.loc, message, column=name)

    def fault(self, rows: Bools, header: str | None, message: str) -> None:
        """One fault for each marked row, up to `MAX_ALIKE`, then one that counts the rest."""
        self._fault_each(rows, header, lambda _: message)

    def _fault_each(self, rows: Bools, header: str | None, message: Callable[[int], str]) -> None:
        marked = np.flatnonzero(rows & ~self._broken)
        origins = self._origins.get(header or "")
        _report(
            self.faults,
            self.loc,
            self.lines[marked],
            lambda nth: message(int(marked[nth])),
            lambda nth: origins[marked[nth]] if origins else header,
        )

    def _cell(self, header: str, row: int) -> Any:
        return cell_at(self._columns[header], row)

    def labels(self, header: str, *, optional: bool = False) -> list[str]:
        """Text, never numbers. An empty cell gives '', and is a fault unless `optional`."""
        names, codes = self.coded(header, optional=optional)
        return np.array(names, object)[codes].tolist()

    def coded(self, header: str, *, optional: bool = False) -> tuple[tuple[str, ...], Ints]:
        """As `labels`, for long tables: the distinct ones, sorted, and each row's place in them."""
        spellings, spelling = distinct_labels(self._columns[header])
        names = tuple(sorted(set(spellings)))
        place = {name: at for at, name in enumerate(names)}
        codes = np.array([place[each] for each in spellings], np.int64)[spelling]

        def no_label(row: int) -> str:
            cell = self._cell(header, row)
            if isinstance(cell, list | dict):
                return f"{header} must be text or a number, not {shown(cell)}."
            return f"{header} is empty."

        if "" in place and not optional:
            self._fault_each(codes == place[""], header, no_label)
        if twins := dict(lookalikes(dict.fromkeys(spellings))):
            self._fault_each(
                np.array([name in twins for name in names])[codes],
                header,
                lambda row: (
                    f"{shown(names[codes[row]])} and {shown(twins[names[codes[row]]])} look alike "
                    "but are typed differently. Spell them alike, or give them clearly different "
                    "names."
                ),
            )
        return names, codes

    def numbers(self, header: str, *, optional: bool = False, counts: bool = False) -> Floats:
        """Finite numbers. Any other cell gives NaN, and is a fault unless empty and `optional`.

        NA and its kin count as empty. A ragged row gives NaN too; `read_table` added its fault.
        That they are `counts` can settle what 1,472 means.
        """
        mark = replace(self._decimal, grouping=self._grouping) if counts else self._decimal
        numbers = read_numbers(self._columns[header], mark)
        unread = np.isnan(numbers.values)
        if unread.any():
            if not optional:
                self._fault_each(numbers.missing, header, partial(self._no_number, header))
            unread &= ~numbers.missing
            for rows, why in numbers.doubts:
                self._fault_each(rows & unread, header, partial(self._in_doubt, header, why))
                unread &= ~rows
            self._fault_each(unread, header, partial(self._no_number, header))
        numbers.values[self._broken] = np.nan
        return numbers.values

    def filled(self, header: str) -> Bools:
        """The cells that are neither empty nor NA. It adds no faults."""
        return ~read_numbers(self._columns[header], self._decimal).missing

    def holds_numbers(self, header: str) -> bool:
        """Whether any cell is a number. It adds no faults."""
        return not np.isnan(read_numbers(self._columns[header], self._decimal).values).all()

    def is_prose(self, header: str) -> bool:
        """Whether the column holds words or nothing, and not even a number that went wrong."""
        if _STARTS_AS_NUMBER.match(label_of(self._cell(header, 0))):
            return False
        column = self._columns[header]
        cells = column if isinstance(column, list) else column.unique().to_pylist()
        return not any(_STARTS_AS_NUMBER.match(label_of(cell)) for cell in cells)

    def _in_doubt(self, header: str, why: str, row: int) -> str:
        return f"{header} is {shown(self._cell(header, row))}, {why}"

    def _no_number(self, header: str, row: int) -> str:
        cell = self._cell(header, row)
        text = cell.strip() if isinstance(cell, str) else None
        if cell is None or text == "":
            return f"{header} is empty."
        fix = ""
        if text and text.endswith("%"):
            fix = " Write a percentage as a proportion, such as 0.12."
        elif text and any(map(str.isdigit, text)):
            fix = " Write the digits 0 to 9 alone, with any minus sign in front."
        return f"{header} must be a number, not {shown(cell)}.{fix}"


def _report(
    faults: Faults,
    loc: Loc,
    lines: Ints,
    message: Callable[[int], str],
    header: Callable[[int], str | None] = lambda _: None,
) -> None:
    for nth, line in enumerate(lines[:MAX_ALIKE].tolist()):
        faults.add(loc, message(nth), row=line, column=header(nth))
    if len(lines) > MAX_ALIKE:
        rest = f"From here to row {lines[-1]}, {len(lines) - MAX_ALIKE:,} more like this:"
        line, column = int(lines[MAX_ALIKE]), header(MAX_ALIKE)
        faults.add(loc, f"{rest} {message(MAX_ALIKE)}", row=line, column=column)


def read_table(
    table: Table, loc: Loc, faults: Faults, reshape: Callable[[Cells, Report], Cells] | None = None
) -> Frame | None:
    """None, after a fault, if the table has no usable rows."""
    report = partial(_report, faults, loc)
    try:
        cells = read_cells(table, report)
        if reshape is not None:
            cells = reshape(cells, report)
    except Unreadable as error:
        faults.add(loc, str(error), row=error.line)
        return None
    return None if cells.broken.all() else Frame(cells, loc, faults)
