"""Tables as text, ready to be laid out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from reports.wording import column_format, number, part_shown, pick_thresholds
from schemas.results import Row

MAX_ROWS = 60
MAX_COLUMNS = 40
LEAGUE_COLUMNS = 7
_FIT_A_PAGE = 14
_DIAGNOSTICS = ("mcse", "rhat", "ess_bulk", "ess_tail")
_HEADERS = {
    **{name: name.upper() for name in ("sd", "se", "icer", "evpi", "evppi", "evsi", "enbs")},
    **{name: name.upper() for name in ("dic", "mcse", "sucra", "rmse", "nnt", "ess")},
    **{"pd": "pD", "rhat": "R-hat", "resdev": "residual deviance", "pred": "predictive"},
}
_CODED = {"status", "scope", "quantity", "method"}


@dataclass(frozen=True)
class Grid:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: Collection[int] = (0,)
    """The columns that hold text rather than numbers."""
    note: str = ""
    strong: Collection[tuple[int, int]] = ()
    """Cells to stress, by row and column."""
    table: str = ""
    """The result's table that this shows, if it shows one."""
    stacked: bool = False
    """Whether each interval goes beneath its estimate."""


def grid_of(
    title: str,
    rows: Sequence[Row],
    columns: Sequence[str] = (),
    table: str = "",
    rest: str = "The workbook holds them all.",
) -> Grid:
    """A result's table, abridged if it is long, and without its empty columns."""
    shown = list(rows)
    if len(shown) > MAX_ROWS and "threshold" in shown[0]:
        kept = pick_thresholds(sorted({row["threshold"] for row in rows}))
        shown = [row for row in rows if row["threshold"] in kept]
    shown = shown[:MAX_ROWS]
    names = columns or list(dict.fromkeys(name for row in shown for name in row))
    values = {name: [row.get(name) for row in shown] for name in names}
    filled = [name for name in names if any(each not in (None, "") for each in values[name])]
    if "decided_by_prior" in filled and not any(values["decided_by_prior"]):
        filled.remove("decided_by_prior")
    if len(filled) > _FIT_A_PAGE:  # The section on convergence has the worst of each.
        filled = [name for name in filled if name not in _DIAGNOSTICS]
    kept_names = filled[:MAX_COLUMNS]
    note = ""
    if len(shown) < len(rows) or len(kept_names) < len(filled):
        note = (
            part_shown(len(shown), len(rows), "rows")
            + part_shown(len(kept_names), len(filled), "columns")
            + f" {rest}"
        )
    cells = [_cells(name, values[name]) for name in kept_names]
    labels = [
        at
        for at, name in enumerate(kept_names)
        if any(type(each) not in (int, float, type(None)) for each in values[name])
    ]
    body = list(zip(*cells, strict=True))
    return Grid(title, [heading(name) for name in kept_names], body, labels, note, table=table)


def heading(column: str) -> str:
    stem, bracket, label = column.partition("[")
    words = " ".join(_HEADERS.get(word, word) for word in stem.split("_"))
    words = words if words == "pD" else words[:1].upper() + words[1:]
    return f"{words}: {label[:-1]}" if bracket else words


def _cells(column: str, values: Sequence[Any]) -> list[str]:
    show: Callable[[float], str] = column_format(values)
    if column == "rhat":
        show = "{:.3f}".format
    elif column.startswith("ess_"):
        show = "{:,.0f}".format
    elif column == "mcse":
        show = partial(number, digits=2)

    def cell(value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, int | float):
            return show(value).replace("-", "−")
        if isinstance(value, list):
            return ", ".join(map(str, value))
        text = "" if value is None else str(value)
        return text.replace("_", " ") if column in _CODED else text

    return [cell(value) for value in values]


def league(
    title: str, names: Sequence[str], cell: Callable[[str, str], tuple[str, bool]], note: str
) -> list[Grid]:
    """`cell(row, column)` gives its text and whether to stress it. Wide ones come in parts."""
    grids = []
    for first in range(0, len(names), LEAGUE_COLUMNS):
        columns = names[first : first + LEAGUE_COLUMNS]
        cells = [[("", False) if a == b else cell(a, b) for b in columns] for a in names]
        rows = [[name, *(text for text, _ in row)] for name, row in zip(names, cells, strict=True)]
        strong = {(r, c) for r, row in enumerate(cells) for c, each in enumerate(row, 1) if each[1]}
        continued = f"{title} (continued)" if first else title
        grids.append(Grid(continued, ["", *columns], rows, note=note, strong=strong, stacked=True))
    return grids
