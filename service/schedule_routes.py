"""Schedules, and their runs."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import orjson
from anyio import to_thread
from fastapi import APIRouter, Header, HTTPException, Query, Request, Response

from jobs import documents
from jobs import schedules as scheduling
from jobs.changes import compare_runs
from schemas.faults import Fault, InvalidSpec
from schemas.schedules import NewSchedule
from service.context import Authorised, Caller
from service.job_routes import read_body
from service.openapi import SPEC_CONTENT
from service.result_routes import HEADERS, JSON
from service.schedule_views import Latest, Run, RunPage, Schedule, SchedulePage, ScheduleSummary
from store import results, runs, schedules

_TRIES = 20

router = APIRouter(prefix="/v1/schedules", tags=["schedules"])

Limit = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[str, Query(pattern="^[0-9]{0,18}$")]


def _body_schema(*, whole: bool) -> dict[str, Any]:
    """Routes read their own bodies, which may be large, so that repeated keys are refused."""
    schema = NewSchedule.model_json_schema()
    parts = schema.pop("$defs", {})

    def inlined(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(inlined, value))
        if not isinstance(value, dict):
            return value
        named = parts[value.pop("$ref").rpartition("/")[2]] if "$ref" in value else {}
        return named | {key: inlined(part) for key, part in value.items()}

    schema = inlined(schema) | ({} if whole else {"required": []})
    schema["properties"]["spec"] = SPEC_CONTENT[JSON]["schema"]
    return {"requestBody": {"required": True, "content": {JSON: {"schema": schema}}}}


def _absent() -> HTTPException:
    return HTTPException(404, "There is no such schedule.")


def _schedule(caller: Caller, schedule_id: str) -> schedules.Schedule:
    with caller.gateway.database.read() as connection:
        found = schedules.get(connection, workspace=caller.workspace, schedule_id=schedule_id)
    if found is None:
        raise _absent()
    return found


def _shown(caller: Caller, schedule: schedules.Schedule) -> Schedule:
    with suppress(schedules.Overtaken), caller.gateway.database.read() as connection:
        return Schedule.of(schedule, spec=schedules.spec_of(connection, schedule))
    raise _absent()


def _take_turn(
    caller: Caller, schedule_id: str, act: Callable[..., scheduling.Turn]
) -> scheduling.Turn:
    gateway = caller.gateway
    for _ in range(_TRIES):
        with suppress(schedules.Overtaken):
            schedule = _schedule(caller, schedule_id)
            turn = act(gateway.database, schedule, max_queued=gateway.settings.max_queued_jobs)
            gateway.broker.publish(turn.ready)
            return turn
    raise HTTPException(409, "Other requests keep changing the schedule. Try again.")


def _edit(caller: Caller, schedule_id: str, edits: Mapping[str, Any]) -> Schedule:
    turn = _take_turn(caller, schedule_id, partial(scheduling.edit, edits=edits))
    return _shown(caller, turn.schedule)


@router.post("", status_code=201, openapi_extra=_body_schema(whole=True))
async def create_schedule(request: Request, response: Response, caller: Authorised) -> Schedule:
    """Unless it is `paused`, its first run starts at once."""
    gateway = caller.gateway
    body = await read_body(request, gateway.settings.max_body_bytes)

    def create() -> Schedule:
        document, _ = documents.parse(body)
        limit = gateway.settings.max_queued_jobs
        turn = scheduling.create(gateway.database, caller.workspace, document, max_queued=limit)
        gateway.broker.publish(turn.ready)
        return Schedule.of(turn.schedule, spec=document["spec"])

    schedule = await to_thread.run_sync(create, limiter=gateway.checkers)
    response.headers["Location"] = schedule.links["self"]
    return schedule


@router.get("")
def list_schedules(caller: Authorised, limit: Limit = 50, cursor: Cursor = "") -> SchedulePage:
    """Newest first, without their specs."""
    before = int(cursor) if cursor else None
    with caller.gateway.database.read() as connection:
        found = schedules.newest(
            connection, workspace=caller.workspace, limit=limit + 1, before=before
        )
    next_cursor = str(found[limit - 1].number) if len(found) > limit else None
    return SchedulePage(items=list(map(ScheduleSummary.of, found[:limit])), next_cursor=next_cursor)


@router.get("/{schedule_id}")
def get_schedule(caller: Authorised, schedule_id: str) -> Schedule:
    return _shown(caller, _schedule(caller, schedule_id))


@router.patch("/{schedule_id}", openapi_extra=_body_schema(whole=False))
async def edit_schedule(request: Request, caller: Authorised, schedule_id: str) -> Schedule:
    """Each field that is given replaces the schedule's own. A new spec is run at once."""
    body = await read_body(request, caller.gateway.settings.max_body_bytes)

    def edit() -> Schedule:
        _schedule(caller, schedule_id)
        edits, _ = documents.parse(body)
        if not isinstance(edits, dict):
            raise InvalidSpec([Fault(loc=(), message="Send an object of the fields to change.")])
        return _edit(caller, schedule_id, edits)

    return await to_thread.run_sync(edit, limiter=caller.gateway.checkers)


