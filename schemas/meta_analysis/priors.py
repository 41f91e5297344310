"""The priors of a meta-analysis. The defaults are the NICE TSDs', in symmetric form."""

from typing import Literal

from pydantic import Field

from schemas.base import Strict
from schemas.spread_priors import SpreadPrior, UniformSpread

VAGUE_SD = 10.0
"""A prior on a log odds ratio this wide allows any effect, so it cannot stand in for evidence."""


class NormalPrior(Strict):
    dist: Literal["normal"]
    mean: float = Field(0.0, ge=-50, le=50)
    sd: float = Field(ge=1e-4, le=1000)


DEFAULT_TAU = UniformSpread(dist="uniform", lower=0, upper=5)
VAGUE = NormalPrior(dist="normal", mean=0, sd=100)


class Priors(Strict):
    baseline: NormalPrior = VAGUE
    """On each study's mean log odds over its arms."""
    effect: NormalPrior = VAGUE
    """On every effect against the reference. They correlate at 0.5, so all contrasts share `sd`."""
    treatments: dict[str, NormalPrior] = {}
    """Independent priors on single treatments' effects against the reference."""
    tau: SpreadPrior | None = None
    """On the between-study SD. Uniform(0, 5) by default; random effects only."""
