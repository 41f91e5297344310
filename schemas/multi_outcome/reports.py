"""Reads what each row reports: a difference, an arm's mean, or its two scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from schemas.frame import Frame
from schemas.reading.labels import header_key
from schemas.results import Bools, Floats

type Role = Literal[
    "study", "treatment", "versus", "outcome", "diff", "se", "mean", "sd", "n",
    "baseline", "baseline_sd", "follow_up", "follow_up_sd",
]  # fmt: skip

MAX_ROWS = 20_000
LARGEST, SMALLEST = 1e9, 1e-9
_LABELS = ("study", "treatment", "outcome")
_FORMS = (
    "Give diff and se; mean with se, or with sd and n; or baseline, baseline_sd, follow_up, "
    "follow_up_sd and n."
)


class Report(NamedTuple):
    """One row. A number that it does not give is NaN."""

    study: str
    treatment: str
    outcome: str
    versus: str | None
    diff: float
    mean: float
    se: float
    """Of `diff` if there is one, else of the arm's mean."""
    line: int


@dataclass
class _Columns:
    """Reads a column only if some row needs it, so that others may hold anything."""

    frame: Frame
    named: Mapping[str, str]

    def header(self, role: str) -> str | None:
        taken = set(map(header_key, self.named.values()))
        if role not in self.named and (role in taken or self.frame.find(role) is None):
            return None
        return (self.frame.roles([role], self.named) or {}).get(role)

    def numbers(self, role: str, needed: Bools, *, least: float = -LARGEST) -> Floats:
        if not needed.any() or (header := self.header(role)) is None:
            return np.full(len(self.frame), np.nan)
        values = np.where(needed, self.frame.numbers(header, optional=True), np.nan)
        if least > 0:
            self.frame.fault(values <= 0, header, f"{header} must be above 0.")
        outside = (np.abs(values) > LARGEST) | ((values > 0) & (values < least))
        self.frame.fault(outside, header, f"{header} must lie between {least:g} and {LARGEST:g}.")
        return values


def read_reports(
    frame: Frame, named: Mapping[str, str], baseline_correlation: float
) -> list[Report] | None:
    """None after a fault."""
    if len(frame) > MAX_ROWS:
        frame.faults.add(frame.loc, f"There are {len(frame):,} rows; the limit is {MAX_ROWS:,}.")
        return None
    earlier_faults = len(frame.faults.found)
    header = frame.roles(dict.fromkeys([*_LABELS, *named]), named)
    if header is None:
        return None
    columns = _Columns(frame, named)
    labels = [frame.labels(header[role]) for role in _LABELS]
    numbers = _numbers(columns, baseline_correlation)
    versus: Sequence[str | None] = [None] * len(frame)
    has_diffs = not np.isnan(numbers[0]).all()
    if has_diffs and (against := columns.header("versus") or columns.header("comparator")):
        versus = frame.labels(against)
    if len(frame.faults.found) > earlier_faults:
        return None
    cells = (*labels, versus, *(each.tolist() for each in numbers), frame.lines.tolist())
    return [Report(*row) for row in zip(*cells, strict=True)]


def _numbers(columns: _Columns, correlation: float) -> tuple[Floats, Floats, Floats]:
    frame = columns.frame
    earlier_faults = len(frame.faults.found)
    everywhere = np.ones(len(frame), bool)
    diff = columns.numbers("diff", everywhere)
    se = columns.numbers("se", everywhere, least=SMALLEST)
    is_arm = np.isnan(diff)
    mean = columns.numbers("mean", is_arm)
    before = columns.numbers("baseline", is_arm & np.isnan(mean))
    after = columns.numbers("follow_up", is_arm & np.isnan(mean))
    mean = np.where(np.isnan(mean), after - before, mean)

    lacking = is_arm & np.isnan(se)
    sd = columns.numbers("sd", lacking, least=SMALLEST)
    sd_before = columns.numbers("baseline_sd", lacking & np.isnan(sd), least=SMALLEST)
    sd_after = columns.numbers("follow_up_sd", lacking & np.isnan(sd), least=SMALLEST)
    n = columns.numbers("n", lacking, least=1)
    if len(frame.faults.found) > earlier_faults:
        return diff, mean, se
    of_change = np.sqrt((sd_before - sd_after) ** 2 + 2 * (1 - correlation) * sd_before * sd_after)
    se = np.where(lacking, np.where(np.isnan(sd), of_change, sd) / np.sqrt(n), se)

    half_given = np.isnan(before) != np.isnan(after)
    if np.isnan(diff).all() and np.isnan(mean).all():
        frame.faults.add(frame.loc, f'No row has a result. {_FORMS} "columns" names other headers.')
        return diff, mean, se
    frame.fault(half_given, None, "A change needs both the baseline and the follow_up score.")
    frame.fault(~is_arm & np.isnan(se), columns.header("se"), "A difference needs its se.")
    frame.fault(~np.isnan(mean) & np.isnan(se), None, f"This arm has no standard error. {_FORMS}")
    return diff, mean, se
