"""From the bytes of a file, uploaded or on disk, to the table that a spec would carry."""

from contextlib import suppress

from charset_normalizer import from_bytes

from schemas.reading.cells import Unreadable
from schemas.reading.workbook import Workbook
from schemas.tables import CsvTable, FileTable, Mark, SheetTable

# Given every code page, a few accents in a table of numbers are usually guessed wrong.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def open_file(content: bytes) -> Workbook | str:
    """Raises `Unreadable`. What a file is shows in its content, whatever it is called."""
    if content.startswith(_ZIP):
        return Workbook(content)
    if content.startswith(_OLD_OFFICE):
        raise Unreadable("The file is an xls workbook, or has a password. Save it as plain xlsx.")
    # Text that is valid UTF-8 is UTF-8, however odd its signs look to a guesser.
    with suppress(UnicodeDecodeError):
        if b"\0" not in content:
            return content.decode("utf-8-sig")
    best = from_bytes(content, cp_isolation=ENCODINGS).best()
    if best is None or "\0" in str(best):
        raise Unreadable("The file is not text in a known encoding. Save it as CSV UTF-8, or xlsx.")
    return str(best)


def table_in(file: Workbook | str, sheet: str | None, decimal: Mark | None) -> FileTable:
    """Raises `Unreadable`."""
    if isinstance(file, Workbook):
        return SheetTable.model_construct(cells=file.grid(file.choose(sheet)), decimal=decimal)
    if sheet is not None:
        raise Unreadable("The file is text, so it has no sheets. Leave out the sheet.")
    return CsvTable.model_construct(csv=file, decimal=decimal)
