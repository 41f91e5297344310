import pytest

from tests.jobs_to_post import network
from tests.processes import htafit, server


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "127.0.0.1.elsewhere.example"}, 403),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
        ({"Authorization": "Bearer unknown"}, 401),
    ],
)
def test_a_keyless_server_answers_only_this_machine(api, headers, status):
    assert api.get("/v1/jobs", headers=headers).status_code == status
    assert api.get("/metrics", headers=headers).status_code == (403 if status == 403 else 200)


def test_a_keyless_server_will_not_bind_beyond_loopback(tmp_path):
    refusal = htafit("serve", "--host", "0.0.0.0", "--port", 0, data_dir=tmp_path)
    assert (refusal.returncode, "htafit keys create" in refusal.stderr) == (2, True)


def test_keys_keep_workspaces_apart_and_revoking_never_opens_up(tmp_path):
    def bearer(key):
        return {"Authorization": f"Bearer {key}"}

    with server("--workers", 0, data_dir=tmp_path) as api:
        job_id = api.submit(network())
        ours = htafit("keys", "create", "--name", "dashboard", data_dir=tmp_path).stdout.strip()
        theirs = htafit(
            "keys", "create", "--workspace", "b", "--read-only", data_dir=tmp_path
        ).stdout.strip()
        assert api.get(f"/v1/jobs/{job_id}", headers=bearer(ours)).status_code == 200
        assert api.get("/v1/jobs", headers=bearer(theirs)).json()["items"] == []

        assert api.post("/v1/jobs", json=network(), headers=bearer(theirs)).status_code == 403

        listed = htafit("keys", "list", data_dir=tmp_path).stdout
        assert "dashboard" in listed and "read-only" in listed and ours not in listed
        for key in (listed.splitlines()[1].split()[0], theirs):
            assert htafit("keys", "revoke", key, data_dir=tmp_path).returncode == 0
        for headers in ({}, bearer(ours), bearer(theirs)):
            assert api.get("/v1/jobs", headers=headers).status_code == 401
        assert api.get("/health/ready").status_code == 200
