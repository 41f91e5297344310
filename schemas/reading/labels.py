"""Labels and headers: text that looks the same is the same."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from schemas.reading.arrays import as_numpy
from schemas.reading.cells import Column
from schemas.results import Ints

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_ODD_SPACE = re.compile(r"[^\S ]\s*")
_WHOLE = re.compile(r"[0-9]+\.0+")
_DASHES = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"))


def clean_label(text: str) -> str:
    """Composed accents, plain spaces, no invisible marks and no spaces around."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _ODD_SPACE.sub(" ", _INVISIBLE.sub("", text)))
    return text.strip()


def label_of(value: Any) -> str:
    """The label that a JSON value stands for, or '' if it is none. 1, 1.0 and "1" are one."""
    match value:
        case str():
            return clean_label(value)
        case bool():
            return str(value).lower()
        case int():
            return str(value)
        case float() if math.isfinite(value):
            return str(int(value)) if value.is_integer() else str(value)
    return ""


def distinct_labels(column: Column) -> tuple[list[str], Ints]:
    """The label of each distinct cell, in the order of the rows, and which cell each row has."""
    if isinstance(column, list):
        place: dict[str, int] = {}
        codes = [place.setdefault(label, len(place)) for label in map(label_of, column)]
        return list(place), np.array(codes, np.int64)
    encoded = column.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    labels = list(map(clean_label, encoded.dictionary.to_pylist()))
    return labels, as_numpy(encoded.indices, np.int64)


def header_key(header: str) -> str:
    """Equal for headers that differ only by case, or by spaces in place of underscores."""
    return "_".join(clean_label(header).casefold().split())


def without_zero_decimals(label: str) -> str:
    """pandas writes the code 3 as 3.0 in any column that has gaps."""
    return label.partition(".")[0] if label.endswith("0") and _WHOLE.fullmatch(label) else label


def lookalikes(labels: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each distinct label that a reader would take for an earlier one, with that one."""
    if (joined := "".join(labels)).isascii() and "." not in joined:
        return  # Each is its own key. This spares a loop over a survey's respondents.
    first: dict[str, str] = {}
    for label in labels:
        key = label if label.isascii() else unicodedata.normalize("NFKC", label).translate(_DASHES)
        key = without_zero_decimals(key)
        other = first.setdefault(key.rstrip(".") or key, label)
        if other != label:
            yield label, other
