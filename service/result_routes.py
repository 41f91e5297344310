"""What a job holds: its spec, result, tables and draws."""

from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import quote

import orjson
from anyio import to_thread
from fastapi import APIRouter, Header, HTTPException, Response
from fastapi.responses import StreamingResponse

from jobs.datasets import spec_naming_datasets
from schemas.results import Result
from service.context import Authorised, no_such_job
from service.draw_files import FORMATS
from service.lookups import look_up
from service.openapi import SPEC_CONTENT
from service.table_csv import table_csv
from store import results
from store.jobs import Job

JSON = "application/json"
# Clients may keep a copy, but shared caches may not; and no browser may take data for a page.
HEADERS = {"Cache-Control": "private, no-cache", "X-Content-Type-Options": "nosniff"}

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])


def result_id_of(job: Job) -> str:
    if job.result_id is None:
        cause = f" {job.error['message']}" if job.error else ""
        raise HTTPException(409, f"The job has no result: its status is {job.status}.{cause}")
    return job.result_id


def download(name: str) -> dict[str, str]:
    return {**HEADERS, "Content-Disposition": f'attachment; filename="{quote(name, safe="")}"'}


def file_responses(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {} for media_type in media_types}}}


@router.get("/result", response_model=Result, responses={304: {"description": "Not modified"}})
async def get_result(
    caller: Authorised, job_id: str, if_none_match: Annotated[str, Header()] = ""
) -> Response:
    """409 while there is none."""
    database = caller.gateway.database
    job = await look_up(database, partial(caller.job, job_id))
    result_id = result_id_of(job)
    headers = {**HEADERS, "ETag": f'"{result_id}{"-shared" if job.cached else ""}"'}
    known = {tag.strip().removeprefix("W/") for tag in if_none_match.split(",")}
    if known & {headers["ETag"], "*"}:
        return Response(status_code=304, headers=headers)

    def read() -> bytes:
        with database.read() as connection:
            return results.document(connection, result_id=result_id, cached=job.cached)

    # A shared result is parsed and written again, which is too slow for the event loop.
    document = await (to_thread.run_sync(read) if job.cached else look_up(database, read))
    return Response(document, headers=headers, media_type=JSON)


@router.get("/spec", response_class=Response, responses={200: {"content": SPEC_CONTENT}})
def get_spec(caller: Authorised, job_id: str) -> Response:
    """The spec with defaults and dataset versions filled in. Posting it gives the same numbers."""
    job = caller.job(job_id)
    with caller.gateway.database.read() as connection:
        document = spec_naming_datasets(connection, workspace=job.workspace, job_id=job.id)
    if document is None:
        raise no_such_job()
    return Response(orjson.dumps(document), headers=HEADERS, media_type=JSON)


@router.get("/tables/{name}.csv", response_class=Response, responses=file_responses("text/csv"))
def get_table(caller: Authorised, job_id: str, name: str) -> Response:
    result_id = result_id_of(caller.job(job_id))
    with caller.gateway.database.read() as connection:
        tables = orjson.loads(results.document(connection, result_id=result_id))["tables"]
    if name not in tables:
        raise HTTPException(404, f"There is no such table. The result has {', '.join(tables)}.")
    return Response(table_csv(tables[name]), 200, download(f"{name}.csv"), "text/csv")


@router.get(
    "/draws.{extension}",
    response_class=Response,
    responses=file_responses(*(media_type for media_type, _ in FORMATS.values())),
)
def get_draws(
    caller: Authorised, job_id: str, extension: Literal["csv", "parquet", "nc"]
) -> Response:
    """Joint draws, one row each. Those of a decision are a valid `psa` table."""
    draws = results.draws(caller.gateway.database, result_id=result_id_of(caller.job(job_id)))
    media_type, write = FORMATS[extension]
    return StreamingResponse(write(draws), 200, download(f"draws.{extension}"), media_type)
