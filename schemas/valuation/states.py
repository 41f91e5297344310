"""Reading states: from a spec, or from a table as digit strings or one column a dimension."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from schemas.faults import Faults, Loc
from schemas.frame import Frame
from schemas.results import Ints
from schemas.valuation.systems import System

UNREAD = -1
_MOST_KINDS_OF_FAULT = 100


def _as_text(state: Any) -> Any:
    return str(state) if type(state) is int else state


type State = Annotated[str, BeforeValidator(_as_text)]


def listed_states(system: System, states: Sequence[str], loc: Loc, faults: Faults) -> Ints:
    """The distinct codes, in order."""
    codes = []
    for place, state in enumerate(states):
        try:
            codes.append(system.code(state))
        except ValueError as error:
            faults.add((*loc, place), str(error))
    return np.unique(np.array(codes, np.int64))


def read_states(frame: Frame, system: System, named: str | Sequence[str] | None) -> Ints | None:
    """Each row's code, or `UNREAD` after a fault. None if the columns are missing."""
    if named is None and frame.find("state") is None:
        named = _dimension_columns(frame, system)
    if named is None or isinstance(named, str):
        header = frame.roles(["state"], {} if named is None else {"state": named})
        return None if header is None else _from_digits(frame, system, header["state"])
    if len(named) != len(system.levels):
        frame.faults.add(
            frame.loc,
            f"columns.state must name one column, or one for each of {list(system.dimensions)}.",
        )
        return None
    columns = {
        f"state {name}": column for name, column in zip(system.dimensions, named, strict=True)
    }
    headers = frame.roles(columns, columns)
    return None if headers is None else _from_levels(frame, system, headers)


def _dimension_columns(frame: Frame, system: System) -> list[str] | None:
    names = zip(system.dimensions, system.long_names or system.dimensions, strict=True)
    found = [
        frame.find(short) or frame.find(long) or frame.find(long.replace("_", ""))
        for short, long in names
    ]
    return [header for header in found if header] if all(found) else None


def _from_digits(frame: Frame, system: System, header: str) -> Ints:
    labels, label_of = frame.coded(header)
    code = {"": UNREAD}
    problems: dict[int, str] = {}
    for label in filter(None, labels):
        mark = UNREAD - 1 - len(problems)
        if len(problems) == _MOST_KINDS_OF_FAULT:
            code[label] = UNREAD
            continue
        try:
            code[label] = system.code(label)
        except ValueError as error:
            code[label], problems[mark] = mark, str(error)
    codes = np.array([code[label] for label in labels], np.int64)[label_of]
    for mark, message in problems.items():
        frame.fault(codes == mark, header, message)
    return np.maximum(codes, UNREAD)


def _from_levels(frame: Frame, system: System, headers: Mapping[str, str]) -> Ints:
    codes, unread = np.zeros(len(frame), np.int64), np.zeros(len(frame), bool)
    for dimension, header in enumerate(headers.values()):
        levels = frame.numbers(header)
        known = np.isin(levels, np.arange(1, system.levels[dimension] + 1))
        for level in np.unique(levels[~known & ~np.isnan(levels)])[:_MOST_KINDS_OF_FAULT]:
            frame.fault(
                levels == level, header, f"In {header}, {system.no_level(dimension, level)}"
            )
        codes += np.where(known, levels - 1, 0).astype(np.int64) * system.strides[dimension]
        unread |= ~known
    return np.where(unread, UNREAD, codes)
