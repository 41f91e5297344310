"""The OpenAPI document. Routes read specs and write problems themselves, so both are added here."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from schemas.kinds import KINDS
from service.problems import MEDIA_TYPE, Problem

_REF = "#/components/schemas/{model}"
SPEC_CONTENT = {"application/json": {"schema": {"$ref": _REF.format(model="JobSpec")}}}
SPEC_BODY = {"requestBody": {"required": True, "content": SPEC_CONTENT}}


def describe(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(
        title=app.title, version=app.version, summary=app.summary, routes=app.routes
    )
    models: list[type[BaseModel]] = [*KINDS.values(), Problem]
    refs, definitions = models_json_schema(
        [(model, "validation") for model in models], ref_template=_REF
    )
    kinds = {kind: refs[spec, "validation"] for kind, spec in KINDS.items()}
    schemas = document["components"]["schemas"]
    schemas |= definitions["$defs"]
    schemas["JobSpec"] = {
        "oneOf": list(kinds.values()),
        "discriminator": {
            "propertyName": "kind",
            "mapping": {kind: ref["$ref"] for kind, ref in kinds.items()},
        },
    }
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}

    problem = {MEDIA_TYPE: {"schema": refs[Problem, "validation"]}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"]["4XX"] = {"description": "Refused", "content": problem}
            operation["responses"]["5XX"] = {"description": "Unavailable", "content": problem}
            if path.startswith("/v1/"):
                operation["security"] = [{"key": []}, {}]
    return document
