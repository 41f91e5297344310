"""Checked evidence as the arrays of a generalised linear mixed model.

Everything is in units of `Evidence.unit`, and the coefficients are the prior's independent parts
(see `Terms`), so that the numbers are of order 1 whatever the user's units.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from models.inference.spread import in_units, shape_of
from models.meta_analysis.likelihood import Likelihood
from schemas.meta_analysis.evidence import Evidence
from schemas.meta_analysis.freedom import crude_predictors, within_studies
from schemas.meta_analysis.network import Network
from schemas.meta_analysis.scale import crude_predictors_of_arms
from schemas.meta_analysis.terms import BASELINE_MEAN, BASELINE_SD
from schemas.meta_analysis.turner import TurnerPrior
from schemas.results import Bools, Floats, Ints
from schemas.spread_priors import HalfNormalSpread

WIDE_SD = 4.0
"""Under a prior this wide, the edge of what a zero cell allows is a wall to the sampler."""
_PLACEHOLDER = HalfNormalSpread(dist="half_normal", sd=1)
"""Fixed effects keep a tau that scales nothing, so that one compiled model serves both."""


@dataclass(frozen=True)
class Walls:
    """Where the likelihood is flat on one side, so that no normal approximates the posterior."""

    arms: Bools
    directions: Floats
    """`[coefficient, direction]`: moves that change only those arms, and as few as can be."""
    studies: Bools
    """Those whose baseline has a wall that moves with the coefficients."""


@dataclass(frozen=True)
class Baselines:
    """A study's baseline is its first arm's predictor if `anchored`, else its arms' mean."""

    anchored: bool
    loading: float
    """0 in a baseline synthesis, whose first arms are fixed at 0."""
    mean: Floats
    precision: Floats
    """Of each study's prior; 0 for contrast data. Unused if `pooled_sd` is set."""
    pooled_mean: Floats
    """The coefficients' weights in the mean of exchangeable baselines."""
    pooled_sd: int | None
    """The place of their SD among the spreads."""
    centre: float
    """Of a regression on baseline risk."""


@dataclass(frozen=True)
class Design:
    evidence: Evidence
    likelihood: Likelihood
    crude: Floats
    predictors: Floats
    per_baseline: Floats
    prior_mean: Floats
    scaled_by: Ints
    """For each coefficient, the place among the spreads of its prior SD; -1 for an SD of 1."""
    shapes: Floats
    """`[spread, term]`: the priors of tau, of the terms' scales, and of the cutpoints' gaps."""
    gaps: slice
    random: bool
    baselines: Baselines
    walls: Walls
    independent_of: Ints | None
    """Each study's arm against which the others' random effects are independent, if they are."""

    @property
    def network(self) -> Network:
        return self.evidence.network

    @property
    def regresses_on_baseline(self) -> bool:
        return bool(self.per_baseline.any())

    @property
    def leading(self) -> Bools:
        """Studies whose walled baseline multiplies a slope, and so is drawn before the slopes."""
        return self.walls.studies & self.regresses_on_baseline

    @property
    def extended(self) -> bool:
        return (
            len(self.shapes) > 1
            or self.regresses_on_baseline
            or self.likelihood.family == "ordered"
        )


def design_of(evidence: Evidence) -> Design:
    options, network, terms, unit = (
        evidence.options,
        evidence.network,
        evidence.terms,
        evidence.unit,
    )
    priors = options.priors
    tau = priors.tau.lognormal() if isinstance(priors.tau, TurnerPrior) else priors.tau
    shapes = [shape_of(_PLACEHOLDER) if tau is None else in_units(shape_of(tau), unit)]
    shapes += [in_units(shape_of(scale.prior), scale.unit) for scale in terms.scales]
    first_gap = len(shapes)
    if priors.cutpoint_gap is not None:
        shapes += [shape_of(priors.cutpoint_gap)] * (network.outcomes.at_least.shape[1] - 1)
    baselines = _baselines(evidence)
    return Design(
        evidence=evidence,
        likelihood=Likelihood(network.outcomes, options.likelihood, str(options.link), unit),
        crude=crude_predictors_of_arms(options, network) / unit,
        predictors=terms.predictors @ terms.root / unit,
        per_baseline=terms.per_baseline @ terms.root,
        prior_mean=np.where(terms.scaled_by < 0, np.linalg.solve(terms.root, terms.mean), 0),
        scaled_by=np.where(terms.scaled_by < 0, -1, terms.scaled_by + 1),
        shapes=np.array(shapes),
        gaps=slice(first_gap, len(shapes)),
        random=tau is not None,
        baselines=baselines,
        walls=_walls(evidence, baselines),
        independent_of=None
        if options.multi_arm_correction
        else network.earliest_arms(options.treatment_order or ()),
    )


def _baselines(evidence: Evidence) -> Baselines:
    network, terms, unit = evidence.network, evidence.terms, evidence.unit
    prior = evidence.options.priors.baseline
    assert prior is not None
    mean, sd = (0.0, 1.0) if evidence.pools_baselines else (prior.mean / unit, prior.sd / unit)
    pooled = evidence.options.baselines == "exchangeable"
    centres = [each.centre / unit for each in terms.regressors if each.is_baseline_risk]
    return Baselines(
        anchored=pooled or bool(centres) or evidence.pools_baselines,
        loading=float(not evidence.pools_baselines),
        mean=np.full(len(network.studies), mean),
        precision=~network.in_any_arm(network.outcomes.relative) / sd**2,
        pooled_mean=terms.unit_vector(BASELINE_MEAN) @ terms.root / unit
        if pooled
        else 0 * terms.mean,
        pooled_sd=1 + [scale.name for scale in terms.scales].index(BASELINE_SD) if pooled else None,
        centre=sum(centres),
    )


def _walls(evidence: Evidence, baselines: Baselines) -> Walls:
    network, terms = evidence.network, evidence.terms
    below, above = (count > 0 for count in network.outcomes.support(evidence.options.likelihood))
    held_by_prior = baselines.pooled_sd is not None or baselines.precision.max() > WIDE_SD**-2
    no_studies = np.zeros(len(network.studies), bool)
    if (below == above).all() or (held_by_prior and not baselines.anchored):
        return Walls(~(below | above), np.empty((len(terms.names), 0)), no_studies)

    freedom = evidence.freedom(WIDE_SD, baselines_held=bool(held_by_prior))
    held = ~freedom.arms
    has_held = network.in_any_arm(held)
    studies = network.in_any_arm(below & ~above) & network.in_any_arm(above & ~below) & ~has_held
    if terms.per_baseline.any() and not held_by_prior:
        studies |= (below != above)[network.first_arms]

    # Slices mix best along directions that each move one arm against its wall.
    moves = crude_predictors(terms) @ freedom.directions / evidence.unit
    moves = within_studies(network, moves - moves[network.first_arms[network.study]], held)
    importance = np.where(has_held | studies, 1.0, 0.1)[network.study] * (below != above)
    count = moves.shape[1]
    moves = np.vstack([moves * importance[:, None], 1e-3 * np.eye(count)])
    chosen = moves[qr(moves.T, pivoting=True)[2][:count]] if count else np.eye(0)
    directions = np.linalg.solve(terms.root, freedom.directions @ np.linalg.inv(chosen))
    directions[terms.scaled_by >= 0] = 0
    return Walls(freedom.arms, directions / np.linalg.norm(directions, axis=0), studies)
