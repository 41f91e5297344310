"""Places in a posted document: where an error lies, and which fields belong there."""

from types import UnionType
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from schemas.faults import Loc

ABSENT: Any = object()


def value_at(document: Any, loc: Loc) -> Any:
    for step in loc:
        if isinstance(document, dict):
            document = document.get(step, ABSENT)
        elif isinstance(document, list) and isinstance(step, int) and step < len(document):
            document = document[step]
        else:
            return ABSENT
    return document


def replaced(document: Any, loc: Loc, value: Any) -> Any:
    """A copy with `value` at `loc`, or nothing if it is ABSENT. All else is shared."""
    if not loc:
        return value
    step, copy = loc[0], document.copy()
    if len(loc) == 1 and value is ABSENT:
        del copy[step]
    else:
        copy[step] = replaced(value_at(document, (step,)), loc[1:], value)
    return copy


def real_steps(document: Any, error: ErrorDetails) -> list[bool]:
    """Which steps of the error's `loc` are in the document; the rest name members of unions.

    A tag can also be a key, as in {"dist": "beta", "beta": 2}, so the right path is the one that
    leads to the value that was refused.
    """
    loc = error["loc"]
    ending = {"missing": [True]}.get(error["type"], [True, False] if "[key]" in loc else [])
    walked = loc[: loc.index("[key]") - 1] if "[key]" in loc else loc[: len(loc) - len(ending)]

    def rank(path: tuple[list[bool], Any]) -> tuple[int, list[bool]]:
        return sum(path[0]), path[0][::-1]

    paths: list[tuple[list[bool], Any]] = [([], document)]
    for step in walked:
        onward = [([*steps, False], end) for steps, end in paths]
        onward += [([*steps, True], value_at(end, (step,))) for steps, end in paths]
        best = {id(path[1]): path for path in sorted(onward, key=rank) if path[1] is not ABSENT}
        paths = list(best.values())
    steps, _ = max(paths, key=lambda path: (path[1] is error["input"], rank(path)))
    return [*steps, *ending, *[False] * len(loc)][: len(loc)]


def field_names(model: type[BaseModel], document: Any, loc: Loc) -> list[str]:
    """The fields of the model that best fits the object at `loc`."""
    annotations: list[Any] = [model]
    for step in loc:
        inner = [each for outer in annotations for each in _inside(outer, step)]
        annotations = list({id(each): each for a in inner for each in _members(a)}.values())
    given = value_at(document, loc)

    def fit(fields: dict[str, Any]) -> tuple[int, int]:
        tags = sum(
            get_origin(annotation) is Literal and given.get(name, ABSENT) in get_args(annotation)
            for name, annotation in fields.items()
        )
        return tags, len(fields.keys() & given.keys())

    best = max(map(_fields, annotations), key=fit, default={})
    return list(best)


def _fields(annotation: Any) -> dict[str, Any]:
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return {}
    return {
        field.alias or name: field.annotation for name, field in annotation.model_fields.items()
    }


def _inside(annotation: Any, step: str | int) -> list[Any]:
    if fields := _fields(annotation):
        return [fields[step]] if step in fields else []
    return list(get_args(annotation))


def _members(annotation: Any) -> list[Any]:
    if isinstance(annotation, TypeAliasType):
        return _members(annotation.__value__)
    if get_origin(annotation) is Annotated:
        return _members(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [member for each in get_args(annotation) for member in _members(each)]
    return [annotation]
