"""What a session may do, and what a form must carry."""

import json
import re

import httpx
import pytest
from sqlalchemy import select, update

from store import keys, sessions
from store.tables import sessions as table
from tests.daemons import PATIENCE
from tests.reports.support import Page, psa
from tests.support import ROOT


@pytest.fixture
def visitor(site):
    with httpx.Client(base_url=site.base_url, timeout=PATIENCE, trust_env=False) as client:
        yield client


def sign_in(client, key, **options):
    """The session's form token."""
    assert client.post("/sign-in", data={"key": key}, **options).status_code == 303
    return re.search(r'name="token" value="(\w+)"', client.get("/new").text)[1]


def submit(client, token, spec=None, files=(), **options):
    data = {"token": token, "spec": json.dumps(spec or psa(draws=10))}
    return client.post(
        "/jobs", data=data, files=[("files", f) for f in files or [("", b"")]], **options
    )


def test_the_cookie_is_guarded_and_is_not_the_key(site, visitor):
    key = site.new_key("cookie")[1]
    assert visitor.post("/sign-in", data={"key": key + "x"}).status_code == 403
    elsewhere = {"Origin": "https://other.example.org"}
    assert visitor.post("/sign-in", data={"key": key}, headers=elsewhere).status_code == 403
    behind_tls = {"Origin": f"https://{site.base_url.netloc.decode()}"}
    form = {"key": key, "next": "//other.example.org"}
    answer = visitor.post("/sign-in", data=form, headers=behind_tls)
    cookie = answer.headers["set-cookie"]
    assert answer.headers["location"] == "/" and key not in cookie
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(cookie.split("; "))


def test_a_form_needs_its_token_and_its_own_origin(site, visitor):
    token = sign_in(visitor, site.new_key("forms")[1])
    assert submit(visitor, "").status_code == submit(visitor, "é").status_code == 403
    for foreign in ({"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}):
        assert submit(visitor, token, headers=foreign).status_code == 403
        assert visitor.get("/v1/jobs", headers=foreign).status_code == 401
    assert visitor.post("/v1/jobs", json=psa()).status_code == 401
    assert visitor.get("/v1/jobs").json()["items"] == []
    here = submit(visitor, token).headers["location"]
    assert visitor.post(f"{here}/cancel").status_code == 403
    assert visitor.delete(f"/v1{here}").status_code == 401
    assert visitor.post(f"{here}/cancel", data={"token": token}).status_code == 303

    token = sign_in(visitor, site.new_key("forms", read_only=True)[1])
    assert visitor.get(here).status_code == 200
    assert submit(visitor, token).status_code == 403
    assert visitor.post(f"{here}/cancel", data={"token": token}).status_code == 403
    sign_in(visitor, site.new_key("another")[1])
    assert visitor.get(here).status_code == 404


@pytest.mark.parametrize("ending", ["sign out", "revoke", "expire"])
def test_a_session_ends(site, visitor, ending):
    key_id, key = site.new_key("ending")
    token = sign_in(visitor, key)
    kept = dict(visitor.cookies)
    if ending == "sign out":
        visitor.post("/sign-out", data={"token": token})
    with site.database.write() as connection:
        if ending == "revoke":
            keys.revoke(connection, key_id=key_id)
        if ending == "expire":
            connection.execute(update(table).filter_by(key_id=key_id).values(expires_at=0))
    visitor.cookies = kept
    assert visitor.get("/").headers["location"].startswith("/sign-in")
    assert visitor.get("/v1/jobs").status_code == 401


def test_a_key_has_only_so_many_sessions(database, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_PER_KEY", 3)
    with database.write() as connection:
        access = keys.access_of(connection, key=keys.create(connection, workspace="w", name="")[1])
        tokens = [sessions.start(connection, access) for _ in range(5)]
        assert len(connection.execute(select(table)).all()) == 3
        assert sessions.access_of(connection, token=tokens[-1]) == access


def test_a_spec_reads_only_the_files_that_came_with_it(site, visitor, tmp_path):
    token, spec = sign_in(visitor, site.new_key("files")[1]), psa(draws=10)
    (tmp_path / "draws.csv").write_text(spec["psa"]["csv"])
    on_disk = submit(visitor, token, spec | {"psa": {"file": str(tmp_path / "draws.csv")}})
    assert on_disk.status_code == 422 and "Choose a data file of that name" in on_disk.text
    unused = submit(visitor, token, spec, files=[("new.csv", b"a\n1\n")])
    assert unused.status_code == 422 and "does not use new.csv" in unused.text


def test_an_example_that_is_opened_and_edited_still_has_its_files(site, visitor):
    token, name = sign_in(visitor, site.new_key("edited")[1]), "spondylitis/multi_outcome"
    assert f'name="based_on" value="{name}"' in visitor.get("/new", params={"example": name}).text
    spec = json.loads((ROOT / f"examples/{name}.json").read_text()) | {"baseline_outcome": "Gait"}
    data = {"token": token, "spec": json.dumps(spec), "based_on": name}
    refused = visitor.post("/jobs", data=data, files=[("files", ("", b""))]).text
    assert "Pain-VAS" in refused and f'value="{name}"' in refused and "Cannot read" not in refused
    own = (ROOT / "examples/spondylitis/trials.csv").read_bytes()
    refused = visitor.post("/jobs", data=data, files=[("files", ("trials.csv", own))]).text
    assert 'name="based_on" value=""' in refused and "need not be chosen" not in refused


def test_without_keys_the_pages_are_open_to_this_machine_alone(api):
    for path in ("/", "/new", "/schedules", "/docs"):
        links = Page(api.get(path).raise_for_status().text).links
        assert all(re.match(r"/(?!/)|#|data:", link) for link in links)
    assert api.get("/", headers={"Host": "other.example.org"}).status_code == 403
    assert submit(api, "", headers={"Origin": "https://other.example.org"}).status_code == 403
    assert submit(api, "").status_code == 303
