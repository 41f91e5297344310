"""How much memory a worksheet will take, found before it is parsed.

The parser allocates the whole rectangle, however few of its cells hold anything, and copies a
shared text for each cell that has it. A failed allocation ends the process.
"""

import re
from functools import cache
from xml.parsers import expat

from schemas.reading.cells import MAX_CELLS, Unreadable

# As spreadsheets write it: the address comes first, is no further than AZ999999, and is the only r.
_PLAIN_CELL = re.compile(rb'<c r="A?[A-Z][0-9]{1,6}"(?: (?:[st]|cm|vm|ph)="\w*+")*+/?>')
_ANY_CELL = re.compile(rb"[<:]c[\s/>]")
_ADDRESS = re.compile(r"([A-Za-z]{0,8})([0-9]{1,12})")
_TEXT_END = re.compile(rb"</(?:\w+:)?si\s*>|<(?:\w+:)?si\s*/>")
_TEXT_USE = re.compile(rb"""t\s*=\s*["']s["'][^<>]*+>\s*+<(?:\w+:)?v[^<>]*+>\s*+(\d{1,12})""")
_SHORT_TEXT = 100


def text_sizes(shared_strings: bytes) -> list[int]:
    return list(map(len, _TEXT_END.split(shared_strings)))


def repeated_text(xml: bytes, sizes: list[int]) -> int:
    """The bytes that long shared texts take, once each cell has its own copy."""
    long = {at: size for at, size in enumerate(sizes) if size > _SHORT_TEXT}
    return sum(long.get(int(use[1]), 0) for use in _TEXT_USE.finditer(xml)) if long else 0


def check_span(xml: bytes) -> None:
    """Raises `Unreadable`, or `expat.ExpatError` for text that is not XML."""
    if not _ANY_CELL.search(_PLAIN_CELL.sub(b"", xml)):
        return
    rows, columns = _span(xml)
    if rows * columns > MAX_CELLS:
        raise Unreadable(
            f"A sheet has values as far as row {rows:,} and column {columns:,}; the limit is "
            f"{MAX_CELLS:,} cells. Remove any stray value far from the table."
        )


def _span(xml: bytes) -> tuple[int, int]:
    """A cell that is only formatted has no element inside it. One with no address is the next."""
    row = column = cell_row = rows = columns = 0
    column_number = cache(_column_number)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, cell_row, rows, columns
        tag = tag.rpartition(":")[2]
        if tag in ("c", "row"):
            address = _ADDRESS.fullmatch(attributes["r"]) if "r" in attributes else None
            if address is None and "r" in attributes:
                raise ValueError("a cell has no proper address")
            if tag == "row":
                row, column = int(address[2]) if address else row + 1, 0
            else:
                cell_row = int(address[2]) if address else row
                column = column_number(address[1]) if address else column + 1
        elif tag in ("v", "is"):
            rows, columns = max(rows, cell_row), max(columns, column)

    def refuse(*_: object) -> None:
        raise ValueError("a sheet declares a document type")

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.StartDoctypeDeclHandler = refuse
    parser.Parse(xml, True)
    return rows, columns


def _column_number(letters: str) -> int:
    return sum((ord(it) - 64) * 26**place for place, it in enumerate(reversed(letters.upper())))
