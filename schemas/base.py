"""What every job kind's spec has in common."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler
from pydantic_core import CoreSchema

from schemas.results import Notice
from schemas.validation.booleans import guard_numbers

MAX_DRAWS = 1_000_000
MAX_STORED_VALUES = 150_000_000
"""Draws times quantities of one fit: 1.2 GB."""
MAX_SECONDS = 6 * 3600


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        guard_numbers(schema, handler, set())
        return schema


class Sampling(Strict):
    ess: int = Field(1000, ge=100, le=MAX_DRAWS)
    """The bulk and tail effective sample size that every reported quantity must reach."""
    rhat: float = Field(1.01, gt=1, le=1.2)
    """The largest rank-normalised R-hat that any reported quantity may have."""
    min_draws: int = Field(0, ge=0, le=MAX_DRAWS)
    """Keep at least this many draws, even if fewer converge."""
    max_seconds: float = Field(600, gt=0, le=MAX_SECONDS)
    allow_unconverged: bool = False
    """Return a fit that missed its targets, with `converged: false`, instead of failing."""
    sampler: Literal["auto", "nuts"] = "auto"
    """`auto` is the fast sampler, then NUTS if need be; `nuts` is NUTS alone, as a cross-check."""


class Spec(Strict):
    kind: str
    name: str | None = Field(None, max_length=200)
    seed: int = Field(1, ge=0, lt=2**63)
    sampling: Sampling = Sampling()

    lists_jobs: ClassVar[bool] = False
    """Whether the result gives the ids of the jobs that it needs, and uses none of their draws."""

    @staticmethod
    def required_in_schedule(document: Mapping[str, Any]) -> tuple[str, ...]:
        """Fields whose default the data choose, and on which the meaning of the results hangs."""
        return ()

    @abstractmethod
    def check(self, find_job: "FindJob") -> "Checked[Any, Any]":
        """Read the tables and make every check; raise `InvalidSpec` with all that fail."""


type FindJob = Callable[[str], Spec | None]
"""The resolved spec of a job in the caller's workspace, or None if there is no such job."""


@dataclass(frozen=True)
class Checked[S: Spec, Data]:
    spec: S
    """With every default filled in. Checking it again gives the same spec."""
    data: Data
    """What the model is run on."""
    read: dict[str, Any]
    """What was understood, as JSON, for `POST /v1/validate`."""
    warnings: list[Notice] = field(default_factory=list)
    needs: Mapping[str, Spec | str] = field(default_factory=dict)
    """Jobs whose results feed this one: a spec becomes a child job, an id names a stored job."""
    names_jobs: frozenset[str] = frozenset()
    """Ids of the stored jobs that the spec names, which must therefore outlive it."""
    studies: Collection[str] = ()
    """The studies in its own data that count, by which two jobs are compared."""
