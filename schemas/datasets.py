"""What an uploaded file must be to become a version of a dataset."""

import hashlib
from dataclasses import dataclass
from functools import partial
from typing import Any

import orjson

from schemas.faults import Fault, Faults, InvalidSpec
from schemas.frame import read_table
from schemas.reading.cells import Unreadable
from schemas.reading.files import open_file, table_in
from schemas.reading.workbook import Workbook
from schemas.tables import FileTable, Mark

_BODY = ("body",)


@dataclass(frozen=True)
class Upload:
    content: bytes
    digest: str
    """Of what the file holds, so that a workbook which was merely saved again is no news."""
    about: dict[str, Any]
    """`file_type`, `sheet`, `decimal`, `rows`, `columns` and `sheets`."""


def check_upload(content: bytes, sheet: str | None, decimal: Mark | None) -> Upload:
    """Raises `InvalidSpec` for a file in which no job could find a table."""
    try:
        file = open_file(content)
        if isinstance(file, Workbook):
            return _workbook(content, file, sheet, decimal)
        shape = _shape(table_in(file, sheet, decimal))
    except Unreadable as error:
        raise InvalidSpec([Fault(loc=_BODY, row=error.line, message=str(error))]) from None
    about = {"file_type": "csv", "sheet": None, "decimal": decimal, **shape, "sheets": {}}
    return Upload(content, _digest(file, decimal), about)


def _workbook(content: bytes, book: Workbook, sheet: str | None, decimal: Mark | None) -> Upload:
    table = partial(table_in, book, decimal=decimal)
    tables = book.tables()
    chosen = None if sheet is None and len(tables) > 1 else book.choose(sheet)
    sheets, faults = {}, Faults()
    for name in dict.fromkeys([*tables, *filter(None, [chosen])]):
        try:
            sheets[name] = _shape(table(name))
        except InvalidSpec as error:
            if name == chosen:
                raise
            faults.found += [f.model_copy(update={"loc": (*_BODY, name)}) for f in error.faults]
    if not sheets:
        faults.raise_if_any()
    shape = sheets.get(chosen or "", {"rows": None, "columns": None})
    about = {"file_type": "xlsx", "sheet": chosen, "decimal": decimal, **shape, "sheets": sheets}
    grids = {name: book.grid(name) for name in book.names}
    return Upload(content, _digest(grids, chosen, decimal), about)


def _shape(table: FileTable) -> dict[str, Any]:
    faults = Faults()
    frame = read_table(table, _BODY, faults)
    faults.raise_if_any()
    assert frame is not None
    return {"rows": len(frame), "columns": frame.headers}


def _digest(*parts: Any) -> str:
    return hashlib.sha256(orjson.dumps(parts)).hexdigest()
