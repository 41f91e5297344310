"""Priors on a standard deviation, such as tau."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from schemas.base import Strict


class UniformSpread(Strict):
    dist: Literal["uniform"]
    lower: float = Field(0.0, ge=0)
    upper: float = Field(ge=1e-40, le=1e40)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lower >= self.upper:
            raise ValueError("lower must be below upper")
        return self


class HalfNormalSpread(Strict):
    dist: Literal["half_normal"]
    sd: float = Field(ge=1e-40, le=1e40)


class NormalSpread(Strict):
    """Cut off at 0."""

    dist: Literal["normal"]
    mean: float = Field(ge=0, le=1e40)
    sd: float = Field(ge=1e-40, le=1e40)
    lower: Literal[0] = 0


class HalfCauchySpread(Strict):
    dist: Literal["half_cauchy"]
    scale: float = Field(ge=1e-40, le=1e40)


class LogNormalSpread(Strict):
    dist: Literal["lognormal"]
    meanlog: float = Field(ge=-30, le=30)
    sdlog: float = Field(ge=1e-3, le=5)
    on: Literal["tau", "tau_squared"] = "tau"
    """Published predictive priors are usually given for tau squared."""


class GammaSpread(Strict):
    dist: Literal["gamma"]
    shape: float = Field(ge=0.1, le=1e6)
    rate: float = Field(ge=1e-40, le=1e40)


class ExponentialSpread(Strict):
    dist: Literal["exponential"]
    rate: float = Field(ge=1e-40, le=1e40)


Spread = (
    UniformSpread
    | HalfNormalSpread
    | NormalSpread
    | HalfCauchySpread
    | LogNormalSpread
    | GammaSpread
    | ExponentialSpread
)
SpreadPrior = Annotated[Spread, Field(discriminator="dist")]
