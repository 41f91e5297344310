"""The result as an Excel workbook. Text is always written as text, never as a formula."""

import io
from collections.abc import Iterable, Sequence
from tempfile import TemporaryDirectory
from typing import Any

import orjson
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_rowcol_to_cell

from reports import diagnostics
from reports.kinds import presentation
from reports.stored import Stored, evenly
from reports.wording import part_shown

MAX_DRAW_CELLS = 3_000_000
MAX_DRAW_COLUMNS = 3_000
_ROWS, _COLUMNS, _CHARACTERS = 1_048_575, 16_384, 32_767
"""Excel's limits, less a row for the header."""


class _Sheets:
    def __init__(self, book: Workbook) -> None:
        self.book = book
        self.bold = book.add_format({"bold": True, "quote_prefix": True})
        # The prefix keeps a label such as =1+1 as text even after its cell is edited.
        self.text = book.add_format({"quote_prefix": True})
        self.wrapped = book.add_format({"quote_prefix": True, "text_wrap": True, "valign": "top"})

    def write(self, sheet: Any, row: int, values: Iterable[Any], style: Any = None) -> None:
        for column, value in enumerate(values):
            if type(value) in (float, int):
                sheet.write_number(row, column, value)
            elif isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif value is not None:
                text = value if isinstance(value, str) else orjson.dumps(value).decode()
                text = text[:_CHARACTERS]
                if text.startswith("<r>"):  # XlsxWriter would take it for XML of its own.
                    sheet.write_rich_string(row, column, "<", "r", text[2:], style or self.text)
                else:
                    sheet.write_string(row, column, text, style or self.text)

    def table(self, name: str, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> Any:
        sheet = self.book.add_worksheet(name[:31])
        sheet.freeze_panes(1, 0)
        for column, title in enumerate(header):
            sheet.set_column(column, column, min(max(len(title) + 2, 14), 40))
        self.write(sheet, 0, header, self.bold)
        for at, row in enumerate(rows, 1):
            self.write(sheet, at, row)
        return sheet


def report_xlsx(stored: Stored) -> bytes:
    names = stored.draws.names[:MAX_DRAW_COLUMNS]
    count = min(stored.draws.count, _ROWS, MAX_DRAW_CELLS // max(len(names), 1))
    file = io.BytesIO()
    with (
        TemporaryDirectory() as folder,
        Workbook(
            file, {"constant_memory": True, "tmpdir": folder, "nan_inf_to_errors": True}
        ) as book,
    ):
        sheets = _Sheets(book)
        _about(sheets, stored, count, len(names))
        for name, rows in stored.result.tables.items():
            columns = list(dict.fromkeys(key for row in rows for key in row))[:_COLUMNS]
            sheets.table(name, columns, (map(row.get, columns) for row in rows[:_ROWS]))
        if names:
            _draws(sheets, stored, names, count)
    return file.getvalue()


def _about(sheets: _Sheets, stored: Stored, draws: int, quantities: int) -> None:
    sheet = sheets.book.add_worksheet("About")
    sheet.set_column(0, 0, 22)
    sheet.set_column(1, 1, 110)
    shown = presentation(stored.result.kind)
    methods = shown.methods(stored)
    usage = (
        "The sheet draws has one joint draw a row: take all of a model's inputs from the same row. "
        "Set the number on one_draw, and link your model to the values beneath it."
        + part_shown(draws, stored.draws.count, "draws, evenly spaced,")
        + part_shown(quantities, len(stored.draws.names), "quantities")
    )
    lines = [
        ("Name", stored.title),
        *(("Answer", sentence) for sentence in shown.answer(stored).sentences),
        *(("Warning", warning.message) for warning in stored.result.warnings),
        *[("Draws", usage)] * bool(quantities),
        *(
            ("Cut short", f"The sheet {name} lacks rows or columns that Excel has no room for.")
            for name, rows in stored.result.tables.items()
            if len(rows) > _ROWS or (rows and len(rows[0]) > _COLUMNS)
        ),
        *(("Method", text) for text in (*methods.paragraphs, *methods.equations)),
        *(
            ("Prior", f"{r[0]}: {r[1]}")
            for grid in diagnostics.priors(stored, {})
            for r in grid.rows
        ),
        ("Sampling", diagnostics.sampling(stored)),
        *diagnostics.provenance(stored),
    ]
    for at, line in enumerate(lines):
        sheets.write(sheet, at, line, sheets.wrapped)


def _draws(sheets: _Sheets, stored: Stored, names: Sequence[str], count: int) -> None:
    values = stored.columns_at(names, evenly(stored.draws.count, count)).T
    picker = sheets.book.add_worksheet("one_draw")
    sheets.table(
        "draws", ["draw", *names], ([at, *row.tolist()] for at, row in enumerate(values, 1))
    )
    last = xl_rowcol_to_cell(count, len(names), row_abs=True, col_abs=True)
    sheets.book.define_name("draws", f"=draws!$B$2:{last}")
    sheets.book.define_name("draw_number", "=one_draw!$B$1")
    picker.set_column(0, 0, 44)
    picker.set_column(1, 1, 18)
    sheets.write(picker, 0, ["Draw number", 1], sheets.bold)
    whole = {"validate": "integer", "criteria": "between", "minimum": 1, "maximum": count}
    picker.data_validation(0, 1, 0, 1, whole)
    for at, (name, first) in enumerate(zip(names, values[0].tolist(), strict=True), 1):
        sheets.write(picker, at, [name])
        picker.write_formula(at, 1, f"=INDEX(draws,draw_number,{at})", None, first)
