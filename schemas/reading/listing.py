"""The cells of a WinBUGS listing: `t[,1] r[,1] ... na[]`, rows with `#` comments, and `END`."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from schemas.faults import shown
from schemas.reading.arrays import texts
from schemas.reading.body import Report, checked_cells
from schemas.reading.cells import Cells, Unreadable, check_distinct, check_size

STUDY = "study"
_HEAD_CHARACTERS = 1 << 16
_NAME = r"[A-Za-z][\w.]*+\[ *+(?:, *+\d++ *+)?\]"
_HEADER = re.compile(rf"^[^\S\n]*+((?:{_NAME}[^\S\n]*+){{2,}}+)(?:#.*)?$", re.MULTILINE)


def read_listing(text: str, decimal: str | None, report: Report) -> Cells | None:
    """None if the text is no listing. Every line of `text` ends in LF or CR LF."""
    header = _HEADER.search(text[:_HEAD_CHARACTERS]) if "[" in text[:_HEAD_CHARACTERS] else None
    if header is None:
        return None
    headers = [name.replace(" ", "") for name in re.findall(_NAME, header[1])]
    header_line = text.count("\n", 0, header.start()) + 1
    check_distinct(headers, header_line)
    check_size(text.count("\n", header.end()), len(headers))

    rows, comments, lines = [], [], []
    ended = False
    for number, line in enumerate(text[header.end() :].split("\n")[1:], header_line + 1):
        data, _, comment = line.partition("#")
        cells = data.split()
        if not cells:
            continue
        if ended:
            raise Unreadable(f"{shown(line.strip())} comes after END. Move or remove it.", number)
        ended = data.strip().upper() == "END"
        if not ended:
            tabbed = data.rstrip(" \r").split("\t")
            keeps_gaps = len(cells) < len(headers) <= len(tabbed) and " " not in data.strip()
            rows.append(cells if not keeps_gaps else _less_empty_tail(tabbed, len(headers)))
            comments.append(" ".join(comment.strip("# \t").split()))
            lines.append(number)

    ragged = [row for row, cells in enumerate(rows) if len(cells) != len(headers)]
    broken = np.zeros(len(rows), bool)
    broken[ragged] = True
    numbers = np.array(lines, np.int64)
    report(
        numbers[broken],
        lambda nth: (
            f"The line has {len(rows[ragged[nth]])} values, but the header has {len(headers)}. "
            "Write NA for an arm that the study lacks, and # before a study's name."
        ),
    )
    columns = [
        texts([row[at] if at < len(row) else "" for row in rows]) for at in range(len(headers))
    ]
    body = ([*columns, texts(_studies(comments))], numbers, broken)
    cells_read = checked_cells([*headers, STUDY], header_line, body, report)
    return replace(cells_read, decimal=decimal, usual_decimal=".")


def _less_empty_tail(cells: list[str], width: int) -> list[str]:
    return cells if "".join(cells[width:]).strip() else cells[:width]


def _studies(comments: list[str]) -> list[str]:
    """A study is called by its comment and, if that does not single it out, by its place."""
    uses = Counter(comments)
    return [
        comment if comment and uses[comment] == 1 else f"{comment} ({at})" if comment else str(at)
        for at, comment in enumerate(comments, 1)
    ]
