"""Numbers as people write them, a whole column at a time."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.faults import shown
from schemas.reading.arrays import as_numpy, commas_as_points, flags, may_hold, texts, word
from schemas.reading.cells import Column, Text
from schemas.results import Bools, Floats

MISSING = ("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "nr", ".", "-", "—")
_MARK_NAMES = {".": "point", ",": "comma"}
_OTHER_MARK = {".": ",", ",": "."}
# 1.234 and 1,234 are a thousand times apart under the two conventions.
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}([eE][+-]?\d+)?")
_UNCLEAR = (
    "whose mark could be decimal or separate thousands. Write the column without thousands "
    'separators, or say which is the decimal mark: add "decimal": "." or "," to the table.'
)
_GLANCE = 20
_EVIDENCE_ROWS = 1000


@dataclass(frozen=True)
class Numbers:
    values: Floats
    """NaN wherever the cell is not a finite number."""
    missing: Bools
    doubts: list[tuple[Bools, str]] = field(default_factory=list)
    """Cells that hold a number whose meaning is unclear, and why."""


@dataclass(frozen=True)
class DecimalMark:
    """What the rest of a table says about a column's decimal mark."""

    stated: str | None
    usual: str | None
    shown_in_table: Callable[[], set[str]]
    grouping: str | None = None
    """For a column of counts, the mark that files of its kind put between thousands."""


def read_numbers(column: Column, mark: DecimalMark) -> Numbers:
    return _from_values(column, mark) if isinstance(column, list) else _from_text(column, mark)


def marks_shown(columns: Iterable[Column]) -> set[str]:
    """The decimal marks that the first rows of a table prove to be in use."""
    cells = [
        cell
        for column in columns
        for cell in _head(column, _EVIDENCE_ROWS)
        if isinstance(cell, str) and ("." in cell or "," in cell)
    ]
    bare = _bare(texts(cells))
    return {mark for mark, rows in _proofs(_readings(bare)).items() if rows.any()}


def _head(column: Column, rows: int) -> list[Any]:
    return column[:rows] if isinstance(column, list) else column[:rows].to_pylist()


def _from_values(cells: list[Any], mark: DecimalMark) -> Numbers:
    if set(map(type, cells)) <= {int, float, type(None)}:
        try:
            values = np.array(cells, np.float64)
        except OverflowError:
            values = np.array([_as_float(cell) for cell in cells])
        return _finite(values)
    is_text = np.array([isinstance(cell, str) for cell in cells])
    text = _from_text(texts([cell if isinstance(cell, str) else "0" for cell in cells]), mark)
    typed = _finite(np.array([_as_float(cell) for cell in cells]))
    return Numbers(
        np.where(is_text, text.values, typed.values),
        np.where(is_text, text.missing, typed.missing),
        text.doubts,
    )


def _as_float(cell: Any) -> float:
    """NaN for a missing value, and infinity for whatever else is no finite number."""
    if cell is None:
        return np.nan
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        return np.inf
    return np.inf if abs(cell) > sys.float_info.max else float(cell)


def _finite(values: Floats) -> Numbers:
    missing = np.isnan(values)
    values[np.isinf(values)] = np.nan
    return Numbers(values, missing)


def _from_text(text: Text, mark: DecimalMark) -> Numbers:
    values = _plain(text, mark.stated)
    if values is None:
        currency = [sign for sign in text[0].as_py() if unicodedata.category(sign) == "Sc"]
        trimmed = pc.utf8_trim(text, "".join([" \t\u00a0", *currency[:1]]))
        values = _plain(pc.if_else(_is_missing(text), word("nan"), trimmed), mark.stated)
    return _formatted(text, mark) if values is None else _finite(values)


def _is_missing(text: Text) -> Any:
    return pc.is_in(pc.utf8_lower(text), texts(MISSING))


def _plain(text: Text, stated: str | None) -> Floats | None:
    """The quick way, for a column of bare numbers whose decimal mark is beyond doubt."""
    marked = [] if stated else [c for c in _head(text, _GLANCE) if "." in c or "," in c]
    proof = next((cell for cell in marked if not _EITHER_WAY.fullmatch(cell)), "")
    mark = stated or ("," if "," in proof else ".")
    points_are_decimal = mark == "." and bool(stated or proof)
    if not points_are_decimal and may_hold(text, "."):
        return None
    try:
        return _floats(commas_as_points(text) if mark == "," else text)
    except pa.ArrowInvalid:
        return None


