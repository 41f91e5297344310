"""Generated calls, valid and not, to every operation that the server's own OpenAPI document has."""

import os
import pkgutil
from importlib import import_module

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.daemons import PATIENCE

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
EXAMPLES = int(os.environ.get("FUZZ_SCALE", 1)) * 10


@pytest.fixture(scope="module")
def stocked_url(new_postgresql_database):
    """PostgreSQL refuses values that SQLite would take."""
    return new_postgresql_database()


def test_no_5xx_and_no_answer_outside_the_schema(stocked):
    # Hypothesis draws constants from whichever of our modules earlier tests happened to load.
    for package in ("cli", "jobs", "models", "reports", "schemas", "service", "store", "workers"):
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            import_module(module.name)
    schema = schemathesis.openapi.from_dict(stocked.api.get("/openapi.json").json())
    operations = [each.ok() for each in schema.get_all_operations()]
    succeeded = set()

    def call(case, real):
        if real:  # Made-up ids would see nothing but 404s.
            values = stocked.real_values(case.path)
            case.path_parameters = {name: values[name] for name in case.path_parameters}
            case.query = {"since": stocked.job_id} if "since" in case.query else {}
        case.query.pop("wait", None)
        case.headers["Authorization"] = f"Bearer {stocked.key}"
        answer = case.call_and_validate(str(stocked.api.base_url), checks=CHECKS, timeout=PATIENCE)
        if answer.status_code < 300:
            succeeded.add(case.operation.label)

    for operation in sorted(operations, key=lambda each: each.method == "delete"):
        valid, invalid = (
            operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
        )
        first = [True]

        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of(valid, invalid), st.booleans())
        def generated(case, real):
            call(case, real or bool(first and first.pop()))  # noqa: B023

        generated()
    assert succeeded >= {each.label for each in operations if each.method == "get"}
