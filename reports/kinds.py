"""What each job kind shows: `reports/<kind>/` provides a `PRESENTATION`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from reports.charts.vega import Chart, Drawn, standalone
from reports.grids import Grid, grid_of, heading
from reports.stored import DrawsInMemory, Stored
from schemas.results import Outcome


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    draw: Callable[[Stored], Drawn]
    needs: str | Callable[[Stored], Any] = "parameters"
    """A table that must have rows, or a quick test that reads no draws."""
    follows_threshold: bool = False

    def applies(self, stored: Stored) -> bool:
        return stored.has(self.needs) if isinstance(self.needs, str) else bool(self.needs(stored))

    def chart(self, stored: Stored) -> Chart:
        """With its title and caption, to stand alone."""
        drawn = self.draw(stored)
        alert = "" if stored.result.converged else " (NOT CONVERGED)"
        return standalone(drawn.chart, self.title + alert, drawn.caption)


@dataclass(frozen=True)
class Answer:
    sentences: Sequence[str] = ()
    grids: Sequence[Grid] = ()


@dataclass(frozen=True)
class Methods:
    paragraphs: Sequence[str] = ()
    equations: Sequence[str] = ()
    grids: Sequence[Grid] = ()
    priors: Mapping[str, str] = field(default_factory=dict)
    """What each prior is on, by its name."""


@dataclass(frozen=True)
class Thresholds:
    chosen: float
    largest: float
    step: float


@dataclass(frozen=True)
class Presentation:
    figures: Sequence[Figure] = ()
    answer: Callable[[Stored], Answer] = lambda _: Answer()
    methods: Callable[[Stored], Methods] = lambda _: Methods()
    leagues: Callable[[Stored], Sequence[Grid]] = lambda _: ()
    tables: Mapping[str, str] = field(default_factory=dict)
    """Tables' titles, in the report's order. Others follow; an empty title leaves one out."""
    thresholds: Callable[[Stored], Thresholds] | None = None


@cache
def presentation(kind: str) -> Presentation:
    """A kind without one is reported by its tables alone."""
    package = f"reports.{kind}"
    return import_module(package).PRESENTATION if find_spec(package) else Presentation()


def figures_of(stored: Stored) -> dict[str, Figure]:
    figures = presentation(stored.result.kind).figures
    return {figure.name: figure for figure in figures if figure.applies(stored)}


def tables_of(stored: Stored) -> list[Grid]:
    titles = presentation(stored.result.kind).tables
    return [
        grid_of(titles.get(name, heading(name)), stored.rows(name), table=name)
        for name in dict.fromkeys([*titles, *stored.result.tables])
        if stored.has(name) and titles.get(name) != ""
    ]


def with_figures(spec: dict[str, Any], outcome: Outcome) -> Outcome:
    """Lists the figures that can be drawn, and draws none."""
    names = list(figures_of(Stored(spec, outcome.result, DrawsInMemory(outcome.draws))))
    return replace(outcome, result=outcome.result.model_copy(update={"figures": names}))
