"""A checked network and its priors, as the arrays of a generalised linear mixed model."""

from dataclasses import dataclass

import numpy as np

from models.inference.spread import shape_of
from schemas.meta_analysis.network import Network
from schemas.meta_analysis.priors import DEFAULT_TAU, Priors
from schemas.results import Bools, Floats, Ints

WIDE_SD = 4.0
"""Under a prior this wide, the edge of what a zero cell allows is a wall to the sampler."""


@dataclass(frozen=True)
class Walls:
    """Where the likelihood is flat on one side, so that no normal approximates the posterior."""

    arms: Bools
    """Arms that lie between two blocks of `Network.blocks`."""
    directions: Floats
    """`[coefficient, direction]`: shifts of whole blocks, which change no other arm."""
    studies: Bools
    """Studies of such arms alone, with a wall on each side of their baseline."""


@dataclass(frozen=True)
class Design:
    study: Ints
    first_arms: Ints
    predictors: Floats
    """`[arm, coefficient]`. The coefficients are the effects against the reference."""
    events: Floats
    n: Floats
    prior_mean: Floats
    prior_root: Floats
    """`prior_root @ (coefficients - prior_mean)` is standard normal."""
    baseline_mean: float
    baseline_sd: float
    random: bool
    tau_shape: Floats
    walls: Walls

    def by_study(self, of_arms: Floats) -> Floats:
        return np.add.reduceat(of_arms, self.first_arms, axis=0)


def design_of(network: Network, priors: Priors) -> Design:
    """Effects' priors correlate at 0.5, which treats every treatment, the reference too, alike."""
    chosen = [priors.treatments.get(name, priors.effect) for name in network.treatments[1:]]
    sd = np.array([prior.sd for prior in chosen])
    shared = np.array([name not in priors.treatments for name in network.treatments[1:]])
    correlation = np.outer(shared, shared) / 2
    np.fill_diagonal(correlation, 1)
    return Design(
        study=network.study,
        first_arms=network.first_arms,
        predictors=np.eye(len(network.treatments))[network.treatment, 1:],
        events=network.events.astype(float),
        n=network.n.astype(float),
        prior_mean=np.array([prior.mean for prior in chosen]),
        prior_root=np.linalg.inv(np.linalg.cholesky(correlation)) / sd,
        baseline_mean=priors.baseline.mean,
        baseline_sd=priors.baseline.sd,
        random=priors.tau is not None,
        tau_shape=shape_of(priors.tau or DEFAULT_TAU),
        walls=_walls(network, sd, priors.baseline.sd),
    )


def _walls(network: Network, effect_sd: Floats, baseline_sd: float) -> Walls:
    treatments = len(network.treatments)
    blocks = network.blocks((np.flatnonzero(effect_sd < WIDE_SD) + 1).tolist())
    if baseline_sd < WIDE_SD:  # It holds every study, and through them every treatment.
        blocks = np.zeros_like(blocks)
    arms = blocks[network.treatment] != blocks[treatments + network.study]

    held = np.bincount(blocks[network.treatment], ~arms)
    moving = sorted(set(blocks[:treatments].tolist()), key=lambda block: -held[block])[1:]
    shifts = (blocks[:treatments, None] == np.array(moving, np.int64)).astype(float)

    def in_any_arm(marked: Bools) -> Bools:
        return np.logical_or.reduceat(marked, network.first_arms)

    both_sides = in_any_arm(network.events == 0) & in_any_arm(network.events == network.n)
    return Walls(arms, shifts[1:] - shifts[0], both_sides & ~in_any_arm(~arms))
