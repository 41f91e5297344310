"""A checked survey with the choices of its spec: what a model is fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from schemas.results import Bools, Ints
from schemas.valuation.codes import distinct
from schemas.valuation.effects import Effects
from schemas.valuation.priors import Priors, default_priors
from schemas.valuation.spec import ValuationSpec
from schemas.valuation.survey import Survey
from schemas.valuation.systems import FULL_HEALTH, System
from schemas.valuation.trend import Trend

STORED_WHOLE = 500
"""Up to this many reported states, the draws hold them all. Stored draws are read by this rule, so
it must never rise."""


@dataclass(frozen=True)
class Model:
    trend: Trend
    effects: Effects
    roughness: tuple[float, ...] | None
    """None for the additive model."""
    priors: Priors
    """None for each part that the model lacks."""

    @property
    def gp(self) -> bool:
        return self.roughness is not None

    @property
    def method(self) -> str:
        return "gp" if self.gp else "additive"


@dataclass(frozen=True)
class Study:
    system: System
    survey: Survey
    reference: int
    held_out: Ints
    chosen: Ints | None
    """The states that the spec asks for, or None for all."""
    profiles: dict[str, dict[str, float]]

    @cached_property
    def used(self) -> Bools:
        """The valuations that are fitted."""
        return ~np.isin(self.survey.state, [FULL_HEALTH, *self.held_out])

    @cached_property
    def valued(self) -> Ints:
        return distinct(self.survey.state[self.used])

    @cached_property
    def answers(self) -> Ints:
        """How many fitted valuations each respondent has."""
        return np.bincount(self.survey.respondent[self.used], minlength=len(self.survey.country))

    @cached_property
    def reported(self) -> Ints:
        """In order, without full health."""
        if self.chosen is None:
            return np.arange(1, self.system.size)
        return np.unique(np.r_[FULL_HEALTH, self.chosen, self.valued, self.held_out])[1:]

    @cached_property
    def stored(self) -> Ints:
        """The states that have columns in the draws: the valued ones first."""
        others = self.reported if len(self.reported) <= STORED_WHOLE else self.held_out
        return np.r_[self.valued, np.setdiff1d(others, self.valued)]

    @cached_property
    def groups(self) -> list[tuple[int, str | None]]:
        """The country and profile of each value set; whole populations first."""
        countries = range(len(self.survey.countries))
        return [(country, profile) for profile in (None, *self.profiles) for country in countries]

    def model(self, spec: ValuationSpec, *, gp: bool) -> Model:
        """The spec's own model, or its comparator, which has the default priors."""
        own = gp == (spec.method == "gp")
        error_varies = gp and spec.error_sd != "constant"
        bends = gp and (spec.trend == "bent" if spec.trend else error_varies)
        defaults = default_priors(
            gp=gp,
            bends=bends,
            error_varies=error_varies,
            several_countries=len(self.survey.countries) > 1,
            covariates=bool(spec.covariates),
        )
        priors = {name: (own and getattr(spec.priors, name)) or d for name, d in defaults.items()}
        trend = Trend(self.system, slopes=gp, levels=bends or not gp, n3=bends or not gp)
        if not gp and (trend.undetermined(self.valued) if spec.n3 is None else not spec.n3):
            trend = replace(trend, n3=False)
        roughness = spec.roughness or [2.5 / (count - 1) ** 2 for count in self.system.levels]
        return Model(
            trend,
            Effects(self.survey, spec.covariates, gp),
            tuple(roughness) if gp else None,
            Priors.model_validate(priors),
        )
