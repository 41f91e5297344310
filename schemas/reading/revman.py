"""What a RevMan export has besides its studies: headings, totals, and the groups' names."""

import re
from typing import Any

from schemas.faults import shown
from schemas.reading.body import count_of, text_of
from schemas.reading.cells import Unreadable
from schemas.reading.labels import label_of

type Study = dict[str, list[Any]]
"""Columns with a cell for each row of the file."""
type Arms = dict[str, dict[int, str]]
"""For each role, the header of each arm."""

_ANALYSIS = ("comparison number", "outcome number", "analysis group", "analysis number")
_NAMES = ("name", "study or subgroup", "study", "study id")
_ONLY_IN_HEADINGS = ("data type", "df")
_TOTAL = re.compile(r"(?:sub)?total\W+9\d ?%", re.IGNORECASE)
_LONGEST_SUM = 500


def words(header: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", header.casefold()))


def _texts(shared: Study) -> dict[str, list[str]]:
    return {words(name): list(map(label_of, column)) for name, column in shared.items()}


def group_labels(arms: Arms, table: Study, shared: Study) -> list[list[str]]:
    """RevMan's first group is the experimental one; in WinBUGS code it is mostly the control."""
    count = len(next(iter(table.values())))
    headers = [words(header) for by_arm in arms.values() for header in by_arm.values()]
    is_revman = any(header.startswith("total") or not header[-1].isdigit() for header in headers)
    defaults = ("Experimental", "Control") if is_revman else ("1", "2")
    texts = _texts(shared)
    labels = []
    for arm, label in enumerate(defaults, 1):
        column = []
        for cell in texts.get(f"group label {arm}", [""] * count):
            label = cell or label  # It stands in the heading above the studies.
            column.append(label)
        labels.append(column)
    return labels


def study_rows(arms: Arms, table: Study, shared: Study) -> tuple[list[int], dict[int, str]]:
    """The rows that are not headings, and a fault for any of them that sums up others."""
    texts = _texts(shared)
    count = len(next(iter(table.values())))
    rows = [row for row in range(count) if not _is_heading(texts, row)]
    if rows and "END" in [text_of(column[rows[-1]]) for column in table.values()][:1]:
        rows.pop()
    analyses = {tuple(texts[name][row] for name in _ANALYSIS if name in texts) for row in rows}
    if len(analyses) > 1:
        raise Unreadable(
            f"The export holds {len(analyses)} analyses, which must not be pooled. Export one "
            "outcome of one comparison, or delete the other rows."
        )
    names = next((texts[name] for name in _NAMES if name in texts), [""] * count)
    sums = [row for row in rows if _TOTAL.match(names[row])]
    if "events" in arms and "n" in arms:
        counts = [table[header] for role in ("events", "n") for header in arms[role].values()]
        # Only RevMan itself puts a heading over a single study.
        sums += _heading_sums(rows, counts, 1 if "name" in texts else 2)
        sums += _heading_sums(rows[::-1], counts, 2)
    message = "The row {} sums up others. Remove it."
    return rows, {row: message.format(shown(names[row])) for row in sums}


def _is_heading(texts: dict[str, list[str]], row: int) -> bool:
    """RevMan 5 opens each comparison, outcome and subgroup with a row of its own."""
    if "outcome number" not in texts:
        return False
    numbers = [texts[name] for name in (*_ANALYSIS, "subgroup number") if name in texts]
    opens = row == 0 or any(column[row] != column[row - 1] for column in numbers)
    marks = [texts[name] for name in _ONLY_IN_HEADINGS if name in texts]
    return opens and (
        texts["outcome number"][row] == "0" or any(each[row] and "" in each for each in marks)
    )


def _heading_sums(rows: list[int], columns: list[list[Any]], fewest: int) -> list[int]:
    """Headings that nothing marks as such: all their counts are those of the next rows."""
    counts = [[count_of(column[row]) for column in columns] for row in rows]
    found = []
    for at, left in enumerate(counts):
        for parts, below in enumerate(counts[at + 1 : at + _LONGEST_SUM] if all(left) else (), 1):
            left = [whole - part for whole, part in zip(left, below, strict=True)]
            if not any(left) and parts >= fewest:
                found.append(rows[at])
            if min(left) <= 0:
                break
    return found
