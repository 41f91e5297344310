"""What a report is made from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from schemas.results import Draws, Floats, Result, Row


class DrawSource(Protocol):
    @property
    def names(self) -> tuple[str, ...]: ...
    @property
    def chains(self) -> int: ...
    @property
    def count(self) -> int: ...
    def blocks(self) -> Iterator[tuple[int, Floats]]:
        """Each run of draws, `[quantity, draw]`, with the place of its first."""


class DrawsInMemory:
    def __init__(self, draws: Draws) -> None:
        self.names, self.chains, self.count = draws.names, draws.chains, len(draws)
        self._values = draws.values

    def blocks(self) -> Iterator[tuple[int, Floats]]:
        yield 0, self._values


@dataclass(frozen=True)
class Stored:
    spec: dict[str, Any]
    """Resolved. Its input tables are not read, and may be null."""
    result: Result
    draws: DrawSource
    job_id: str = ""
    threshold: float | None = None
    """The reader's own, for kinds that weigh cost against effect."""
    datasets: Sequence[dict[str, Any]] = ()
    """The versions that the job and its sources read."""

    @property
    def title(self) -> str:
        return self.spec.get("name") or self.result.kind.replace("_", " ").capitalize()

    def has(self, table: str) -> bool:
        return bool(self.result.tables.get(table))

    def rows(self, table: str, **where: Any) -> list[Row]:
        rows = self.result.tables.get(table, [])
        for column, value in where.items():
            rows = [row for row in rows if row.get(column) == value]
        return rows

    def parameter(self, name: str) -> Row | None:
        return next(iter(self.rows("parameters", name=name)), None)

    def columns(self, names: Sequence[str], most: int | None = None) -> Floats:
        """`[name, draw]`, evenly thinned to at most `most` draws."""
        return self.columns_at(names, evenly(self.draws.count, most or self.draws.count))

    def columns_at(self, names: Sequence[str], places: Any) -> Floats:
        position = {name: at for at, name in enumerate(self.draws.names)}
        wanted = np.array([position[name] for name in names], int)
        values = np.empty((len(names), len(places)))
        for first, block in self.draws.blocks():
            start, stop = np.searchsorted(places, [first, first + block.shape[1]])
            values[:, start:stop] = block[np.ix_(wanted, places[start:stop] - first)]
        return values


def evenly(count: int, most: int) -> Any:
    """The places of at most `most` out of `count`, evenly spaced."""
    kept = min(count, most)
    return np.arange(kept) * count // max(kept, 1)


def distinct(rows: Iterable[Row], column: str) -> list[Any]:
    return list(dict.fromkeys(row[column] for row in rows))


def grouped(rows: Iterable[Row], *columns: str) -> dict[Any, list[Row]]:
    """Keyed by the value of one column, or by a tuple of several."""
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        key = tuple(row.get(column) for column in columns)
        groups.setdefault(key if len(key) > 1 else key[0], []).append(row)
    return groups
