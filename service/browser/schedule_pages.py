"""Schedules, and what changed in each of their runs."""

from fastapi import Request, Response

from reports.grids import Grid, grid_of
from schemas.changes import Changes
from service import schedule_routes
from service.browser.job_pages import PAGE_SIZE, Cursor
from service.browser.pages import page, page_router
from service.context import Authorised

_RUNS_A_PAGE = 20
_CHANGES = {
    "optimal": "The best strategy changed",
    "evpi": "EVPI changed",
    "estimates": "Estimates that moved",
}

router = page_router()


@router.get("/schedules")
def schedules_page(request: Request, caller: Authorised, cursor: Cursor = "") -> Response:
    found = schedule_routes.list_schedules(caller, limit=PAGE_SIZE, cursor=cursor)
    return page(request, "schedules.html", found=found)


def _grids(changes: Changes | None) -> list[Grid]:
    tables = {title: getattr(changes, name, None) for name, title in _CHANGES.items()}
    return [
        grid_of(title, rows, rest="The API lists them all.")
        for title, rows in tables.items()
        if rows
    ]


@router.get("/schedules/{schedule_id}")
def schedule_page(
    request: Request, caller: Authorised, schedule_id: str, cursor: Cursor = ""
) -> Response:
    schedule = schedule_routes.get_schedule(caller, schedule_id)
    found = schedule_routes.list_runs(caller, schedule_id, limit=_RUNS_A_PAGE, cursor=cursor)
    runs = [(run, _grids(run.changes)) for run in found.items]
    return page(request, "schedule.html", schedule=schedule, runs=runs, older=found.next_cursor)
