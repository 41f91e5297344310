"""The API's reference, laid out from its OpenAPI document; and the pages' style and script."""

from typing import Any, Literal

import orjson
from fastapi import Request, Response
from fastapi.responses import FileResponse

from service.browser.pages import FOLDER, REPORT_TEMPLATES, page, page_router

_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}

router = page_router()


def _literal(value: Any) -> str:
    return orjson.dumps(value).decode()


def type_of(schema: Any) -> list[tuple[str, bool]]:
    """A JSON Schema in words, as pieces; those that name another schema are marked."""
    if not isinstance(schema, dict):
        return [("any", False)]
    if "$ref" in schema:
        return [(schema["$ref"].rpartition("/")[2], True)]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return [piece for each in options for piece in [(" or ", False), *type_of(each)]][1:]
    if "enum" in schema or "const" in schema:
        return [(" or ".join(map(_literal, schema.get("enum") or [schema["const"]])), False)]
    for key, words in (("items", "list of ("), ("additionalProperties", "object of (")):
        if isinstance(schema.get(key), dict):
            return [(words, False), *type_of(schema[key]), (")", False)]
    bounds = "".join(f" {sign} {schema[key]:g}" for key, sign in _BOUNDS.items() if key in schema)
    return [(f"{schema.get('type', 'any')}{bounds}", False)]


@router.get("/docs")
def reference_page(request: Request) -> Response:
    return page(request, "docs.html", api=request.app.openapi(), type_of=type_of, literal=_literal)


@router.get("/static/{name}")
def static_file(name: Literal["report.css", "browser.css", "browser.js"]) -> Response:
    folder = REPORT_TEMPLATES if name == "report.css" else FOLDER / "static"
    media_type = "text/css" if name.endswith(".css") else "text/javascript"
    return FileResponse(folder / name, headers={"Cache-Control": "no-cache"}, media_type=media_type)
