"""A synthesis as arrays, in standard units.

Each instrument is divided by the typical size of its differences, and turned to run the same way
as the anchor: the instrument that the priors are on. So no result depends on units.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv

from models.control import ModelFailure
from models.inference.spread import in_units, shape_of
from models.multi_outcome.likelihood import Blocks
from schemas.multi_outcome.correlations import scaled
from schemas.multi_outcome.priors import LogNormalMapping, MappingPrior
from schemas.multi_outcome.spec import Evidence, MultiOutcomeSpec
from schemas.multi_outcome.trials import Trials
from schemas.results import Floats, Ints
from schemas.spread_priors import HalfNormalSpread, LogNormalSpread

IDLE = shape_of(HalfNormalSpread(dist="half_normal", sd=1))
"""For a tau or cv that the model lacks: the density keeps the coordinate, which then is idle."""


@dataclass(frozen=True)
class Design:
    trials: Trials
    blocks: Blocks
    units: Floats
    """With their signs, for `trials.outcomes`."""
    place: Ints
    """Of each of `trials.outcomes` in the mappings, which start with the anchor's own, 1."""
    arm_effect: Ints
    """The place of each arm's effect in the effects, which start with the reference's, 0."""
    random_effects: bool
    random_mappings: bool
    tau_shape: Floats
    cv_shape: Floats
    mapping_shape: Floats
    """`[term, mapping]`."""
    effect_prior: Floats
    """Mean and SD."""

    @property
    def mappings(self) -> int:
        return len(self.units) - 1

    @property
    def floors(self) -> Floats:
        """The least that each mapping's prior allows."""
        return self.mapping_shape[0]

    @property
    def effects(self) -> int:
        return int(self.arm_effect.max())

    @property
    def outcome(self) -> Ints:
        """The place of each difference's mapping."""
        return self.place[self.trials.outcome]


def design_of(spec: MultiOutcomeSpec, evidence: Evidence, correlation_scale: float) -> Design:
    trials, priors = evidence.trials, spec.priors
    assert priors.outcome is not None and priors.effect is not None
    anchor = trials.outcomes.index(priors.outcome)
    signs = np.array([spec.signs.get(name, 1) for name in trials.outcomes])
    units = trials.units * signs * signs[anchor]
    mapped = [at for at in range(len(units)) if at != anchor]
    mapping_shapes = [
        _mapping_shape(priors.mappings[trials.outcomes[at]], abs(units[at] / units[anchor]))
        for at in mapped
    ]
    pooled = evidence.quantities.pooled
    return Design(
        trials=trials,
        blocks=_blocks(trials, scaled(evidence.correlations, correlation_scale), units),
        units=units,
        place=np.argsort([anchor, *mapped]),
        arm_effect=np.minimum(trials.arm_treatment, 1) if pooled else trials.arm_treatment,
        random_effects=priors.tau is not None,
        random_mappings=priors.cv is not None,
        tau_shape=in_units(shape_of(priors.tau), units[anchor]) if priors.tau else IDLE,
        cv_shape=shape_of(priors.cv) if priors.cv else IDLE,
        mapping_shape=np.column_stack(mapping_shapes),
        effect_prior=np.array([priors.effect.mean, priors.effect.sd]) / units[anchor],
    )


def _mapping_shape(prior: MappingPrior, unit: float) -> Floats:
    """In the terms of `spread.shape_of`, whose first is the lower bound."""
    if isinstance(prior, LogNormalMapping):
        return in_units(shape_of(LogNormalSpread.model_construct(**prior.model_dump())), unit)
    shape = shape_of(HalfNormalSpread.model_construct(dist=prior.dist, sd=prior.sd))
    shape[0] = prior.lower
    return in_units(shape, unit)


def _blocks(trials: Trials, correlations: Floats, units: Floats) -> Blocks:
    unit = units[trials.outcome]
    precisions = []
    for study in range(len(trials.studies)):
        own = unit[slice(*trials.row_bounds[study : study + 2])]
        covariance = trials.covariance(study, correlations) / own / own[:, None]
        _, precision, failed = dposv(covariance, np.eye(len(own)))
        if failed:
            raise ModelFailure(
                "singular_covariance",
                f"The covariance of the differences of study {trials.studies[study]!r} is "
                "singular to rounding error. Check its standard errors.",
            )
        precisions.append((precision + precision.T).ravel() / 2)
    keys, slot = np.unique(trials.study * len(units) + trials.outcome, return_inverse=True)
    slot_bounds = np.searchsorted(keys, np.arange(len(trials.studies) + 1) * len(units))
    entry_bounds = np.cumsum([0, *map(len, precisions)])
    return Blocks(
        bounds=np.column_stack([trials.row_bounds, entry_bounds, slot_bounds]),
        slot=slot - slot_bounds[trials.study],
        varies=(trials.outcome > 0).astype(np.float64),
        observed=trials.diff / unit,
        precision=np.concatenate(precisions),
    )
