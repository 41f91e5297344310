"""Checking what is left of a spec once its invalid parts are set aside."""

import re
from typing import Any

from pydantic import ValidationError

from schemas.base import Spec
from schemas.faults import MAX_ALIKE, Fault, Loc
from schemas.validation.places import ABSENT, replaced, value_at
from schemas.validation.wording import Problem, problems_of

_ROUNDS = 20


class Salvage:
    """Remembers each repair, so that faults which a repair may have caused are not reported."""

    def __init__(self, posted: dict[str, Any], faults: list[Fault]) -> None:
        self.posted = self.document = posted
        self.faults = faults
        self._faulted = {fault.loc for fault in faults}
        self._removed: dict[Loc, Any] = {}
        self._renamed: list[Loc] = []
        self._choice_lost = False
        self._names_lost = False

    def validate(self, model: type[Spec]) -> Spec | None:
        """The spec that remains, or None if it cannot do without an invalid part."""
        for _ in range(_ROUNDS):
            try:
                return model.model_validate(self.document)
            except ValidationError as error:
                problems = problems_of(error, model, self.document)
            self.add([Fault(loc=problem.loc, message=problem.message) for problem in problems])
            if len(problems) > MAX_ALIKE or not all(map(self._repair, problems)):
                break
        return None

    def add(self, faults: list[Fault]) -> None:
        self.faults += [fault for fault in faults if not self._follows_from_repair(fault)]

    def _repair(self, problem: Problem) -> bool:
        loc = problem.loc
        value = value_at(self.document, loc)
        required = problem.type in ("missing", "union_tag_not_found")
        if value_at(self.document, loc[:-1] if required else loc) is ABSENT:
            return True  # An earlier repair took it away.
        if problem.type == "extra_forbidden":
            self.document = replaced(self.document, loc, ABSENT)
            meant = (*loc[:-1], problem.meant or "")
            if problem.meant and value_at(self.document, meant) is ABSENT:
                self.document = replaced(self.document, meant, value)
                self._renamed.append(meant)
                if "dist" in value_at(self.document, loc[:-1]):
                    self._removed[meant] = value  # A precision is no stand-in for an sd.
            elif isinstance(value, dict) and len(loc) > 1:
                self._removed[loc] = value
            return True
        if problem.meant:
            self.document = replaced(self.document, loc, problem.meant)
            self._renamed.append(loc)
            return True
        # An object cannot do without a required field, and a list's items must keep their places.
        if value is ABSENT:
            loc = loc[:-1]
        while loc and isinstance(loc[-1], int):
            loc = loc[:-1]
        if not loc:
            return False
        self._removed[loc] = value_at(self.document, loc)
        self.document = replaced(self.document, loc, ABSENT)
        if not _is_common(loc):
            own_field = len(problem.loc) == 1 or "kind" in value_at(self.document, loc[:-1])
            self._choice_lost |= problem.type == "literal_error" and own_field
            self._names_lost |= problem.type == "dict_type"
        return True

    def _follows_from_repair(self, fault: Fault) -> bool:
        if fault.loc in self._faulted:
            return True
        if any(_within(fault.loc, loc) for loc in (*self._removed, *self._renamed)):
            return True
        if fault.row is not None:
            return False
        # Which columns a table needs, and which names exist, may hang on what was set aside.
        if self._names_lost or (self._choice_lost and fault.column is not None):
            return True
        for loc, value in self._removed.items():
            if _is_common(loc):
                continue
            if _within(loc, fault.loc):
                return True
            names = [loc[-1], *(value if isinstance(value, dict) and len(loc) == 1 else ())]
            if fault.column is not None and "columns" in loc[-2:]:
                return True
            if any(_mentions(fault.message, str(name)) for name in names):
                return True
        return False


def _within(inner: Loc, outer: Loc) -> bool:
    return inner[: len(outer)] == outer


def _is_common(loc: Loc) -> bool:
    """The fields that every kind has say how to run a job, not what its data mean."""
    return loc[0] in Spec.model_fields


def _mentions(message: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", message) is not None
