"""A `psa` given as three tables, as decision models in spreadsheets keep it."""

import re
from collections.abc import Iterator

import numpy as np

from schemas.appraisal.columns import COST, EFFECT
from schemas.base import Strict
from schemas.faults import Faults, shown
from schemas.frame import Frame, read_table
from schemas.reading.labels import header_key
from schemas.results import Bools, Floats, Ints
from schemas.tables import Table

_COUNTER = re.compile(r"(sim(ulation)?|iter(ation)?|run|draw|sample|psa|trial|row|id|index|#)\W*")
_NUMBER_WORD = re.compile(r"[_ ]?(no\.?|number|id|#)$")
_QUANTITY = re.compile(r"^(costs?|effects?|qalys?)[\W_]+|[\W_]+(costs?|effects?|qalys?)$", re.I)


class PsaSheets(Strict):
    """A row a draw, in the same order in each."""

    costs: Table
    """A column a strategy."""
    effects: Table
    """The same strategies, matched by name."""
    parameters: Table | None = None


class JoinedSheets:
    """Read like the frame of one `psa` table, while a fault names the sheet's own cell."""

    def __init__(self, columns: dict[str, tuple[Frame, str]], of_parameters: Frame) -> None:
        self._columns = columns
        self.headers = list(columns)
        self.lines: Ints = of_parameters.lines
        self.faults = of_parameters.faults

    def __len__(self) -> int:
        return len(self.lines)

    def numbers(self, header: str) -> Floats:
        frame, own = self._columns[header]
        return frame.numbers(own)

    def is_prose(self, header: str) -> bool:
        frame, own = self._columns[header]
        return frame.is_prose(own)

    def fault(self, rows: Bools, header: str, message: str) -> None:
        frame, own = self._columns[header]
        frame.fault(rows, own, message)


def read_sheets(sheets: PsaSheets, faults: Faults) -> JoinedSheets | None:
    """None after a fault."""
    earlier_faults = len(faults.found)
    read = {name: read_table(it, ("psa", name), faults) for name, it in sheets if it is not None}
    frames = {name: frame for name, frame in read.items() if frame is not None}
    if len(frames) < len(read):
        return None
    if len({len(frame) for frame in frames.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(frame):,}" for name, frame in frames.items())
        faults.add(("psa",), f"Each sheet needs one row for each draw, but {sizes}.")
        return None
    counters = {name: _counter(frame) for name, frame in frames.items()}
    _check_order(frames, counters)
    costs, effects = (_strategies(frames[it], counters[it]) for it in ("costs", "effects"))
    for own, name, other, other_name in (
        (costs, "costs", effects, "effects"),
        (effects, "effects", costs, "costs"),
    ):
        for _, header in (own[key] for key in own if key not in other):
            faults.add(
                ("psa", name),
                f"{shown(header)} is no strategy of {other_name}, which has "
                f"{[strategy for strategy, _ in other.values()][:20]}. Head each strategy's column "
                "with the same name in both.",
                column=header,
            )
    if len(faults.found) > earlier_faults:
        return None
    columns = {COST + name: (frames["costs"], header) for name, header in costs.values()}
    columns |= {EFFECT + costs[key][0]: (frames["effects"], effects[key][1]) for key in costs}
    return JoinedSheets(
        columns | dict(_parameters(frames.get("parameters"), counters.get("parameters"))),
        frames.get("parameters", frames["costs"]),
    )


def _counter(frame: Frame) -> str | None:
    """A first column that numbers the draws, which would otherwise pass for a strategy."""
    header = frame.headers[0]
    if _COUNTER.fullmatch(_NUMBER_WORD.sub("", header_key(header)) or "id"):
        return header
    if len(frame) > 10 and frame.holds_numbers(header):
        steps = np.diff(frame.numbers(header, optional=True))
        return header if (steps == 1).all() else None
    return None


def _check_order(frames: dict[str, Frame], counters: dict[str, str | None]) -> None:
    first = None
    for name, header in counters.items():
        if header is not None:
            labels = np.array(frames[name].labels(header))
            first = first or (name, labels)
            message = f"{header} differs from that row of {first[0]}. Sort the sheets alike."
            frames[name].fault(labels != first[1], header, message)


def _strategies(frame: Frame, counter: str | None) -> dict[str, tuple[str, str]]:
    """Each strategy's name and header, by what its spellings have in common."""
    found: dict[str, tuple[str, str]] = {}
    for header in frame.headers:
        if header != counter and not frame.is_prose(header):
            name = _QUANTITY.sub("", header, count=1) or header
            _, other = found.setdefault(header_key(name), (name, header))
            if other != header:
                message = f"The columns {other!r} and {header!r} both mean the strategy {name!r}."
                frame.faults.add(frame.loc, message, column=header)
    return found


def _parameters(
    frame: Frame | None, counter: str | None
) -> Iterator[tuple[str, tuple[Frame, str]]]:
    """On this sheet even cost_visit is a parameter."""
    for header in frame.headers if frame is not None else ():
        if header != counter and frame is not None:
            is_outcome = re.match(r"(cost|effect)[\W_]", header, re.IGNORECASE)
            yield f"param_{header}" if is_outcome else header, (frame, header)
