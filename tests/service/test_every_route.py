"""Every route that the app has, under every sort of key. A new route is private until listed."""

from collections import defaultdict

import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy import select

from jobs.settings import Settings
from service.access import SESSION_COOKIE
from service.app import create_app
from service.context import Gateway
from service.watcher import Watcher
from store import keys, sessions
from store.tables import metadata
from tests.jobs_to_post import decision

PUBLIC = ("/health/", "/metrics", "/openapi.json", "/docs", "/static/", "/sign-in", "/sign-out")
STORES_NOTHING = {("POST", "/v1/validate")}


def contents(database):
    with database.read() as connection:
        return {
            name: connection.execute(select(table).filter_by(workspace="a")).all()
            for name, table in metadata.tables.items()
        }


@pytest.fixture(scope="module")
def answers(stocked):
    """Calls every private route with a key. Nothing in the workspace may change."""
    database = stocked.database
    app = create_app(Gateway(Settings(), database, None, Watcher(database)))
    routes = [
        (method, route.path_format)
        for route in iter_route_contexts(app.routes)
        for method in route.methods or ["GET"]
        if not f"{route.path_format}/".startswith(PUBLIC)
    ]
    assert {("DELETE", "/v1/jobs/{job_id}"), ("PUT", "/v1/datasets/{name}")} <= set(routes)

    def call_all(key=None, session=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        headers |= {"Cookie": f"{SESSION_COOKIE}={session}"} if session else {}
        before, found = contents(database), {}
        for method, path in routes:
            schedule = {"name": "mine", "spec": stocked.spec}
            body = schedule if "schedules" in path else stocked.spec
            found[method, path] = stocked.api.request(
                method,
                path.format_map(defaultdict(lambda: "x", stocked.real_values(path))),
                params={"since": stocked.job_id},
                headers=headers,
                json=None if method in ("GET", "HEAD", "PUT") else body,
            )
        assert contents(database) == before
        return found

    return call_all


@pytest.mark.parametrize("revoked", [False, True])
def test_no_key_and_a_revoked_key_get_nothing(stocked, answers, revoked):
    key_id, key = stocked.new_key()
    with stocked.database.write() as connection:
        keys.revoke(connection, key_id=key_id)
    for route, answer in answers(key if revoked else None).items():
        assert stocked.secret not in answer.text, route
        if route[1].startswith("/v1/"):
            assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer"), (
                route
            )
        else:
            assert answer.status_code == 401 or "sign-in" in answer.headers["location"], route


def test_a_read_only_key_reads_everything_and_changes_nothing(stocked, answers):
    for route, answer in answers(stocked.new_key(read_only=True)[1]).items():
        reads = route[0] in ("GET", "HEAD") or route in STORES_NOTHING
        assert answer.status_code == (200 if reads else 403), (route, answer.text[:300])


def test_another_workspace_finds_nothing(stocked, answers):
    for route, answer in answers(stocked.new_key("b")[1]).items():
        assert stocked.secret not in answer.text, route
        if "{" in route[1] and route[0] != "PUT":
            assert answer.status_code == 404, route
        elif route[0] == "POST":  # The spec names a dataset of the other workspace.
            assert answer.is_client_error, route


@pytest.mark.parametrize("sort", ["revoked", "read-only", "other"])
def test_a_browser_session_has_no_more_than_its_key(stocked, answers, sort):
    key_id, key = stocked.new_key("d" if sort == "other" else "a", read_only=sort == "read-only")
    with stocked.database.write() as connection:
        session = sessions.start(connection, keys.access_of(connection, key=key))
        if sort == "revoked":
            keys.revoke(connection, key_id=key_id)
    seen = [stocked.secret in answer.text for answer in answers(session=session).values()]
    assert any(seen) == (sort == "read-only")


def test_another_workspace_cannot_name_a_job_as_its_source(stocked):
    theirs = {"Authorization": f"Bearer {stocked.new_key('c')[1]}"}
    for path in ("/v1/validate", "/v1/jobs"):
        answer = stocked.api.post(path, json=decision({"job": stocked.job_id}), headers=theirs)
        assert answer.status_code == 422 and stocked.secret not in answer.text
