"""From a row a study, as WinBUGS and RevMan have it, to a row an arm."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from schemas.faults import shown
from schemas.reading.body import Report, text_of
from schemas.reading.cells import Cells, Unreadable
from schemas.reading.labels import header_key, label_of, without_zero_decimals
from schemas.reading.numbers import MISSING, DecimalMark, read_numbers
from schemas.reading.revman import Arms, Study, group_labels, study_rows, words
from schemas.results import Floats

MAX_STUDIES = 10_000

_STEMS = {
    "treatment": ("t", "trt", "treat", "treatment"),
    "events": ("r", "event", "events", "cases"),
    "n": ("n", "total"),
    "exposure": ("e", "exposure"),
    "mean": ("y", "mean"),
    **{role: (role,) for role in ("diff", "sd", "se", "time")},
}
_ROLE_OF = {stem: role for role, stems in _STEMS.items() for stem in stems}
_OUTCOMES = ("events", "mean", "diff")
# In a row of a study these describe its effect, and must not pass for an arm's own.
_OF_ARMS_ONLY = {*_STEMS.keys() - {"time"}, "ratio", "lower", "upper"}
_GROUPS = {"experimental": 1, "intervention": 1, "e": 1, "control": 2, "c": 2}
_STUDY_HEADERS = ("study", "study id", "study or subgroup", "studlab", "trial", "name", "id")
_INDEXED = re.compile(r"(.+?) *\[ *, *([0-9]{1,2}) *\]")
_NUMBERED = re.compile(r"([a-z]+) ?([0-9]{1,2})")


def as_arms(cells: Cells, report: Report, named: Mapping[str, str]) -> Cells:
    """`named` is the spec's `columns`. A table that has a row an arm already is left as it is."""
    if "treatment" in named or "treatment" in map(header_key, cells.columns):
        return cells
    arms = _arm_headers(list(cells.columns))
    if not any(role in arms for role in _OUTCOMES):
        return cells
    if len(cells.lines) > MAX_STUDIES:
        raise Unreadable(f"There are {len(cells.lines):,} studies; the limit is {MAX_STUDIES:,}.")
    table = {
        header: column if isinstance(column, list) else column.to_pylist()
        for header, column in cells.columns.items()
    }
    of_arms = {header for headers in arms.values() for header in headers.values()}
    shared: Study = {}
    for header in (header for header in table if header not in of_arms):
        name = header if header in named.values() else re.sub(r" *\[ *\]$", "", header)
        if header_key(name) not in _OF_ARMS_ONLY:
            shared.setdefault(name, table[header])

    broken = cells.broken.copy()

    def fault(problems: Mapping[int, str]) -> None:
        rows = [row for row in problems if not broken[row]]
        report(cells.lines[rows], lambda nth: problems[rows[nth]])
        broken[rows] = True

    _add_treatments(arms, table, shared)
    _add_baseline_errors(arms, table, shared, cells)
    rows, summaries = study_rows(arms, table, shared)
    fault(summaries)
    fault(_name_studies(shared, rows, named, numbered=any(map(_INDEXED.fullmatch, of_arms))))
    places, miscounted = _places(arms, table, shared, rows, cells)
    fault(miscounted)
    if not places:
        raise Unreadable("No row of the table has an arm's data.")

    def gathered(role: str) -> list[Any]:
        headers = arms[role]
        column = [table[headers[arm]][row] if arm in headers else None for row, arm in places]
        if role == "treatment":
            column = [without_zero_decimals(label_of(cell)) for cell in column]
        return [None if _is_absent(role, cell) else cell for cell in column]

    at = [row for row, _ in places]
    columns = {name: [column[row] for row in at] for name, column in shared.items()}
    return replace(
        cells,
        columns=columns | {role: gathered(role) for role in arms},
        lines=cells.lines[at],
        broken=broken[at],
        origins={role: [arms[role].get(arm, role) for _, arm in places] for role in arms},
    )


def _arm_headers(headers: list[str]) -> Arms:
    arms: Arms = defaultdict(dict)
    for header in headers:
        if (found := _role_and_arm(header)) is not None:
            role, arm = found
            if (other := arms[role].setdefault(arm, header)) != header:
                raise Unreadable(f"Both {other!r} and {header!r} give {role} for arm {arm}.")
    # WinBUGS code calls a difference from the first arm y too, and then has no y[,1].
    if "mean" in arms and 1 not in arms["mean"] and "diff" not in arms:
        arms["diff"] = arms.pop("mean")
    return dict(arms)


