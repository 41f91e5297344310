"""Where a job's numbers came from, and how they differ from another's."""

from typing import Any

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel

from jobs.bundles import bundle_of
from jobs.changes import changes_between
from jobs.datasets import datasets_read
from schemas.changes import Changes
from service.context import Authorised
from service.result_routes import download

ZIP = "application/zip"

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])


class DatasetsRead(BaseModel):
    items: list[dict[str, Any]]


@router.get("/changes")
def compare_jobs(caller: Authorised, job_id: str, since: str) -> Changes:
    """What changed from the job `since` to this one; 409 unless both have a result."""
    after, before = caller.job(job_id), caller.job(since)
    for job in (job for job in (after, before) if job.result_id is None):
        raise HTTPException(409, f"Job {job.id} has no result: its status is {job.status}.")
    return changes_between(caller.gateway.database, before, after)


@router.get("/datasets")
def list_datasets_read(caller: Authorised, job_id: str) -> DatasetsRead:
    """The versions that the job and its sources read, each as a spec would name it."""
    job = caller.job(job_id)
    with caller.gateway.database.read() as connection:
        return DatasetsRead(items=datasets_read(connection, job))


@router.get("/bundle.zip", response_class=Response, responses={200: {"content": {ZIP: {}}}})
def get_bundle(caller: Authorised, job_id: str) -> Response:
    """Spec, data, versions and results. `htafit run bundle.zip` gives the same numbers."""
    content = bundle_of(caller.gateway.database, caller.job(job_id))
    return Response(content, 200, download("bundle.zip"), ZIP)
