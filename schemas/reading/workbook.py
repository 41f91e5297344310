"""The sheets of an xlsx file."""

import datetime
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any
from xml.parsers.expat import ExpatError
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from schemas.faults import shown
from schemas.reading.cells import MAX_CELLS, Unreadable
from schemas.reading.labels import header_key
from schemas.reading.span import check_span, repeated_text, text_sizes

MAX_UNPACKED_BYTES = 512 << 20
MAX_PARTS = 10_000

type Grid = list[list[Any]]


class Workbook:
    def __init__(self, content: bytes) -> None:
        with _opening():
            self._book = CalamineWorkbook.from_filelike(_unpacked(content))
        sheets = [s for s in self._book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        self.names = [sheet.name for sheet in sheets]
        self._visible = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]
        self._grids: dict[str, Grid] = {}
        self._cells_read = 0

    def tables(self) -> list[str]:
        """The visible sheets that hold more than a line or a column of notes."""

        def is_table(grid: Grid) -> bool:
            wide = (row for row in grid if len(row) - row.count(None) > 1)
            return len(list(islice(wide, 2))) == 2

        tables = [name for name in self._visible if is_table(self.grid(name))]
        return tables or [name for name in self._visible if self.grid(name)]

    def choose(self, sheet: str | None) -> str:
        if sheet is not None:
            for name in sorted(self.names, key=lambda name: name != sheet):
                if header_key(name) == header_key(sheet):
                    return name
            raise Unreadable(f"There is no sheet {shown(sheet)}. The workbook has {self.names}.")
        tables = self.tables()
        if len(tables) > 1:
            raise Unreadable(
                f"The workbook has a table on each of the sheets {tables}. Choose one, as in "
                f'"sheet": "{tables[0]}".'
            )
        if not tables:
            raise Unreadable("The workbook's visible sheets are empty.")
        return tables[0]

    def grid(self, name: str) -> Grid:
        """JSON values from cell A1 on, so that a row's place is its number in the sheet."""
        if name not in self._grids:
            with _opening():
                sheet = self._book.get_sheet_by_name(name, load_merged_cells=True)
                last_row, last_column = sheet.end or (0, 0)
                self._count((last_row + 1) * (last_column + 1))
                rows = sheet.to_python(False, preserve_errors=True, empty_as_none=True)
            grid = [list(map(_plain, row)) for row in rows]
            for (top, left), (bottom, right) in sheet.merged_cell_ranges:
                # A study's name that is merged down over its arms holds for each of them.
                if left == right <= last_column and top <= last_row:
                    below = grid[top + 1 : bottom + 1]
                    self._count(len(below))
                    for row in below:
                        row[left] = grid[top][left]
            self._grids[name] = grid
        return self._grids[name]

    def _count(self, cells: int) -> None:
        self._cells_read += cells
        if self._cells_read > MAX_CELLS:
            raise Unreadable(f"The workbook's sheets span over {MAX_CELLS:,} cells, the limit.")


def _plain(cell: Any) -> Any:
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    if type(cell) is str:
        return cell.replace("\0", "")  # Excel shows nothing for it, and a spec cannot hold it.
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, datetime.date | datetime.time | datetime.timedelta):
        return str(cell)
    return cell


@contextmanager
def _opening() -> Iterator[None]:
    try:
        yield
    except (
        *(BadZipFile, CalamineError, ExpatError, zlib.error),
        *(EOFError, LookupError, OSError, OverflowError, RuntimeError, ValueError),
    ) as error:
        raise Unreadable(f"The workbook is damaged ({error}). Save it again as xlsx.") from None


def _unpacked(content: bytes) -> io.BytesIO:
    """The same archive with nothing compressed, so that the parser gets only what was measured."""
    plain = io.BytesIO()
    with ZipFile(io.BytesIO(content)) as packed, ZipFile(plain, "w") as unpacked:
        if "xl/workbook.xml" not in packed.namelist():
            raise Unreadable("The file is a zip file, but no workbook. Save it as xlsx or CSV.")
        parts = {p.filename: p for p in packed.infolist() if p.filename.endswith((".xml", ".rels"))}
        size = sum(part.file_size for part in parts.values())
        _check_size(size, len(parts))
        texts: list[int] = []
        for name in sorted(parts, key=lambda name: "sharedstrings" not in name.lower()):
            if parts[name].compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise BadZipFile("unusual compression")
            with packed.open(parts[name]) as stream:
                xml = stream.read(parts[name].file_size)
            if "sharedstrings" in name.lower():
                texts = texts or text_sizes(xml)
            if b"sheetData" in xml:
                check_span(xml)
                size += repeated_text(xml, texts)
                _check_size(size, len(parts))
            unpacked.writestr(name, xml)
    plain.seek(0)
    return plain


def _check_size(size: int, parts: int) -> None:
    if size > MAX_UNPACKED_BYTES or parts > MAX_PARTS:
        raise Unreadable(
            f"The workbook unpacks to {size:,} bytes in {parts:,} parts; the limits are "
            f"{MAX_UNPACKED_BYTES:,} and {MAX_PARTS:,}. Save the table alone, as CSV."
        )
