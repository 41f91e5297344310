"""Listing, following, reading and cancelling jobs."""

from functools import partial
from typing import Annotated, get_args

from anyio import to_thread
from fastapi import Query, Request, Response

from reports.files import overview
from schemas.kinds import KINDS
from service import job_routes
from service.browser.forms import Writer, short_form
from service.browser.pages import page, page_router, see
from service.context import Authorised
from service.lookups import look_up
from service.report_routes import Threshold
from service.views import Job
from store.jobs import Status

STATUSES = get_args(Status.__value__)
PAGE_SIZE = 50

Cursor = Annotated[str, Query(pattern="^[0-9]{0,18}$")]

router = page_router()


@router.get("/")
def jobs_page(
    request: Request,
    caller: Authorised,
    status: Annotated[str, Query(pattern=f"^({'|'.join(STATUSES)})?$")] = "",
    kind: Annotated[str, Query(pattern="^[a-z0-9_]{0,64}$")] = "",
    cursor: Cursor = "",
) -> Response:
    found = job_routes.list_jobs(caller, status=status, kind=kind, limit=PAGE_SIZE, cursor=cursor)
    filters = {"status": (status, STATUSES), "kind": (kind, list(KINDS))}
    return page(request, "jobs.html", found=found, filters=filters)


@router.get("/jobs/{job_id}")
async def job_page(
    request: Request, caller: Authorised, job_id: str, threshold: Threshold = None
) -> Response:
    job = await look_up(caller.gateway.database, partial(caller.job, job_id))
    result = await caller.gateway.drawer.make(overview, job, threshold) if job.result_id else None
    show = partial(page, request, "job.html", job=Job.of(job), ended=job.ended, result=result)
    return await to_thread.run_sync(show)


@router.post("/jobs/{job_id}/cancel")
async def cancel_from_page(request: Request, caller: Writer, job_id: str) -> Response:
    await short_form(request)
    job = await to_thread.run_sync(job_routes.cancel_job, caller, job_id)
    return see(f"/jobs/{job.id}")
