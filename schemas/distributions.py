"""Distributions as a spec writes them: by SD, never by precision."""

from typing import Literal, Self

from pydantic import PositiveFloat, model_validator

from schemas.base import Strict


class Normal(Strict):
    dist: Literal["normal"]
    mean: float
    sd: PositiveFloat


class HalfNormal(Strict):
    dist: Literal["half_normal"]
    sd: PositiveFloat


class LogNormal(Strict):
    dist: Literal["lognormal"]
    meanlog: float
    sdlog: PositiveFloat


class Uniform(Strict):
    dist: Literal["uniform"]
    lower: float
    upper: float

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lower >= self.upper:
            raise ValueError("lower must be below upper")
        return self
