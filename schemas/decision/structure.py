"""The structure of a model: a tree, whose leaves may follow a cohort over time."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, TypeAdapter

from schemas.base import Strict
from schemas.decision.expression import Formula
from schemas.decision.hazards import FamilyName

MAX_STATES = 200
MAX_CYCLES = 10_000
MAX_CATEGORIES = 30
UNCATEGORISED = "other"
DEAD = "dead"
"""The state that a survival model adds to those listed."""
UNITS_A_YEAR = {"years": 1.0, "months": 12.0, "weeks": 365.25 / 7, "days": 365.25}

type Label = Annotated[str, Field(min_length=1, max_length=200)]


def either(if_mapping: Any, otherwise: Any = Formula) -> BeforeValidator:
    """Choose a union's member by the JSON type, so that faults speak of that member alone."""
    mapping, other = TypeAdapter(if_mapping), TypeAdapter(otherwise)
    return BeforeValidator(
        lambda value: (mapping if isinstance(value, dict | Strict) else other).validate_python(
            value
        )
    )


type Cost = Annotated[dict[Label, Formula] | Formula, either(dict[Label, Formula])]


class Payoff(Strict):
    cost: Cost = 0.0
    """One amount, or an amount for each named category."""
    effect: Formula = 0.0

    def costs(self) -> dict[str, Formula]:
        by_category = self.cost if isinstance(self.cost, dict) else {UNCATEGORISED: self.cost}
        return {category: amount for category, amount in by_category.items() if amount != 0}


class Move(Payoff):
    """A transition with a one-off cost or effect for each person who makes it."""

    p: Formula


class State(Payoff):
    """`cost` and `effect` are per year."""

    to: dict[Label, Annotated[Move | Formula, either(Move)]] = {}
    """Probabilities per cycle, of which one may be "rest". Without any, the state absorbs."""
    on_entry: Payoff | None = None
    """One-off, for each person who arrives from another state."""
    alive: bool | None = None
    """Whether time here counts as life-years. By default it does, unless the state absorbs and its
    effect is never above 0."""

    def moves(self, name: str) -> dict[str, Move]:
        moves = self.to or {name: 1.0}
        return {
            target: move if isinstance(move, Move) else Move.model_construct(p=move)
            for target, move in moves.items()
        }


class Discount(Strict):
    """Yearly: 0.035 for 3.5%."""

    cost: Formula
    effect: Formula


class Cohort(Strict):
    """Expressions in `cycles`, `cycle_length` and `discount` may use only constants."""

    cycles: Formula
    cycle_length: Formula = 1.0
    """In years."""
    discount: Discount
    counting: Literal["start", "end", "half_cycle"] | list[NonNegativeFloat]
    """When in a cycle the cohort is counted, or a weight for each of the cycles + 1 counts."""


class Markov(Cohort):
    start: dict[Label, Formula] = Field(min_length=1)
    """The share of the cohort that starts in each state."""
    states: dict[Label, State] = Field(min_length=1, max_length=MAX_STATES)


class Waning(Strict):
    """The hazard ratio moves in a straight line to 1 between these times, in years."""

    starts: Formula
    ends: Formula


class Curve(Strict):
    """Give the coefficients of its family, on their natural scale."""

    family: FamilyName
    rate: Formula | None = None
    shape: Formula | None = None
    scale: Formula | None = None
    meanlog: Formula | None = None
    sdlog: Formula | None = None
    mu: Formula | None = None
    sigma: Formula | None = None
    q: Formula | None = None
    time_unit: Literal["years", "months", "weeks", "days"] = "years"
    """The unit in which the curve was fitted."""
    hazard_ratio: Formula = 1.0
    waning: Waning | None = None

    def coefficients(self) -> dict[str, Formula]:
        names = ("rate", "shape", "scale", "meanlog", "sdlog", "mu", "sigma", "q")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


class Partition(Payoff):
    """Those under this curve but not under the one before. `cost` and `effect` are per year."""

    name: Label
    until: Curve
    on_event: Payoff | None = None
    """One-off, for each event of the curve. The last curve's events are the deaths."""


class Survival(Cohort):
    states: list[Partition] = Field(min_length=1, max_length=10)
    """In the order in which they are passed. The last one's curve is overall survival."""
    background_mortality: Formula | None = None
    """The general population's yearly hazard of death, below which no curve's hazard falls."""
    crossing: Literal["refuse", "cap"] = "refuse"
    """What to do where a curve lies above a later one."""


class Node(Payoff):
    """Its own one-off `cost` and `effect` add to those of its branches or its cohort."""

    name: Label | None = None
    life_years: Formula | None = None
    branches: list["Branch"] = Field([], max_length=100)
    markov: Markov | None = None
    survival: Survival | None = None

    @property
    def cohort(self) -> Markov | Survival | None:
        return self.markov or self.survival

    def labelled(self) -> dict[str, "Branch"]:
        return {each.name or f"branch {n}": each for n, each in enumerate(self.branches, 1)}


class Branch(Node):
    p: Formula
    """Its probability, or "rest"."""


Node.model_rebuild()
