"""What a finished job holds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]
type Row = dict[str, Any]
"""Plain Python values. What is undefined is None, never NaN."""


class Notice(BaseModel):
    code: str
    message: str


class Provenance(BaseModel):
    model_config = ConfigDict(extra="allow")

    seed: int
    draws: int
    sampler: str | None = None
    divergences: int = 0
    priors: dict[str, Any] = {}
    versions: dict[str, str] = {}
    seconds: dict[str, float] = {}
    cached: bool = False


class Result(BaseModel):
    kind: str
    converged: bool
    tables: dict[str, list[Row]]
    figures: list[str] = []
    warnings: list[Notice] = []
    provenance: Provenance


@dataclass(frozen=True)
class Draws:
    """Joint draws, `values[quantity, draw]`. Chains are equally long and lie end to end."""

    names: tuple[str, ...]
    values: Floats
    chains: int = 1

    @cached_property
    def _position(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def __getitem__(self, name: str) -> Floats:
        return self.values[self._position[name]]

    def __len__(self) -> int:
        return self.values.shape[1]


@dataclass(frozen=True)
class Outcome:
    result: Result
    draws: Draws
    job: str | None = None
    """The stored job that it is of, for a kind that `lists_jobs`."""


NO_DRAWS = Draws((), np.empty((0, 0)))
