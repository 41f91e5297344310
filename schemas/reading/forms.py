"""The cells of a table in any of its forms."""

from schemas.reading.body import Report
from schemas.reading.cells import Cells
from schemas.reading.delimited import read_csv
from schemas.reading.rows import read_rows
from schemas.reading.sheet import read_sheet
from schemas.tables import CsvTable, RowsTable, SheetTable, Table


def read_cells(table: Table, report: Report) -> Cells:
    """Raises `Unreadable`."""
    if isinstance(table, RowsTable):
        return read_rows(table.root)
    if isinstance(table, SheetTable):
        return read_sheet(table.cells, table.decimal, report)
    assert isinstance(table, CsvTable), "A dataset is replaced by its content as it is parsed."
    return read_csv(table.csv, table.decimal, report)
