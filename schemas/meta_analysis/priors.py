"""The priors of a meta-analysis. The defaults are the NICE TSDs', in symmetric form."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from schemas.base import Strict

VAGUE_SD = 10.0
"""A prior on a log odds ratio this wide allows any effect, so it cannot stand in for evidence."""


class NormalPrior(Strict):
    dist: Literal["normal"]
    mean: float = Field(0.0, ge=-50, le=50)
    sd: float = Field(ge=1e-4, le=1000)


class UniformTau(Strict):
    dist: Literal["uniform"]
    lower: float = Field(0.0, ge=0)
    upper: float = Field(ge=1e-4, le=100)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lower >= self.upper:
            raise ValueError("lower must be below upper")
        return self


class HalfNormalTau(Strict):
    dist: Literal["half_normal"]
    sd: float = Field(ge=1e-4, le=100)


class HalfCauchyTau(Strict):
    dist: Literal["half_cauchy"]
    scale: float = Field(ge=1e-4, le=100)


class LogNormalTau(Strict):
    dist: Literal["lognormal"]
    meanlog: float = Field(ge=-20, le=10)
    sdlog: float = Field(ge=1e-3, le=5)
    on: Literal["tau", "tau_squared"] = "tau"
    """Published predictive priors are usually given for tau squared."""


class GammaTau(Strict):
    dist: Literal["gamma"]
    shape: float = Field(ge=0.1, le=1e6)
    rate: PositiveFloat


class ExponentialTau(Strict):
    dist: Literal["exponential"]
    rate: float = Field(ge=0.01, le=1e4)


TauPrior = Annotated[
    UniformTau | HalfNormalTau | HalfCauchyTau | LogNormalTau | GammaTau | ExponentialTau,
    Field(discriminator="dist"),
]
DEFAULT_TAU = UniformTau(dist="uniform", lower=0, upper=5)
VAGUE = NormalPrior(dist="normal", mean=0, sd=100)


class Priors(Strict):
    baseline: NormalPrior = VAGUE
    """On each study's mean log odds over its arms."""
    effect: NormalPrior = VAGUE
    """On every effect against the reference. They correlate at 0.5, so all contrasts share `sd`."""
    treatments: dict[str, NormalPrior] = {}
    """Independent priors on single treatments' effects against the reference."""
    tau: TauPrior | None = None
    """On the between-study SD. Uniform(0, 5) by default; random effects only."""
