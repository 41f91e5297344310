"""What a model adds up, and how a cohort's counts are weighted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from schemas.decision.expression import Formula
from schemas.decision.plan import Timing
from schemas.decision.scope import Unsound, located
from schemas.decision.structure import Payoff
from schemas.results import Floats

type Key = tuple[str, str]
"""A quantity, and for a cost its category."""
type Totals = dict[Key, Floats]
type Tick = Callable[[], None]

COST = "cost"
EFFECT: Key = ("effect", "")
LIFE_YEARS: Key = ("life_years", "")
UNDISCOUNTED_LIFE_YEARS: Key = ("undiscounted_life_years", "")


class Misplaced(Exception):
    """An unsound value, with its place in the model."""


@contextmanager
def at(where: str) -> Iterator[None]:
    try:
        yield
    except Unsound as error:
        raise Misplaced(located(where, error)) from None


@dataclass
class Followed:
    """The result of following a cohort."""

    totals: Totals = field(default_factory=dict)
    states: list[str] = field(default_factory=list)
    trace: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """`[cycle, state]`, of the first draw."""
    capped: float = 0.0
    """The most by which a survival curve was lowered to meet a later one."""


def amounts(payoff: Payoff | None) -> dict[Key, Formula]:
    if payoff is None:
        return {}
    costs = {(COST, category): amount for category, amount in payoff.costs().items()}
    return costs | ({} if payoff.effect == 0 else {EFFECT: payoff.effect})


def add(totals: Totals, key: Key, amount: Floats) -> None:
    totals[key] = totals[key] + amount if key in totals else amount


def discount(timing: Timing, key: Key) -> float:
    if key == UNDISCOUNTED_LIFE_YEARS:
        return 0.0
    return timing.cost_discount if key[0] == COST else timing.effect_discount


def worth(timing: Timing, rate: float, one_off: bool) -> Floats:
    """What a unit counts for at each of the cycles 0 to `cycles`: once, or as a yearly rate."""
    factor = (1 + rate) ** -(np.arange(timing.cycles + 1) * timing.length)
    return factor if one_off else factor * timing.weights * timing.length
