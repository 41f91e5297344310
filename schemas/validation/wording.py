"""Pydantic's errors as faults: one for each place, in plain words."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from schemas.faults import MAX_FAULTS, Loc, shown
from schemas.validation.places import field_names, real_steps, value_at

_WANTED = {
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "dict_type": "an object",
    "finite_number": "a finite number",
    "float_parsing": "a number",
    "float_type": "a number",
    "int_from_float": "a whole number",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "list_type": "a list",
    "model_attributes_type": "an object",
    "model_type": "an object",
    "string_type": "text",
    "tuple_type": "a list",
}
_BOUNDS = {
    "greater_than": "above",
    "greater_than_equal": "at least",
    "less_than": "below",
    "less_than_equal": "at most",
}
_NOT_AN_SD = {"precision", "prec", "tau", "variance", "var"}


@dataclass(frozen=True)
class Problem:
    loc: Loc
    type: str
    message: str
    wanted: str | None = None
    """What belongs here, if the value is of the wrong sort altogether."""
    meant: str | None = None
    """The known field or choice that an unknown one is close to."""


type _Routed = tuple[list[tuple[str | int, bool]], Problem]


def problems_of(error: ValidationError, model: type[BaseModel], document: Any) -> list[Problem]:
    routed: list[_Routed] = []
    for details in error.errors(include_url=False)[: 2 * MAX_FAULTS]:
        route = list(zip(details["loc"], real_steps(document, details), strict=True))
        loc = tuple(step for step, real in route if real)
        routed.append((route, _word(details, loc, model, document)))
    problems = _one_member(routed, 0, document)
    misspelt = {(*p.loc[:-1], p.meant) for p in problems if p.type == "extra_forbidden"}
    return [p for p in problems if not (p.type == "missing" and p.loc in misspelt)]


def nearest(name: Any, known: Iterable[str]) -> str | None:
    if not isinstance(name, str):
        return None
    return next(iter(get_close_matches(name[:100].strip().lower(), list(known), 1, 0.7)), None)


def suggestion(meant: str | None) -> str:
    return f" Did you mean {meant!r}?" if meant else ""


def _one_member(routed: list[_Routed], depth: int, document: Any) -> list[Problem]:
    """Where every member of a union failed, keeps the errors of the one that came closest."""
    problems = [problem for route, problem in routed if len(route) == depth]
    onward: dict[tuple[str | int, bool], list[_Routed]] = defaultdict(list)
    for route, problem in routed:
        if len(route) > depth:
            onward[route[depth]].append((route, problem))
    members = []
    for (step, real), group in onward.items():
        found = _one_member(group, depth + 1, document)
        if real or step == "[key]":
            problems += found
        else:
            members.append(found)
    if not members:
        return problems
    here = tuple(step for step, real in routed[0][0][:depth] if real)
    fitting = [found for found in members if not (found[0].wanted and found[0].loc == here)]
    if fitting:
        return problems + min(fitting, key=_distance)
    wanted = " or ".join(dict.fromkeys(str(found[0].wanted) for found in members))
    message = _must_be(here, wanted, value_at(document, here))
    return [*problems, replace(members[0][0], message=message, wanted=wanted)]


def _distance(problems: list[Problem]) -> int:
    """A wrong tag or an absent field says more against a member than a bad value does."""
    weights = {"literal_error": 4, "union_tag_not_found": 4, "missing": 2, "extra_forbidden": 2}
    return sum(weights.get(problem.type, 1) for problem in problems)


def _subject(loc: Loc) -> str:
    if len(loc) > 1 and isinstance(loc[-1], int):
        return f"Item {loc[-1] + 1} of {loc[-2]}"
    return str(loc[-1])[:80] if loc else "The spec"


def _must_be(loc: Loc, wanted: str, given: Any) -> str:
    return f"{_subject(loc)} must be {wanted}, not {shown(given)}."


def _word(error: ErrorDetails, loc: Loc, model: type[BaseModel], document: Any) -> Problem:
    kind, given, context = error["type"], error["input"], error.get("ctx", {})
    if kind == "extra_forbidden":
        return _unknown(loc, field_names(model, document, loc[:-1]), value_at(document, loc[:-1]))
    if kind == "literal_error" and "[key]" in error["loc"]:
        return _unknown(loc, _quoted(context["expected"]), value_at(document, loc[:-1]))
    if kind.startswith("union_tag") and isinstance(given, dict):
        field = context["discriminator"].strip("'")
        if field in given and "expected_tags" in context:
            return _no_such_choice((*loc, field), context["expected_tags"], given[field])
        if field.isidentifier():
            return Problem((*loc, field), kind, f"{field} is required.")
    if kind == "literal_error":
        return _no_such_choice(loc, context["expected"], given)
    if kind == "missing":
        return Problem(loc, kind, f"{_subject(loc)} is required.")
    if kind in _WANTED:
        return Problem(loc, kind, _must_be(loc, _WANTED[kind], given), wanted=_WANTED[kind])
    if kind in _BOUNDS:
        bound = str(*context.values()).removesuffix(".0")
        return Problem(loc, kind, _must_be(loc, f"{_BOUNDS[kind]} {bound}", given))
    message = re.sub(r"^(Value error|Assertion failed), ", "", error["msg"])
    message = re.sub(r"^(Input|String|List|Tuple|Dictionary) should", "\0 must", message)
    message = message.replace("\0", _subject(loc)).replace(" after validation", "")
    return Problem(loc, kind, message if message.endswith((".", "?")) else f"{message}.")


def _quoted(choices: str) -> list[str]:
    return re.findall(r"'([^']*)'", choices)


def _no_such_choice(loc: Loc, choices: str, given: Any) -> Problem:
    meant = nearest(given, _quoted(choices))
    wanted = choices if " or " in choices or "," not in choices else f"one of {choices}"
    message = _must_be(loc, wanted, given) + suggestion(meant)
    return Problem(loc, "literal_error", message, wanted=wanted, meant=meant)


def _unknown(loc: Loc, known: list[str], siblings: dict[str, Any]) -> Problem:
    name = str(loc[-1])
    message = f"There is no field {shown(name)} here."
    spread = next((field for field in ("sd", "sdlog") if field in known), None)
    if spread and "dist" in known and name.lower() in _NOT_AN_SD:
        message += (
            f" Give {spread}, a standard deviation: the square root of a variance, or of "
            "1 / precision."
        )
        return Problem(loc, "extra_forbidden", message, meant=spread)
    meant = nearest(name, (field for field in known if field not in siblings))
    listed = f" The fields are {', '.join(known)}." if known else ""
    return Problem(loc, "extra_forbidden", message + (suggestion(meant) or listed), meant=meant)
