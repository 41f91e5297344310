"""The priors of a synthesis. The defaults are the paper's, in units taken from the data."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from schemas.base import Strict
from schemas.faults import Faults, shown
from schemas.multi_outcome.trials import Trials
from schemas.results import Floats, Notice
from schemas.spread_priors import SpreadPrior, UniformSpread

EFFECT_UNITS, TAU_UNITS, MAPPING_UNITS = 40, 4, 10
DEFAULT_CV = UniformSpread(dist="uniform", lower=0, upper=1)
_INFORMATIVE = math.log(3)
"""A mapping's prior that is no more than 3 times the data's ratio cannot swamp them."""


class EffectPrior(Strict):
    dist: Literal["normal"]
    mean: float = Field(0.0, ge=-1e12, le=1e12)
    sd: float = Field(ge=1e-12, le=1e12)


class HalfNormalMapping(Strict):
    dist: Literal["half_normal"]
    sd: float = Field(ge=1e-24, le=1e24)

    @property
    def log_scale(self) -> float:
        return math.log(self.sd)


class LogNormalMapping(Strict):
    dist: Literal["lognormal"]
    meanlog: float = Field(ge=-50, le=50)
    sdlog: float = Field(ge=1e-3, le=5)

    @property
    def log_scale(self) -> float:
        return self.meanlog + self.sdlog


type MappingPrior = Annotated[HalfNormalMapping | LogNormalMapping, Field(discriminator="dist")]


class Priors(Strict):
    outcome: str | None = None
    """The instrument in whose units the priors are. By default the baseline outcome."""
    effect: EffectPrior | None = None
    """On every effect against the reference. Those of a network correlate at 0.5."""
    tau: SpreadPrior | None = None
    """On the between-study SD; random effects only."""
    mappings: dict[str, MappingPrior] = {}
    """On the size, without its sign, of the mapping from `outcome` to each other instrument."""
    cv: SpreadPrior | None = None
    """On the mappings' between-study coefficient of variation; random mappings only."""


def resolve_priors(
    given: Priors,
    trials: Trials,
    faults: Faults,
    *,
    effects: int,
    random_effects: bool,
    random_mappings: bool,
) -> tuple[Priors, list[Notice]]:
    """Vague priors on many mappings favour large ones, and so a small effect on the instrument
    that they map from. That instrument's own data must be strong enough to outweigh them."""
    outcomes = trials.outcomes
    strength = np.nansum(trials.by_comparison**2 - 1, axis=0)
    # Shrinking that effect by a factor frees each mapping, and confines each effect and tau, by it.
    surplus = len(outcomes) - 1 - effects - random_effects
    strongest, warnings = int(strength.argmax()), []
    outcome = given.outcome or outcomes[0]
    if outcome not in outcomes:
        faults.add(("priors", "outcome"), f"outcome must be one of {list(outcomes)}.")
        return given, []
    wanted = max(_needed(surplus, math.log(MAPPING_UNITS)), 3 * max(surplus + 1, 0) ** 2)
    is_free = not (given.outcome or given.effect or given.tau or given.mappings)
    if is_free and strength[0] < min(wanted, strength[strongest] / 2):
        outcome = outcomes[strongest]
        message = (
            f"The effect on {shown(outcomes[0])} is measured too weakly for vague priors on "
            f"mappings from it, which would pull it towards 0. They are on {shown(outcome)}."
        )
        warnings.append(Notice(code="priors_on_another_outcome", message=message))

    anchor = outcomes.index(outcome)
    ratios = {name: _ratio(trials, anchor, at) for at, name in enumerate(outcomes) if at != anchor}
    for name in sorted(given.mappings.keys() - ratios):
        message = f"A mapping from {shown(outcome)} is to one of {list(ratios)}."
        faults.add(("priors", "mappings", name), message)
    mappings = {
        name: given.mappings.get(name)
        or HalfNormalMapping(dist="half_normal", sd=MAPPING_UNITS * ratio)
        for name, ratio in ratios.items()
    }
    vagueness = [mappings[name].log_scale - math.log(ratio) for name, ratio in ratios.items()]
    vague = [each for each in vagueness if each > _INFORMATIVE]
    surplus -= len(vagueness) - len(vague)
    if surplus > 0 and strength[anchor] < (needed := _needed(surplus, float(np.mean(vague)))):
        other = f"state the priors on {shown(outcomes[strongest])} with priors.outcome, or "
        faults.add(
            ("priors", "mappings"),
            f"The trials show too little effect on {shown(outcome)} to estimate mappings, which "
            "are ratios of effects: vague priors would decide them, and pull the effect towards 0."
            f" To go on, {other * bool(strength[strongest] >= needed)}give the mappings "
            "informative priors in priors.mappings, or use fewer instruments.",
        )

    unit = float(trials.units[anchor])
    tau = given.tau or UniformSpread(dist="uniform", lower=0, upper=TAU_UNITS * unit)
    priors = Priors(
        outcome=outcome,
        effect=given.effect or EffectPrior(dist="normal", mean=0, sd=EFFECT_UNITS * unit),
        tau=tau if random_effects else None,
        mappings=mappings,
        cv=(given.cv or DEFAULT_CV) if random_mappings else None,
    )
    return priors, warnings


def _needed(surplus: int, log_vagueness: float) -> float:
    """The chi-squared against no effect that outweighs the priors' mass there about 50 times."""
    return 2 * max(surplus, 0) * log_vagueness + 8


def _ratio(trials: Trials, source: int, target: int) -> float:
    """The larger of two rough sizes of a mapping: by the differences, and by their errors."""

    def errors(outcome: int) -> Floats:
        return np.log(trials.se[trials.outcome == outcome])

    by_errors = math.exp(errors(target).mean() - errors(source).mean())
    return max(float(trials.units[target] / trials.units[source]), by_errors)
