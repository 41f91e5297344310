"""Tables, such as life tables, that expressions call like functions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from schemas.base import Strict
from schemas.faults import Faults, Loc
from schemas.frame import read_table
from schemas.results import Floats
from schemas.tables import Table

MAX_ROWS = 100_000
ROUNDING = 1e-9
"""A key such as `age + time` may fall short of its band by this much, by rounding alone."""


class Lookup(Strict):
    data: Table
    key: str
    """The header of the column that is searched."""
    value: str
    """The header of the column that is returned."""
    between: Literal["step", "linear"] = "step"
    """With `step`, each row holds from its key up to the next, and the last one for ever."""


@dataclass(frozen=True)
class LookupTable:
    """NaN below its first key and, if `linear`, above its last."""

    keys: Floats
    values: Floats
    linear: bool

    def __call__(self, key: Floats) -> Floats:
        inside = key >= self.keys[0] - ROUNDING
        if self.linear:
            inside = inside & (key <= self.keys[-1] + ROUNDING)
            return np.where(inside, np.interp(key, self.keys, self.values), np.nan)
        band = np.searchsorted(self.keys, key + ROUNDING, side="right") - 1
        return np.where(inside, self.values[band], np.nan)

    def extent(self) -> str:
        last = f"to {self.keys[-1]:g}" if self.linear else "upwards"
        return f"The table covers keys from {self.keys[0]:g} {last}."


def read_lookup(lookup: Lookup, loc: Loc, faults: Faults) -> LookupTable | None:
    earlier_faults = len(faults.found)
    frame = read_table(lookup.data, (*loc, "data"), faults)
    if frame is None:
        return None
    if len(frame) > MAX_ROWS:
        faults.add(frame.loc, f"A lookup has at most {MAX_ROWS:,} rows, not {len(frame):,}.")
        return None
    columns = []
    for role, name in (("key", lookup.key), ("value", lookup.value)):
        header = frame.find(name)
        if header is None:
            message = f"There is no column {name!r}. The table has {frame.headers}."
            faults.add((*loc, role), message, column=name)
        else:
            columns.append(frame.numbers(header))
    if len(faults.found) > earlier_faults:
        return None
    keys, first = np.unique(columns[0], return_index=True)
    repeated = np.isin(np.arange(len(frame)), first, invert=True)
    frame.fault(repeated, lookup.key, f"An earlier row has the same {lookup.key}.")
    return LookupTable(keys, columns[1][first], lookup.between == "linear")
