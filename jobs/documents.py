"""From the bytes of a spec to JSON values, refusing what would be misread in silence."""

import hashlib
import json
from collections import Counter
from typing import Any, NoReturn

import orjson

from schemas.faults import Fault, InvalidSpec


class MalformedJson(InvalidSpec):
    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__([Fault(loc=(), row=row, message=message)])


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        message = f"The key {key!r} appears twice in one object, so one would be ignored."
        raise InvalidSpec([Fault(loc=(), message=message)])
    return members


def _refuse_constant(name: str) -> NoReturn:
    raise MalformedJson(f"{name} is not JSON. Write null for an empty cell.")


def parse(text: bytes | bytearray | str) -> tuple[Any, str]:
    """The document, and a digest of it that ignores spacing and the order of keys."""
    try:
        document = json.loads(
            text, object_pairs_hook=_without_repeats, parse_constant=_refuse_constant
        )
        # This also refuses what could not be stored: broken Unicode, huge integers, deep nesting.
        canonical = orjson.dumps(document, option=orjson.OPT_SORT_KEYS)
    except json.JSONDecodeError as error:
        message = f"The spec is not JSON: {error.msg} (line {error.lineno}, column {error.colno})."
        raise MalformedJson(message, error.lineno) from None
    except (ValueError, RecursionError, orjson.JSONEncodeError) as error:
        raise MalformedJson(f"The spec cannot be read as JSON: {error}.") from None
    return document, hashlib.sha256(canonical).hexdigest()
