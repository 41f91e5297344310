"""A job's figures and reports, drawn when they are asked for."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, HTTPException, Query, Response

from reports.files import MEDIA_TYPES, NoSuchFigure, edition, figure_file, report_file
from service.context import Authorised, Caller
from service.lookups import look_up
from service.result_routes import HEADERS, download, file_responses, result_id_of

# Even if a label did escape into markup, it could neither run nor load anything.
_INERT = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
    **HEADERS,
}
_NOT_MODIFIED: dict[int | str, dict[str, Any]] = {304: {"description": "Not modified"}}

Threshold = Annotated[
    float | None,
    Query(
        ge=0, le=1e15, description="For cost-effectiveness: the threshold to mark and answer at."
    ),
]

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["reports"])


async def _file(
    caller: Caller,
    job_id: str,
    known: str,
    make: Callable[..., bytes],
    threshold: float | None,
    *arguments: str,
) -> Response:
    """The last of `arguments` is the extension."""
    job = await look_up(caller.gateway.database, partial(caller.job, job_id))
    identity = repr((job.id, result_id_of(job), edition(), threshold, arguments))
    headers = {**_INERT, "ETag": f'"{hashlib.sha256(identity.encode()).hexdigest()[:32]}"'}
    if headers["ETag"] in {tag.strip().removeprefix("W/") for tag in known.split(",")}:
        return Response(status_code=304, headers=headers)
    try:
        content = await caller.gateway.drawer.make(make, job, threshold, *arguments)
    except NoSuchFigure as error:
        raise HTTPException(404, str(error)) from None
    if arguments[-1] == "xlsx":
        headers |= download("report.xlsx")
    return Response(content, 200, headers, MEDIA_TYPES[arguments[-1]])


@router.get(
    "/figures/{name}.{extension}",
    response_class=Response,
    responses={
        **file_responses(*map(MEDIA_TYPES.__getitem__, ("json", "svg", "png"))),
        **_NOT_MODIFIED,
    },
)
async def get_figure(
    caller: Authorised,
    job_id: str,
    name: str,
    extension: Literal["json", "svg", "png"],
    threshold: Threshold = None,
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """One of the result's `figures`. `json` is Vega-Lite, with its data."""
    return await _file(caller, job_id, if_none_match, figure_file, threshold, name, extension)


@router.get(
    "/report.{extension}",
    response_class=Response,
    responses={**file_responses(MEDIA_TYPES["html"], MEDIA_TYPES["xlsx"]), **_NOT_MODIFIED},
)
async def get_report(
    caller: Authorised,
    job_id: str,
    extension: Literal["html", "xlsx"],
    threshold: Threshold = None,
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """The whole result as one file."""
    return await _file(caller, job_id, if_none_match, report_file, threshold, extension)
