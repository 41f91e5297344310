"""What a schedule is told, and when it is due."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, ValidationError

from schemas.base import Strict
from schemas.faults import Fault, InvalidSpec, Loc, shown
from schemas.kinds import KINDS
from schemas.validation.wording import nearest, problems_of, suggestion

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_zones = cache(available_timezones)


def next_due(cron: str, timezone: str, after: float) -> float | None:
    """A time that the clocks skip is due once they have jumped; one that they repeat, once."""
    times = CronSim(_NICKNAMES.get(cron, cron), datetime.fromtimestamp(after, ZoneInfo(timezone)))
    # Started in the second pass of a repeated hour, CronSim offers times of the first.
    return next((due.timestamp() for due in times if due.timestamp() > after), None)


def _cron(cron: str) -> str:
    cron = " ".join(cron.split())
    try:
        if cron not in _NICKNAMES and len(cron.split()) != 5:
            raise CronSimError("Wrong number of fields")
        if next_due(cron, "UTC", datetime.now(UTC).timestamp()) is None:
            raise CronSimError("There is no such date")
    except (CronSimError, ValueError) as error:
        raise ValueError(
            f"{error} in {shown(cron)}. cron has five fields: minute, hour, day of the month, "
            "month and day of the week, as in '0 6 * * MON'."
        ) from None
    return cron


def _timezone(name: str) -> str:
    # "localtime" is whatever zone each scheduler's machine has.
    if name not in _zones() or name == "localtime":
        meant = suggestion(nearest(name, _zones() - {"localtime"}))
        raise ValueError(f"{shown(name)} is no IANA time zone, such as 'Europe/London'.{meant}")
    return name


type ScheduleName = Annotated[str, Field(min_length=1, max_length=200)]
type Cron = Annotated[str, Field(max_length=200), AfterValidator(_cron)]
type Timezone = Annotated[str, Field(max_length=100), AfterValidator(_timezone)]


class ScheduleSettings(Strict):
    name: ScheduleName
    cron: Cron | None = None
    """Minute, hour, day of the month, month and day of the week."""
    timezone: Timezone = "UTC"
    on_new_data: bool = False
    """Run on each new version of a dataset that the spec names without a version."""
    paused: bool = False


class NewSchedule(ScheduleSettings):
    spec: dict[str, Any]


def parse_schedule(document: Any) -> NewSchedule:
    """Raises `InvalidSpec`. The spec is left to be checked."""
    if not isinstance(document, dict):
        raise InvalidSpec([Fault(loc=(), message="A schedule is a JSON object.")])
    try:
        return NewSchedule.model_validate(document)
    except ValidationError as error:
        problems = problems_of(error, NewSchedule, document)
    raise InvalidSpec([Fault(loc=each.loc, message=each.message) for each in problems])


def drifting_defaults(document: Any, loc: Loc = ()) -> Iterator[Fault]:
    """The fields that a spec, or one nested in it, must not leave for each run's data to choose."""
    if not isinstance(document, dict):
        return
    kind = document.get("kind")
    if isinstance(kind, str) and kind in KINDS:
        for field in KINDS[kind].required_in_schedule(document):
            if document.get(field) is None:
                message = (
                    f"{field} is required in a schedule. Its default depends on the data, so new "
                    "data could change what the results mean."
                )
                yield Fault(loc=(*loc, field), message=message)
    for key, value in document.items():
        yield from drifting_defaults(value, (*loc, key))
