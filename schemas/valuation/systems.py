"""Descriptive systems and their states.

A state's code is its place when all states are listed in order, so full health is 0.
"""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, StringConstraints, model_validator

from schemas.base import Strict
from schemas.faults import shown
from schemas.results import Ints

FULL_HEALTH = 0
MAX_STATES = 10**15


class CustomSystem(Strict):
    dimensions: list[Annotated[str, StringConstraints(min_length=1, max_length=100)]] = []
    """Names, in the order of a state's digits; d1, d2 and so on by default."""
    levels: list[Annotated[int, Field(ge=2, le=20)]] = Field(min_length=1, max_length=20)
    """How many each dimension has. Level 1 is the best."""

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.dimensions and len(self.dimensions) != len(self.levels):
            raise ValueError("dimensions and levels must be equally long")
        if len({name.casefold() for name in self.dimensions}) < len(self.dimensions):
            raise ValueError("each dimension needs a name of its own")
        if {"constant", "n3"} & set(self.dimensions):
            raise ValueError("constant and n3 are terms of the model, and cannot name a dimension")
        if math.prod(self.levels) > MAX_STATES:
            raise ValueError(f"a system may have at most {MAX_STATES:.0e} states")
        return self


type SystemChoice = Literal["EQ-5D-3L", "EQ-5D-5L", "SF-6D"] | CustomSystem


@dataclass(frozen=True)
class System:
    name: str
    dimensions: tuple[str, ...]
    levels: tuple[int, ...]
    long_names: tuple[str, ...] = ()
    """Other headers by which the dimensions' columns are found."""

    @property
    def size(self) -> int:
        return math.prod(self.levels)

    @cached_property
    def strides(self) -> Ints:
        """What one level of each dimension adds to a state's code."""
        return np.array([math.prod(self.levels[at + 1 :]) for at in range(len(self.levels))])

    def steps(self, codes: Ints) -> Ints:
        """`[state, dimension]`: levels less 1."""
        return codes[:, None] // self.strides % np.array(self.levels)

    def labels(self, codes: Ints) -> list[str]:
        joint = "-" if max(self.levels) > 9 else ""
        return [joint.join(map(str, levels)) for levels in (self.steps(codes) + 1).tolist()]

    def code(self, text: str) -> int:
        """Raises ValueError, with a message for the user, if `text` is no state of the system."""
        text = text.strip()
        if plain := re.fullmatch(r"([0-9]+)(\.0+)?", text):
            parts = list(plain[1]) if len(self.levels) > 1 else [plain[1]]
        else:
            parts = re.split(r"[-_ ]", text)
        if len(parts) != len(self.levels) or not all(re.fullmatch("[0-9]{1,2}", p) for p in parts):
            raise ValueError(
                f"{shown(text)} is not a state of {self.name}, which has one level for each of "
                f"{len(self.levels)} dimensions, as in {self.labels(np.array([self.size - 1]))[0]}."
            )
        for dimension, level in enumerate(map(int, parts)):
            if not 1 <= level <= self.levels[dimension]:
                raise ValueError(f"In state {text}, {self.no_level(dimension, level)}")
        return int((np.array(list(map(int, parts))) - 1) @ self.strides)

    def no_level(self, dimension: int, level: float) -> str:
        name = (self.long_names or self.dimensions)[dimension]
        return (
            f"level {level:g} does not exist in {self.name}: {name} has levels 1 to "
            f"{self.levels[dimension]}."
        )


_EQ5D = ("mo", "sc", "ua", "pd", "ad")
_EQ5D_LONG = ("mobility", "self_care", "usual_activities", "pain_discomfort", "anxiety_depression")
_SF6D_LONG = (
    "physical_functioning",
    "role_limitations",
    "social_functioning",
    "pain",
    "mental_health",
    "vitality",
)
_NAMED = {
    system.name: system
    for system in (
        System("EQ-5D-3L", _EQ5D, (3,) * 5, _EQ5D_LONG),
        System("EQ-5D-5L", _EQ5D, (5,) * 5, _EQ5D_LONG),
        System("SF-6D", ("pf", "rl", "sf", "pain", "mh", "vit"), (6, 4, 5, 6, 5, 5), _SF6D_LONG),
    )
}


def system_of(choice: SystemChoice) -> System:
    if isinstance(choice, str):
        return _NAMED[choice]
    names = choice.dimensions or [f"d{at + 1}" for at in range(len(choice.levels))]
    return System("this system", tuple(names), tuple(choice.levels))
