"""Schedules, and what changed in each of their runs."""

from fastapi import Request, Response

from reports.grids import Grid, grid_of
from schemas.changes import Changes
from schemas.results import Row
from service import schedule_routes
from service.browser.job_pages import PAGE_SIZE, Cursor
from service.browser.pages import page, page_router
from service.context import Authorised

_RUNS_A_PAGE = 20
_NUMBERS = ("before", "after", "change", "mcse")

router = page_router()


@router.get("/schedules")
def schedules_page(request: Request, caller: Authorised, cursor: Cursor = "") -> Response:
    found = schedule_routes.list_schedules(caller, limit=PAGE_SIZE, cursor=cursor)
    return page(request, "schedules.html", found=found)


def _in_words(estimate: Row) -> Row:
    """Each table has labels of its own, which share one column here."""
    labels = {key: part for key, part in estimate.items() if part is not None}
    where = {key: labels.pop(key, None) for key in ("source", "table")}
    numbers = {key: labels.pop(key) for key in _NUMBERS}
    words = (
        f"{key} {part}" if key in ("versus", "without") or not isinstance(part, str) else part
        for key, part in labels.items()
    )
    return where | {"estimate": ", ".join(words)} | numbers


def _grids(changes: Changes | None) -> list[Grid]:
    if changes is None:
        return []
    tables = {
        "The best strategy changed": changes.optimal,
        "EVPI changed": changes.evpi,
        "Estimates that moved": list(map(_in_words, changes.estimates)),
    }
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
