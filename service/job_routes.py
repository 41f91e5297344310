"""Submitting, following, cancelling and deleting jobs."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Header, HTTPException, Query, Request, Response

from jobs import documents
from jobs.submit import Idempotency, validate
from service.context import Authorised, Reader, no_such_job
from service.lookups import look_up
from service.openapi import SPEC_BODY
from service.views import Job, JobPage, Validated
from store import jobs, lifecycle

MAX_WAIT_SECONDS = 300

router = APIRouter(prefix="/v1", tags=["jobs"])


async def read_body(request: Request, limit: int) -> bytearray:
    too_large = HTTPException(413, f"The body is over the limit of {limit:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > limit:
            raise too_large
    return body


@router.post("/jobs", status_code=202, openapi_extra=SPEC_BODY)
async def submit_job(
    request: Request,
    response: Response,
    caller: Authorised,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
) -> Job:
    """Check a spec and queue it. The same `Idempotency-Key` again gives the same job."""
    gateway = caller.gateway
    body = await read_body(request, gateway.settings.max_body_bytes)

    def queue() -> jobs.Job:
        document, digest = documents.parse(body)
        body.clear()
        idempotency = Idempotency(idempotency_key, digest) if idempotency_key else None
        return caller.submit(document, idempotency)

    job = Job.of(await to_thread.run_sync(queue, limiter=gateway.checkers))
    request.state.job_id = job.id
    response.headers["Location"] = job.links["self"]
    return job


@router.post("/validate", openapi_extra=SPEC_BODY)
async def validate_spec(request: Request, caller: Reader) -> Validated:
    """Make every check, and say what was read. Nothing is stored."""
    gateway = caller.gateway
    body = await read_body(request, gateway.settings.max_body_bytes)

    def check() -> Validated:
        document, _ = documents.parse(body)
        checked = validate(gateway.database, caller.workspace, document)
        return Validated(
            **{**checked.read, "kind": checked.spec.kind, "warnings": checked.warnings}
        )

    return await to_thread.run_sync(check, limiter=gateway.checkers)


@router.get("/jobs")
def list_jobs(
    caller: Authorised,
    status: Annotated[str, Query(pattern="^(queued|running|succeeded|failed|cancelled)?$")] = "",
    kind: Annotated[str, Query(pattern="^[a-z0-9_]{0,64}$")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    cursor: Annotated[str, Query(pattern="^[0-9]{0,18}$")] = "",
) -> JobPage:
    """Newest first. An empty filter is no filter."""
    with caller.gateway.database.read() as connection:
        found = jobs.newest(
            connection,
            workspace=caller.workspace,
            limit=limit + 1,
            status=status or None,
            kind=kind or None,
            before=int(cursor) if cursor else None,
        )
    next_cursor = str(found[limit - 1].number) if len(found) > limit else None
    return JobPage(items=[Job.of(job) for job in found[:limit]], next_cursor=next_cursor)


@router.get("/jobs/{job_id}")
async def get_job(
    caller: Authorised, job_id: str, wait: Annotated[float, Query(ge=0, allow_inf_nan=False)] = 0
) -> Job:
    """Returns as soon as the job ends, or after `wait` seconds (at most 300)."""
    read = partial(look_up, caller.gateway.database, partial(caller.job, job_id))
    with caller.gateway.watcher.watching(job_id) as ended:
        job = await read()
        if job.ended or not wait:
            return Job.of(job)
        with suppress(TimeoutError):
            async with asyncio.timeout(min(wait, MAX_WAIT_SECONDS)):
                await ended.wait()
    return Job.of(await read())


@router.post("/jobs/{job_id}/cancel")
def cancel_job(caller: Authorised, job_id: str) -> Job:
    """Stop a job and its children. A job that has ended stays as it is."""
    job = caller.job(job_id)
    with caller.gateway.database.write() as connection:
        lifecycle.cancel(connection, job)
    caller.gateway.watcher.wake()
    return Job.of(caller.job(job_id))


@router.delete("/jobs/{job_id}", status_code=204)
def delete_job(caller: Authorised, job_id: str) -> None:
    """Delete a job and its children, with the tables and results that only they use."""
    with caller.gateway.database.write() as connection:
        if not jobs.remove(connection, workspace=caller.workspace, job_id=job_id):
            raise no_such_job()
    caller.gateway.database.forget_deleted()
    caller.gateway.watcher.wake()