def _role_and_arm(header: str) -> tuple[str, int] | None:
    if indexed := _INDEXED.fullmatch(header):
        return _ROLE_OF.get(indexed[1].casefold(), indexed[1]), int(indexed[2])
    text = words(header)
    if (numbered := _NUMBERED.fullmatch(text)) and numbered[1] in _ROLE_OF:
        return _ROLE_OF[numbered[1]], int(numbered[2])
    first, _, second = text.partition(" ")
    for stem, group in ((first, second), (second, first)):
        if stem in _ROLE_OF and group in _GROUPS:
            return _ROLE_OF[stem], _GROUPS[group]
    return None


def _is_absent(role: str, cell: Any) -> bool:
    """A treatment may well be called None."""
    return text_of(cell).casefold() in (("", "na", ".") if role == "treatment" else MISSING)


def _numbers(column: list[Any], cells: Cells) -> Floats:
    return read_numbers(column, DecimalMark(cells.decimal, cells.usual_decimal, set)).values


def _add_treatments(arms: Arms, table: Study, shared: Study) -> None:
    """A table of one comparison need not name what is compared."""
    if "treatment" in arms:
        return
    if {arm for headers in arms.values() for arm in headers} - {1, 2}:
        raise Unreadable("With more than two arms, name each one's treatment: t[,1], t[,2] and on.")
    arms["treatment"] = {}
    for arm, labels in enumerate(group_labels(arms, table, shared), 1):
        header = arms["treatment"][arm] = f"Group Label {arm}"
        table[header] = labels


def _add_baseline_errors(arms: Arms, table: Study, shared: Study, cells: Cells) -> None:
    """Beside differences, V[] is the variance of the first arm's mean."""
    name = next((name for name in shared if name.casefold() == "v"), None)
    if name is not None and "diff" in arms and 1 not in arms.get("se", {1: ""}):
        variances = _numbers(shared.pop(name), cells).tolist()
        arms["se"][1] = name
        table[name] = [variance**0.5 if variance >= 0 else None for variance in variances]


def _name_studies(
    shared: Study, rows: list[int], named: Mapping[str, str], *, numbered: bool
) -> dict[int, str]:
    """Rows of one study would be taken for its further arms, and its patients counted twice."""
    by_words = {words(name): name for name in reversed(shared)}
    wanted = [words(named["study"])] if "study" in named else _STUDY_HEADERS
    name = next((by_words[each] for each in wanted if each in by_words), None)
    if name is None:
        if numbered and "study" not in named:
            place = {row: at for at, row in enumerate(rows, 1)}
            shared["study"] = [place.get(row) for row in range(max(rows, default=0) + 1)]
        return {}
    if "study" not in named and header_key(name) != "study":
        shared["study"] = shared[name]
    labels = {row: label_of(shared[name][row]) for row in rows}
    uses = Counter(labels.values())
    return {
        row: f"The study {shown(label)} has {uses[label]} rows. Give each study one row with all "
        "its arms, and a name of its own."
        for row, label in labels.items()
        if label and uses[label] > 1
    }


def _places(
    arms: Arms, table: Study, shared: Study, rows: list[int], cells: Cells
) -> tuple[list[tuple[int, int]], dict[int, str]]:
    """The row and number of each arm, and the rows whose na[] disagrees with their data."""
    numbers = sorted({arm for headers in arms.values() for arm in headers})
    name = next((name for name in shared if name.casefold() == "na"), None)
    stated = None if name is None else _numbers(shared[name], cells).tolist()

    def has(row: int, arm: int, roles: tuple[str, ...]) -> bool:
        headers = ((role, arms[role][arm]) for role in roles if arm in arms.get(role, ()))
        return any(not _is_absent(role, table[header][row]) for role, header in headers)

    places, miscounted = [], {}
    for row in rows:
        own = [arm for arm in numbers if has(row, arm, tuple(arms))]
        if stated is not None and name is not None:
            # Older listings fill the place of an absent arm with a size or a treatment of 1.
            own = [arm for arm in own if arm <= stated[row] or has(row, arm, _OUTCOMES)]
            if len(own) != stated[row]:
                given = shown(shared[name][row])
                miscounted[row] = f"na[] is {given}, but the row has data for {len(own)} arms."
        places += [(row, arm) for arm in own or numbers[:2]]
    return places, miscounted
