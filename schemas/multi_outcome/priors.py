"""The priors of a synthesis. The defaults are the paper's, in units taken from the data."""

import math
from statistics import NormalDist
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from schemas.base import Strict
from schemas.faults import Faults, shown
from schemas.multi_outcome.trials import Trials
from schemas.results import Floats, Notice
from schemas.spread_priors import SpreadPrior, UniformSpread

EFFECT_UNITS, TAU_UNITS, MAPPING_UNITS = 40, 4, 10
LEAST_MAPPING_UNITS = 0.01
"""Without a floor above 0, the inverse of a mapping would have no mean."""
WEAK_MAPPING_SDLOG = 0.7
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
    lower: float = Field(0.0, ge=0)
    """Where it is cut off."""

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.lower > self.sd:
            raise ValueError("lower cannot be above sd")
        return self

    @property
    def log_scale(self) -> float:
        return math.log(self.sd)

    def share_below(self, size: float) -> float:
        tail = NormalDist(0, self.sd).cdf
        return 1 - tail(-size) / tail(-self.lower)


class LogNormalMapping(Strict):
    dist: Literal["lognormal"]
    meanlog: float = Field(ge=-50, le=50)
    sdlog: float = Field(ge=1e-3, le=5)

    @property
    def log_scale(self) -> float:
        return self.meanlog + self.sdlog

    def share_below(self, size: float) -> float:
        return NormalDist(self.meanlog, self.sdlog).cdf(math.log(size))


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
    """Vague priors on many mappings favour large ones, and so a small effect on the anchor, which
    is the instrument that they map from. Its own data must be strong enough to outweigh them."""
    outcomes = trials.outcomes
    if given.outcome not in (None, *outcomes):
        faults.add(("priors", "outcome"), f"outcome must be one of {list(outcomes)}.")
        return given, []
    # Shrinking that effect by a factor frees each mapping, and confines each effect and tau, by it.
    surplus = len(outcomes) - 1 - effects - random_effects
    best, too_weak = _best_anchor(trials, surplus)
    if given.outcome is None:
        anchor = 0 if given.effect or given.tau or given.mappings else best
        weak = too_weak[anchor]
    else:
        anchor, weak = outcomes.index(given.outcome), False
    outcome = outcomes[anchor]
    others = {name: at for at, name in enumerate(outcomes) if at != anchor}
    for name in sorted(given.mappings.keys() - others):
        message = f"A mapping from {shown(outcome)} is to one of {list(others)}."
        faults.add(("priors", "mappings", name), message)
    mappings = {
        name: given.mappings.get(name) or _default_mapping(trials, anchor, at, weak=weak)
        for name, at in others.items()
    }
    _check_vagueness(mappings, trials, anchor, surplus, faults)

    unit = float(trials.units[anchor])
    tau = given.tau or UniformSpread(dist="uniform", lower=0, upper=TAU_UNITS * unit)
    priors = Priors(
        outcome=outcome,
        effect=given.effect or EffectPrior(dist="normal", mean=0, sd=EFFECT_UNITS * unit),
        tau=tau if random_effects else None,
        mappings=mappings,
        cv=(given.cv or DEFAULT_CV) if random_mappings else None,
    )
    return priors, _warnings(trials, anchor, anchor == best != 0, mappings)


def _strength(trials: Trials) -> Floats:
    """Each instrument's chi-squared against no effect, less its degrees of freedom."""
    return np.nansum(trials.by_comparison**2 - 1, axis=0)


def _best_anchor(trials: Trials, surplus: int) -> tuple[int, list[bool]]:
    """And whether each instrument's effect is too weak for vague priors on the mappings."""
    beyond_chance = _strength(trials) - 2 * np.sqrt(2 * np.bincount(trials.outcome))
    # At the second figure, the pull towards 0 is about half a standard error.
    wanted = max(_needed(surplus, math.log(MAPPING_UNITS)), 3 * max(surplus + 1, 0) ** 2)
    strongest, too_weak = int(beyond_chance.argmax()), (beyond_chance < wanted).tolist()
    is_better = beyond_chance[strongest] > max(2 * beyond_chance[0], _needed(0, 0))
    return strongest if is_better and too_weak[0] else 0, too_weak


def _warnings(
    trials: Trials, anchor: int, moved: bool, mappings: dict[str, MappingPrior]
) -> list[Notice]:
    """From the settled priors alone, as a job runs on its resolved spec."""
    outcomes, warnings = trials.outcomes, []
    if moved:
        message = (
            f"The effect on {shown(outcomes[0])} is measured too weakly for vague priors on "
            "mappings from it, which would pull it towards 0. They are on "
            f"{shown(outcomes[anchor])}."
        )
        warnings.append(Notice(code="priors_on_another_outcome", message=message))
    if any(
        prior == _default_mapping(trials, anchor, outcomes.index(name), weak=True)
        for name, prior in mappings.items()
    ):
        message = (
            f"The trials show too little effect on {shown(outcomes[anchor])} for vague priors on "
            "mappings, which would pull it towards 0. The priors expect instead that effects, in "
            "patients' SDs, are within about 4 times of its own on the other instruments."
        )
        warnings.append(Notice(code="mapping_priors_informative", message=message))
    return warnings


def _check_vagueness(
    mappings: dict[str, MappingPrior], trials: Trials, anchor: int, surplus: int, faults: Faults
) -> None:
    outcomes, strength = trials.outcomes, _strength(trials)
    vagueness = [
        prior.log_scale - math.log(_ratio(trials, anchor, outcomes.index(name)))
        for name, prior in mappings.items()
    ]
    vague = [each for each in vagueness if each > _INFORMATIVE]
    surplus -= len(vagueness) - len(vague)
    if surplus > 0 and strength[anchor] < (needed := _needed(surplus, float(np.mean(vague)))):
        other = f"state the priors on {shown(outcomes[strength.argmax()])} with priors.outcome, or "
        faults.add(
            ("priors", "mappings"),
            f"The trials show too little effect on {shown(outcomes[anchor])} to estimate mappings, "
            "which are ratios of effects: vague priors would decide them, and pull the effect "
            f"towards 0. To go on, {other * bool(strength.max() >= needed)}give the mappings "
            "informative priors, or leave out priors.outcome and priors.mappings.",
        )


def _needed(surplus: int, log_vagueness: float) -> float:
    """The chi-squared against no effect that outweighs the priors' mass there about 50 times."""
    return 2 * max(surplus, 0) * log_vagueness + 8


def _ratio(trials: Trials, source: int, target: int) -> float:
    """The larger of two rough sizes of a mapping: by the differences, and by their errors."""
    return float(max(each[target] / each[source] for each in (trials.units, trials.error_scales)))


def _default_mapping(trials: Trials, source: int, target: int, *, weak: bool) -> MappingPrior:
    if weak:
        centre = math.log(trials.error_scales[target] / trials.error_scales[source])
        return LogNormalMapping(dist="lognormal", meanlog=centre, sdlog=WEAK_MAPPING_SDLOG)
    return HalfNormalMapping(
        dist="half_normal",
        sd=MAPPING_UNITS * _ratio(trials, source, target),
        lower=LEAST_MAPPING_UNITS * float(trials.units[target] / trials.units[source]),
    )