def _formatted(text: Text, mark: DecimalMark) -> Numbers:
    """Reads each cell under both conventions; cells that fit only one show which is meant."""
    bare = _bare(text)
    missing = flags(_is_missing(bare))
    readings = _readings(bare)
    proofs = _proofs(readings)
    two_ways = (readings["."] < readings[","]) | (readings["."] > readings[","])
    chosen, unclear = _choose_mark(bare, proofs, two_ways, mark)
    mixed = f"but the column has a decimal {_MARK_NAMES[chosen]}. Write all its numbers one way."
    doubts = [*_other_currencies(text), (unclear, _UNCLEAR), (proofs[_OTHER_MARK[chosen]], mixed)]
    values = _finite(readings[chosen]).values
    for rows, _ in doubts:
        values[rows] = np.nan
    return Numbers(values, missing, doubts)


def _choose_mark(
    bare: Text, proofs: dict[str, Bools], two_ways: Bools, mark: DecimalMark
) -> tuple[str, Bools]:
    """A column's decimal mark, and the cells for which the evidence is too weak to rely on."""
    none = np.zeros_like(two_ways)
    chosen = mark.stated or max(proofs, key=lambda each: proofs[each].sum())
    if mark.stated or not two_ways.any():
        return chosen, none

    def has(sign: str) -> Bools:
        return flags(pc.match_substring(bare, sign))

    if proofs[chosen].any():
        # One slip, 8,2 among 8.155 and 7.912, must not turn the others into thousands.
        grouped = has(_OTHER_MARK[chosen])
        sure = (proofs[chosen] & grouped).any() or proofs[chosen].sum() > (two_ways & grouped).sum()
        return chosen, none if sure else two_ways & grouped
    in_table = mark.shown_in_table()
    if len(in_table) == 1:
        (chosen,) = in_table
        return chosen, two_ways & has(mark.usual) if mark.usual and mark.usual != chosen else none
    if mark.grouping and not in_table:
        # As 1.472 is no count, it is 1472. But 12.000 may be one, and 12.500 a corrected one.
        grouped = two_ways & has(mark.grouping)
        as_decimals = _readings(bare)[mark.grouping][grouped]
        if (grouped == two_ways).all() and (as_decimals % 0.5).any():
            return _OTHER_MARK[mark.grouping], none
    if mark.usual and not in_table:
        return mark.usual, two_ways & ~has(mark.usual)
    return chosen, two_ways


def _bare(text: Text) -> Text:
    """With plain spaces and minus signs, and no currency sign."""
    if not pc.any(pc.match_substring_regex(text, r"[^!-#%-~]")).as_py():
        return text
    for pattern, replacement in (
        (r"[\s\p{Z}\x{200b}\x{feff}]+", " "),
        (r"[\x{2212}\x{2013}]", "-"),
        (r"\x{2019}", "'"),
        (r"^ ?([+-]?) ?\p{Sc} ?([+-]?[\d.,])", r"\1\2"),
        (r"(\d) ?\p{Sc} ?$", r"\1"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    return pc.utf8_trim_whitespace(text)


def _readings(bare: Text) -> dict[str, Floats]:
    """Each cell's value under each decimal mark; NaN where it is no number in that convention."""
    readings = {}
    for mark, group in _OTHER_MARK.items():
        thousands = rf"[1-9]\d{{0,2}}(?:(?:[{group}]\d{{3}})+|(?:[ ']\d{{3}})+)"
        lakhs = rf"[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
        digits = rf"(?:\d+|{thousands}|{lakhs})(?:[{mark}]\d*)?|[{mark}]\d+"
        fits = pc.match_substring_regex(bare, rf"^[+-]?(?:{digits})(?:[eE][+-]?\d+)?$")
        plain = pc.if_else(fits, bare, word("nan"))
        for old, new in ((group, ""), (" ", ""), ("'", ""), (",", ".")):
            plain = pc.replace_substring(plain, old, new)
        readings[mark] = _floats(plain)
    return readings


def _proofs(readings: dict[str, Floats]) -> dict[str, Bools]:
    """For each decimal mark, the cells that are numbers with it alone."""
    return {
        mark: ~np.isnan(readings[mark]) & np.isnan(readings[other])
        for mark, other in _OTHER_MARK.items()
    }


def _other_currencies(text: Text) -> list[tuple[Bools, str]]:
    signs = pc.struct_field(pc.extract_regex(text, r"(?P<sign>\p{Sc})"), "sign")
    used = pc.unique(signs).drop_null().to_pylist()
    if len(used) < 2:
        return []
    others = flags(pc.is_in(signs, texts(used[1:])))
    return [(others, f"but the column began in {shown(used[0])}. Convert it to one currency.")]


def _floats(text: Text) -> Floats:
    return as_numpy(text, np.float64)
