"""Pydantic reads true as 1. Its strict mode does not, but refuses 1e4 for a count as well."""

from typing import Any

from pydantic import GetCoreSchemaHandler
from pydantic_core import PydanticKnownError, core_schema

_NOT_SCHEMAS = {"default", "metadata", "serialization", "config", "expected"}


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise PydanticKnownError("float_type")
    return value


_GUARD = core_schema.no_info_before_validator_function(_no_boolean, core_schema.any_schema())


def guard_numbers(schema: Any, handler: GetCoreSchemaHandler, seen: set[int]) -> None:
    """Makes every number in a core schema refuse booleans, in place."""
    if not isinstance(schema, dict | list | tuple) or id(schema) in seen:
        return
    seen.add(id(schema))
    if not isinstance(schema, dict):
        parts = list(schema)
    elif schema.get("function") == _GUARD["function"]:
        return
    elif schema.get("type") in ("int", "float"):
        number = dict(schema)
        alias = {"ref": number.pop("ref")} if "ref" in number else {}
        schema.clear()
        schema.update(_GUARD, schema=number, **alias)
        return
    elif schema.get("type") == "definition-ref":
        try:
            parts = [handler.resolve_ref_schema(schema)]
        except LookupError:
            return  # A model that contains itself, and is being guarded already.
    else:
        is_schema = isinstance(schema.get("type"), str)
        parts = [part for key, part in schema.items() if not (is_schema and key in _NOT_SCHEMAS)]
    for part in parts:
        guard_numbers(part, handler, seen)
