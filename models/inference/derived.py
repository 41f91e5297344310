"""Quantities that are reported, and so must converge, but are too many to store."""

from collections.abc import Callable
from dataclasses import dataclass

from schemas.results import Floats, Ints


@dataclass(frozen=True)
class Derived:
    count: int = 0
    compute: Callable[[Ints, Floats], Floats] = lambda _, stored: stored[:0]
    """From places among them, and `stored[quantity, draw]`, to `[place, draw]`."""


def weighted_sums(weights: Floats) -> Derived:
    """Each row weighs the first stored quantities."""
    return Derived(
        len(weights), lambda places, stored: weights[places] @ stored[: weights.shape[1]]
    )
