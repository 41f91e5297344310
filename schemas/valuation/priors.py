"""The priors of a valuation. Utilities have a natural scale, so the defaults are fixed."""

from typing import Literal

from pydantic import Field

from schemas.base import Strict
from schemas.spread_priors import HalfNormalSpread, SpreadPrior


class NormalPrior(Strict):
    dist: Literal["normal"]
    mean: float = Field(0.0, ge=-2, le=2)
    sd: float = Field(ge=1e-4, le=10)


class CentredPrior(Strict):
    dist: Literal["normal"]
    mean: float = Field(0.0, ge=0, le=0)
    sd: float = Field(ge=1e-4, le=2)


class Priors(Strict):
    decrement: NormalPrior | None = None
    """On each term of the trend or tariff, averaged over countries; a slope counts at its
    dimension's worst level."""
    country_shift: CentredPrior | None = None
    """On the difference between two countries in each such term."""
    bend: CentredPrior | None = None
    """In place of `decrement`, on the terms that bend a linear trend."""
    bend_shift: CentredPrior | None = None
    """In place of `country_shift`, on those terms."""
    country_effect: CentredPrior | None = None
    """On the difference between two countries in alpha."""
    covariate: CentredPrior | None = None
    """On the change in alpha for one SD of a covariate; twice as wide between two categories."""
    sigma: SpreadPrior | None = None
    """On the SD of the errors."""
    tau: SpreadPrior | None = None
    """On the SD of respondents' effects."""
    sigma_gp: SpreadPrior | None = None
    """On the SD of the Gaussian process."""
    kappa: NormalPrior | None = None
    """On the power by which a respondent's error SD follows their multiplier."""


def default_priors(
    *, gp: bool, bends: bool, error_varies: bool, several_countries: bool, covariates: bool
) -> dict[str, Strict]:
    """For each prior that such a model has."""

    def centred(sd: float) -> CentredPrior:
        return CentredPrior(dist="normal", sd=sd)

    used: dict[str, tuple[bool, Strict]] = {
        "decrement": (True, NormalPrior(dist="normal", sd=1)),
        # The additive model has no multiplier to carry the main difference between countries.
        "country_shift": (several_countries, centred(0.15 if gp else 0.5)),
        "bend": (bends, centred(0.1)),
        "bend_shift": (bends and several_countries, centred(0.05)),
        "country_effect": (gp and several_countries, centred(0.5)),
        "covariate": (covariates, centred(0.25)),
        "sigma": (True, HalfNormalSpread(dist="half_normal", sd=1)),
        "tau": (True, HalfNormalSpread(dist="half_normal", sd=0.5)),
        "sigma_gp": (gp, HalfNormalSpread(dist="half_normal", sd=0.2)),
        "kappa": (error_varies, NormalPrior(dist="normal", sd=0.5)),
    }
    return {name: prior for name, (applies, prior) in used.items() if applies}
