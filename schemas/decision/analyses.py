"""Strategies, variations of a model, and deterministic analyses, as a spec writes them."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, WithJsonSchema

from schemas.appraisal.spec import Threshold
from schemas.base import Spec, Strict
from schemas.decision.expression import Formula, Name
from schemas.decision.lookups import Lookup
from schemas.decision.parameters import Parameter
from schemas.decision.structure import Label, Node

MAX_PARAMETERS = 1000
MAX_SOURCES = 20


def _source(source: Any) -> Any:
    if not isinstance(source, dict | Spec):
        raise ValueError('A source is a spec with a "kind", or {"job": "its id"}.')
    return source


# A source is read when it is checked, so that every kind of job can be one.
type Source = Annotated[Any, AfterValidator(_source), WithJsonSchema({"type": "object"})]
type Sources = Annotated[dict[Label, Source], Field(max_length=MAX_SOURCES)]
type Parameters = Annotated[dict[Name, Parameter], Field(max_length=MAX_PARAMETERS)]
type Lookups = Annotated[dict[Name, Lookup], Field(max_length=50)]
type SeverityWeight = Annotated[float, Field(gt=0, le=100)]


class Strategy(Strict):
    set: dict[Name, Formula] = Field({}, max_length=MAX_PARAMETERS)
    """The names in which it differs. They override parameters of the same name."""
    model: Node | None = None
    """In place of the common model."""


class Variation(Strict):
    """Each entry replaces the spec's entry of the same name."""

    sources: Sources = {}
    """One with neither `kind` nor `job` changes only the fields that it gives."""
    parameters: Parameters = {}
    lookups: Lookups = {}
    strategies: dict[Label, Strategy] = {}
    """`set` changes only the names that it gives."""
    model: Node | None = None
    severity_weight: SeverityWeight | None = None


class Subgroup(Variation):
    weight: float = Field(gt=0, le=1)
    """Its share of the population. The shares sum to 1."""


class Comparison(Strict):
    """The net monetary benefit of `strategy` less that of `versus`."""

    strategy: str
    versus: str
    threshold: Threshold


class OneWay(Comparison):
    ranges: dict[str, tuple[float, float]] = Field({}, max_length=MAX_PARAMETERS)
    """The low and high value of any parameter."""
    uncertain: bool = True
    """Also vary each other uncertain parameter over its central 95%."""


class BreakEven(Comparison):
    parameter: str
    between: tuple[float, float]
    """The values between which to search."""
