"""The priors of a trial: in the data's units for a normal outcome, else on its link scale."""

from typing import Literal

from pydantic import Field

from schemas.base import Strict
from schemas.spread_priors import SpreadPrior


class NormalPrior(Strict):
    dist: Literal["normal"]
    mean: float = Field(0.0, ge=-1e30, le=1e30)
    sd: float = Field(ge=1e-30, le=1e30)


class LogNormalPrior(Strict):
    dist: Literal["lognormal"]
    meanlog: float = Field(ge=-30, le=30)
    sdlog: float = Field(ge=1e-3, le=5)


class Priors(Strict):
    """Each default scales with the data."""

    intercept_cost: NormalPrior | None = None
    intercept_effect: NormalPrior | None = None
    """On the control arm at the covariates' means: in each centre or, under a link, overall."""
    centre_cost: NormalPrior | None = None
    centre_effect: NormalPrior | None = None
    """Under a link, on each centre's departure from the overall intercept."""
    d_cost: NormalPrior | None = None
    d_effect: NormalPrior | None = None
    """On each arm's difference from control."""
    beta_cost: NormalPrior | None = None
    beta_effect: NormalPrior | None = None
    """On each covariate's slope, per SD of the covariate."""
    sigma_cost: LogNormalPrior | None = None
    sigma_effect: LogNormalPrior | None = None
    """On the spread between patients."""
    theta: NormalPrior | None = None
    """On the slope of a patient's cost on their effect."""
    tau_cost: SpreadPrior | None = None
    tau_effect: SpreadPrior | None = None
    """On the SDs between centres."""
    slope: NormalPrior | None = None
    """On the slope of a centre's cost on its effect."""
    parameters: dict[str, NormalPrior] = {}
    """On single intercepts, differences and slopes by name, per unit of any covariate."""