@router.post("/{schedule_id}/pause")
def pause_schedule(caller: Authorised, schedule_id: str) -> Schedule:
    """A run that has started goes on."""
    return _edit(caller, schedule_id, {"paused": True})


@router.post("/{schedule_id}/resume")
def resume_schedule(caller: Authorised, schedule_id: str) -> Schedule:
    """Times that passed meanwhile are skipped. Data that came meanwhile get one run."""
    return _edit(caller, schedule_id, {"paused": False})


@router.post("/{schedule_id}/run", status_code=202)
async def run_schedule(caller: Authorised, schedule_id: str) -> Run:
    """Run it now, even if it is paused."""
    now = partial(_take_turn, caller, schedule_id, partial(scheduling.run, trigger="manual"))
    turn = await to_thread.run_sync(now, limiter=caller.gateway.checkers)
    assert turn.run is not None
    return Run.of(turn.run)


@router.delete("/{schedule_id}", status_code=204)
def delete_schedule(caller: Authorised, schedule_id: str) -> None:
    """Its history goes with it. The jobs of its runs stay."""
    with caller.gateway.database.write() as connection:
        if not schedules.remove(connection, workspace=caller.workspace, schedule_id=schedule_id):
            raise _absent()
    caller.gateway.database.forget_deleted()


def _runs(caller: Caller, schedule_id: str, **which: Any) -> list[runs.Run]:
    database = caller.gateway.database

    def read() -> list[runs.Run]:
        with database.read() as connection:
            return runs.newest(
                connection, workspace=caller.workspace, schedule_id=schedule_id, **which
            )

    found = read()
    uncompared = {run.number for run in found if run.status == "succeeded" and not run.changes}
    if not uncompared:
        return found
    # Whoever sees that a run has succeeded should not have to wait for the scheduler as well.
    compare_runs(database, caller.workspace, schedule_id)
    fresh = {run.number: run for run in read() if run.number in uncompared}
    return [fresh.get(run.number, run) for run in found]


@router.get("/{schedule_id}/runs")
def list_runs(
    caller: Authorised, schedule_id: str, limit: Limit = 50, cursor: Cursor = ""
) -> RunPage:
    """Newest first. `changes` is against the last run before it that succeeded."""
    _schedule(caller, schedule_id)
    found = _runs(caller, schedule_id, limit=limit + 1, before=int(cursor) if cursor else None)
    next_cursor = str(found[limit - 1].number) if len(found) > limit else None
    return RunPage(items=list(map(Run.of, found[:limit])), next_cursor=next_cursor)


@router.get(
    "/{schedule_id}/latest", response_model=Latest, responses={304: {"description": "Not modified"}}
)
def get_latest(
    caller: Authorised, schedule_id: str, if_none_match: Annotated[str, Header()] = ""
) -> Response:
    """The last good result, with its `job`, its `run` and any `newer_failure`; else 409."""
    _schedule(caller, schedule_id)
    good, failed = (
        next(iter(_runs(caller, schedule_id, limit=1, statuses=statuses)), None)
        for statuses in (["succeeded"], ["failed", "cancelled"])
    )
    if good is None or good.job_id is None:
        cause = f" The last failed: {failed.error['message']}" if failed and failed.error else ""
        raise HTTPException(409, f"No run of the schedule has succeeded yet.{cause}")
    newer = Run.of(failed) if failed is not None and failed.number > good.number else None
    about = {
        "job": good.job_id,
        "run": Run.of(good).model_dump(mode="json"),
        "newer_failure": newer and newer.model_dump(mode="json"),
    }
    headers = {**HEADERS, "ETag": f'"{hashlib.sha256(orjson.dumps(about)).hexdigest()[:32]}"'}
    known = {tag.strip().removeprefix("W/") for tag in if_none_match.split(",")}
    if known & {headers["ETag"], "*"}:
        return Response(status_code=304, headers=headers)
    job = caller.job(good.job_id)
    with caller.gateway.database.read() as connection:
        result = results.document(connection, result_id=job.result_id or "", cached=job.cached)
    # Two JSON objects become one, and the large one is not parsed.
    return Response(result[:-1] + b"," + orjson.dumps(about)[1:], headers=headers, media_type=JSON)
