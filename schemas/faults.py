"""What is wrong with a spec, and where."""

import json
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

type Loc = tuple[str | int, ...]
type Cause = Literal["missing_value", "unidentified"]
"""A lack in the data, rather than a mistake in the spec."""

MAX_ALIKE = 100
"""Faults of one kind in one column that are listed singly."""
MAX_FAULTS = 1000

_BRIEF = reprlib.Repr(maxstring=80, maxlevel=2)


def shown(value: Any) -> str:
    """A user's value as a message quotes it: short, and safe to encode."""
    return json.dumps(value) if value is None or isinstance(value, bool) else _BRIEF.repr(value)


class Fault(BaseModel):
    """`loc` is the path into the spec; `row` is the line that a person sees in the file."""

    loc: Loc
    row: int | None = None
    column: str | None = None
    message: str
    cause: SkipJsonSchema[Cause | None] = Field(None, exclude=True)
    """For code that tries specs out. It is no part of any answer."""


class InvalidSpec(Exception):
    def __init__(self, faults: list[Fault]) -> None:
        if len(faults) > MAX_FAULTS:
            more = f"There are {len(faults) - MAX_FAULTS + 1:,} more faults."
            faults = [*faults[: MAX_FAULTS - 1], Fault(loc=(), message=more)]
        super().__init__("; ".join(fault.message for fault in faults))
        self.faults = faults


class Faults:
    """Collects faults, so that one answer lists them all."""

    def __init__(self) -> None:
        self.found: list[Fault] = []

    def add(
        self, loc: Loc, message: str, *, row: int | None = None, column: str | None = None
    ) -> None:
        self.found.append(Fault(loc=loc, row=row, column=column, message=message))

    @contextmanager
    def caused_by(self, cause: Cause | None) -> Iterator[None]:
        """Mark the faults that are added within."""
        earlier = len(self.found)
        yield
        for fault in self.found[earlier:]:
            fault.cause = cause

    def adopt(self, loc: Loc, error: InvalidSpec) -> None:
        """Take over the faults of a spec that is nested at `loc`."""
        self.found += [f.model_copy(update={"loc": (*loc, *f.loc)}) for f in error.faults]

    def raise_if_any(self) -> None:
        if self.found:
            raise InvalidSpec(self.found)
