"""Uploading, listing and deleting datasets."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self
from urllib.parse import quote

from anyio import to_thread
from fastapi import APIRouter, BackgroundTasks, HTTPException, Path, Query, Request, Response
from pydantic import BaseModel

from jobs.scheduler import start_due
from schemas.datasets import check_upload
from schemas.faults import Fault, InvalidSpec
from schemas.tables import DATASET_NAME, MAX_VERSION
from service.context import Authorised, Caller
from service.job_routes import read_body
from service.result_routes import download
from store import datasets, schedules

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_FILE = {each: {"schema": {"type": "string", "format": "binary"}} for each in ("text/csv", XLSX)}

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

Name = Annotated[str, Path(pattern=DATASET_NAME)]
Number = Annotated[int, Path(ge=1, le=MAX_VERSION)]
Limit = Annotated[int, Query(ge=1, le=1000)]


class Shape(BaseModel):
    rows: int
    columns: list[str]


class Dataset(BaseModel):
    """One version. `rows` and `columns` are null while a spec has yet to choose the sheet."""

    name: str
    version: int
    rows: int | None
    columns: list[str] | None
    file_type: Literal["csv", "xlsx"]
    sheet: str | None
    sheets: dict[str, Shape]
    decimal: str | None
    bytes: int
    created_at: datetime
    links: dict[str, str]

    @classmethod
    def of(cls, version: datasets.Version, **more: bool) -> Self:
        dataset = f"{router.prefix}/{quote(version.name, safe='')}"
        here = f"{dataset}/versions/{version.version}"
        return cls(
            name=version.name,
            version=version.version,
            bytes=version.size,
            created_at=datetime.fromtimestamp(version.created_at, UTC),
            links={"self": here, "file": f"{here}/file", "versions": f"{dataset}/versions"},
            **version.about,
            **more,
        )


class Uploaded(Dataset):
    new: bool
    """False if the latest version already held the same."""


class DatasetPage(BaseModel):
    items: list[Dataset]
    next_cursor: str | None


def _absent() -> HTTPException:
    return HTTPException(404, "There is no such dataset, or no such version of it.")


def _version(caller: Caller, name: str, version: int | None) -> datasets.Version:
    with caller.gateway.database.read() as connection:
        found = datasets.get(connection, workspace=caller.workspace, name=name, version=version)
    if found is None:
        raise _absent()
    return found


@router.put("/{name}", openapi_extra={"requestBody": {"required": True, "content": _FILE}})
async def upload_dataset(
    request: Request,
    caller: Authorised,
    afterwards: BackgroundTasks,
    name: Name,
    sheet: Annotated[str | None, Query(max_length=200)] = None,
    decimal: Literal[".", ","] | None = None,
) -> Uploaded:
    """The body is a CSV, TSV or xlsx file, or a WinBUGS listing. New content is a new version."""
    sent_as = request.headers.get("content-type", "")
    if sent_as.startswith("multipart/"):
        raise HTTPException(415, "Send the file itself as the body, as `curl -T FILE` does.")
    if name in (".", ".."):
        message = "Clients take that name for a step in the path. Choose another."
        raise InvalidSpec([Fault(loc=("path", "name"), message=message)])
    gateway = caller.gateway
    body = await read_body(request, gateway.settings.max_body_bytes)

    def store() -> Uploaded:
        content = bytes(body)
        body.clear()
        try:
            upload = check_upload(content, sheet, decimal)
        except InvalidSpec as error:
            # What `curl -d @FILE` sends: a file with every line end dropped.
            if sent_as.endswith("urlencoded") and content and b"\n" not in content:
                message = "The body has no line ends, as `curl -d` drops them. Use `curl -T FILE`."
                raise InvalidSpec([Fault(loc=("body",), message=message), *error.faults]) from None
            raise
        own = {"workspace": caller.workspace, "name": name}
        with gateway.database.write() as connection:
            version, new = datasets.add(connection, **own, upload=upload)
            following = schedules.note_new_data(connection, **own) if new else []
        if following:  # The scheduler would see to them, but only on its next tick.
            limit = gateway.settings.max_queued_jobs
            afterwards.add_task(start_due, gateway.database, gateway.broker, following, limit)
        return Uploaded.of(version, new=new)

    return await to_thread.run_sync(store, limiter=gateway.checkers)


@router.get("")
def list_datasets(
    caller: Authorised,
    limit: Limit = 50,
    cursor: Annotated[str, Query(pattern=f"^$|{DATASET_NAME}")] = "",
) -> DatasetPage:
    """The latest version of each, by name."""
    with caller.gateway.database.read() as connection:
        found = datasets.latest_of_each(
            connection, workspace=caller.workspace, limit=limit + 1, after=cursor
        )
    next_cursor = found[limit - 1].name if len(found) > limit else None
    return DatasetPage(items=list(map(Dataset.of, found[:limit])), next_cursor=next_cursor)


@router.get("/{name}")
def get_dataset(
    caller: Authorised,
    name: Name,
    version: Annotated[int | None, Query(ge=1, le=MAX_VERSION)] = None,
) -> Dataset:
    """By default its latest version."""
    return Dataset.of(_version(caller, name, version))


@router.get("/{name}/versions")
def list_versions(
    caller: Authorised,
    name: Name,
    limit: Limit = 50,
    cursor: Annotated[str, Query(pattern="^[0-9]{0,9}$")] = "",
) -> DatasetPage:
    """Newest first."""
    _version(caller, name, None)
    before = int(cursor) if cursor else None
    with caller.gateway.database.read() as connection:
        found = datasets.versions(
            connection, workspace=caller.workspace, name=name, limit=limit + 1, before=before
        )
    next_cursor = str(found[limit - 1].version) if len(found) > limit else None
    return DatasetPage(items=list(map(Dataset.of, found[:limit])), next_cursor=next_cursor)


@router.get("/{name}/versions/{version}")
def get_version(caller: Authorised, name: Name, version: Number) -> Dataset:
    return Dataset.of(_version(caller, name, version))


@router.get(
    "/{name}/versions/{version}/file", response_class=Response, responses={200: {"content": _FILE}}
)
def get_dataset_file(caller: Authorised, name: Name, version: Number) -> Response:
    """Byte for byte as it was uploaded."""
    found = _version(caller, name, version)
    with caller.gateway.database.read() as connection:
        content = datasets.content(connection, found)
    if content is None:
        raise _absent()
    file_type = found.about["file_type"]
    # Set here, as the response would otherwise claim that the text is UTF-8.
    media_type = {"Content-Type": XLSX if file_type == "xlsx" else "text/csv"}
    return Response(content, 200, download(f"{name}-{version}.{file_type}") | media_type)


@router.delete("/{name}", status_code=204)
def delete_dataset(caller: Authorised, name: Name) -> None:
    """Every version. 409 while a job or a schedule reads one."""
    _delete(caller, name, None)


@router.delete("/{name}/versions/{version}", status_code=204)
def delete_version(caller: Authorised, name: Name, version: Number) -> None:
    """409 while a job or a schedule reads it. Its number is never used again."""
    _delete(caller, name, version)


def _delete(caller: Caller, name: str, version: int | None) -> None:
    with caller.gateway.database.write() as connection:
        if not datasets.remove(connection, workspace=caller.workspace, name=name, version=version):
            raise _absent()
    caller.gateway.database.forget_deleted()
