"""What JSON can carry but a database or an encoder cannot."""

import re
from typing import Any

import orjson

from schemas.faults import MAX_ALIKE, Faults, Loc, shown

MAX_DEPTH = 100
_ORJSON_DEPTH = 254
_BULK = 16
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(value: Any, faults: Faults, loc: Loc = ()) -> Any:
    """`value`, less whatever cannot be stored, for which there are faults."""
    if isinstance(value, str):
        return _text(value, faults, loc)
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        faults.add(loc, "This whole number is too long. Write it as text, or in the form 1e30.")
        return float(max(-(10**308), min(value, 10**308)))
    if not isinstance(value, dict | list):
        return value
    if len(loc) >= MAX_DEPTH:
        faults.add(loc, f"The spec is nested more than {MAX_DEPTH} levels deep.")
        faults.raise_if_any()
    if len(faults.found) > MAX_ALIKE:
        faults.add(loc, "Checking stopped here, as there are so many faults.")
        faults.raise_if_any()
    if len(value) > _BULK and _encodes(value, MAX_DEPTH - len(loc)):
        return value
    if isinstance(value, list):
        return [storable(item, faults, (*loc, at)) for at, item in enumerate(value)]
    keys = [_text(str(key), faults, loc) for key in value]
    items = zip(keys, value.values(), strict=True)
    return {key: storable(item, faults, (*loc, key)) for key, item in items}


def _encodes(value: Any, levels: int) -> bool:
    """Clears a large table without visiting its cells in Python."""
    for _ in range(_ORJSON_DEPTH - levels):  # So that the encoder's limit on depth is ours.
        value = [value]
    try:
        return b"\\u0000" not in orjson.dumps(value)
    except orjson.JSONEncodeError:
        return False


def _text(text: str, faults: Faults, loc: Loc) -> str:
    if "\0" not in text and text.isascii():
        return text
    found = _UNSTORABLE.search(text)
    if found is None:
        return text
    at = found.start()
    what = "a NUL character" if found[0] == "\0" else "half of a Unicode surrogate pair"
    faults.add(
        loc,
        f"The text {shown(text[max(at - 15, 0) : at + 15])} contains {what}, which cannot be "
        "stored. Remove it, or check that the text was decoded with the right encoding.",
        row=text.count("\n", 0, at) + 1 if "\n" in text else None,
    )
    return _UNSTORABLE.sub("", text)
