import csv
import io
from contextlib import closing
from types import SimpleNamespace

import pytest

from store import jobs, keys
from store.database import Database
from store.revision import migrate
from tests.jobs_to_post import decision, network
from tests.processes import server
from workers.inline import run_to_end

SECRET = "Zebulon"


@pytest.fixture(scope="module")
def stocked_url(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('stocked')}/htafit.sqlite"


@pytest.fixture(scope="module")
def stocked(stocked_url):
    """A server with keys and no workers. Workspace `a` has a dataset, a schedule and results."""
    with (
        server("--workers", 0, database_url=stocked_url) as api,
        closing(Database(stocked_url)) as database,
    ):
        migrate(database)

        def new_key(workspace="a", read_only=False):
            with database.write() as connection:
                return keys.create(connection, workspace=workspace, name="", read_only=read_only)

        def finish(job_id):
            with database.read() as connection:
                job = jobs.get(connection, workspace="a", job_id=job_id)
            assert run_to_end(database, job, 30, lambda *_: None).status == "succeeded"
            return job_id

        key = new_key()[1]
        api.headers["Authorization"] = f"Bearer {key}"
        spec, file = network(labels=("A", "B", SECRET), name=SECRET), io.StringIO()
        csv.writer(file).writerows([spec["data"][0], *(arm.values() for arm in spec["data"])])
        api.put("/v1/datasets/arms", content=file.getvalue()).raise_for_status()
        spec["data"] = {"dataset": "arms"}
        schedule = api.post("/v1/schedules", json={"name": SECRET, "spec": spec}).raise_for_status()
        schedule_id = schedule.json()["id"]
        job_id = finish(api.get(f"/v1/schedules/{schedule_id}/runs").json()["items"][0]["job"])
        finish(api.submit(decision({"job": job_id})))
        api.get(f"/v1/schedules/{schedule_id}/runs")  # Has the run compared now.
        del api.headers["Authorization"]

        def real_values(path):
            """For each parameter that a route may have, a value that the workspace holds."""
            name = "arms" if "/datasets/" in path else "forest" if "figure" in path else "effects"
            extension = "json" if "figure" in path else "html" if "report" in path else "csv"
            ids = {"job_id": job_id, "since": job_id, "schedule_id": schedule_id}
            return ids | {"name": name, "extension": extension, "version": 1}

        yield SimpleNamespace(
            api=api,
            database=database,
            key=key,
            new_key=new_key,
            real_values=real_values,
            secret=SECRET,
            spec=spec,
            job_id=job_id,
        )
