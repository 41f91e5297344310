"""What a model family hands to the samplers."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from models.inference.density import Density
from models.inference.derived import Derived
from schemas.results import Floats, Ints

CHAINS = 4


@dataclass(frozen=True)
class Target:
    density: Density
    """Of z, which the family has made as close to a standard normal as it cheaply can."""
    report: Callable[[Floats], Floats]
    """From the density's kept values `[value, draw]` to the stored quantities."""
    names: tuple[str, ...]
    """Of the stored quantities, then of the `derived`. All must converge."""
    derived: Derived = field(default_factory=Derived)
    walled: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Coordinates that are like a standard normal cut off by steep walls."""
    advice: str = ""
    """What a user might change in a model that will not converge."""
    rows: int = 0
    """How many rows of data each gradient visits, if they far outnumber the coordinates."""

    @property
    def stored(self) -> int:
        return len(self.names) - self.derived.count
