from schemas.faults import Faults
from schemas.frame import read_table
from schemas.tables import CsvTable, RowsTable


def frame_of(table, **options):
    """The frame of CSV text or of rows, and the list that gathers its faults."""
    faults = Faults()
    form = CsvTable(csv=table, **options) if isinstance(table, str) else RowsTable(table)
    return read_table(form, ("data",), faults), faults.found
