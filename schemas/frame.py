"""A table as read: named columns, each turned into labels or numbers on request."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from schemas.faults import Faults, Loc
from schemas.results import Bools, Floats, Ints
from schemas.tables import CsvTable, RowsTable


@dataclass(frozen=True)
class Frame:
    """Faults in cells go to `faults`, so a caller reads on and raises once."""

    cells: Mapping[str, Sequence[Any]]
    lines: Ints
    """Each row's line in the file, or its place in the list, from 1."""
    loc: Loc
    faults: Faults

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def headers(self) -> list[str]:
        return list(self.cells)

    def find(self, name: str) -> str | None:
        """The header that means `name`, whatever its case and stray spaces."""
        if name in self.cells:
            return name
        wanted = name.strip().casefold()
        return next((header for header in self.cells if header.casefold() == wanted), None)

    def roles(self, roles: Iterable[str], columns: Mapping[str, str]) -> dict[str, str] | None:
        """The header of each role, or None after a fault for each that is missing."""
        found = {role: self.find(columns.get(role, role)) for role in roles}
        for role in (role for role, header in found.items() if header is None):
            self.faults.add(
                self.loc,
                f"There is no column {columns.get(role, role)!r}. The table has {self.headers}; "
                f'name the right one with "columns": {{"{role}": "..."}}.',
                column=columns.get(role, role),
            )
        present = {role: header for role, header in found.items() if header is not None}
        return present if len(present) == len(found) else None

    def fault(self, rows: Bools, header: str | None, message: str) -> None:
        """One fault for each marked row."""
        for line in self.lines[rows].tolist():
            self.faults.add(self.loc, message, row=line, column=header)

    def labels(self, header: str) -> list[str]:
        """Text, never numbers. An empty cell is a fault, and gives ''."""
        labels = ["" if cell is None else str(cell).strip() for cell in self.cells[header]]
        self.fault(np.array([not label for label in labels], bool), header, f"{header} is empty.")
        return labels

    def numbers(self, header: str, *, optional: bool = False) -> Floats:
        """Finite numbers. Any other cell gives NaN, and is a fault unless empty and `optional`."""
        numbers = np.full(len(self), np.nan)
        for row, cell in enumerate(self.cells[header]):
            problem = None
            if cell is None or cell == "":
                problem = None if optional else f"{header} is empty."
            else:
                try:
                    numbers[row] = float(str(cell))
                except ValueError:
                    numbers[row] = np.nan
                if not np.isfinite(numbers[row]):
                    numbers[row], problem = np.nan, f"{header} must be a number, not {cell!r}."
            if problem:
                self.faults.add(self.loc, problem, row=int(self.lines[row]), column=header)
        return numbers


def read_table(table: RowsTable | CsvTable, loc: Loc, faults: Faults) -> Frame | None:
    """None, after a fault, if the table has no usable rows."""
    if isinstance(table, CsvTable):
        reader = csv.DictReader(io.StringIO(table.csv))
        numbered = [(reader.line_num, row) for row in reader]
    else:
        numbered = list(enumerate(table.root, 1))
    if not numbered:
        faults.add(loc, "The table has no rows.")
        return None
    headers = dict.fromkeys(header for _, row in numbered for header in row)
    cells = {header: [row.get(header) for _, row in numbered] for header in headers}
    return Frame(cells, np.array([line for line, _ in numbered]), loc, faults)
