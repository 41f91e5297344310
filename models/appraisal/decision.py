"""The decision on present evidence, and the value of removing all its uncertainty."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from models.appraisal.batches import Batches
from models.appraisal.choices import best_runs
from models.appraisal.frontier import ROUNDING
from models.appraisal.sample import Sample
from models.control import Control
from schemas.results import Bools, Floats, Ints


class Estimate(NamedTuple):
    """Per person; the last axis is the threshold."""

    value: Floats
    se: Floats


class Decision:
    """Outcomes are the strategies' costs and then their effects, as departures from the average
    strategy in the same draw. They equal `means + loadings @ scores`, where the scores are as few
    as the outcomes' rank, uncorrelated, and of unit variance.
    """

    def __init__(self, sample: Sample, thresholds: Floats) -> None:
        self.sample = sample
        self.thresholds = thresholds
        self.batches = Batches(len(sample))
        cost, effect = sample.cost.mean(axis=1), sample.effect.mean(axis=1)
        self.net_benefit: Floats = np.outer(effect, thresholds) - cost[:, None]
        self.sizes = [np.abs(each).mean(axis=1).max() for each in (sample.cost, sample.effect)]
        self.rounding: Floats = ROUNDING * (self.sizes[0] + thresholds * self.sizes[1])
        self.is_optimal: Bools = self.net_benefit >= self.net_benefit.max(axis=0) - self.rounding
        # Of tied strategies the first by name, so that their order does not matter.
        by_name = np.argsort(sample.strategies)
        self.optimal: Ints = by_name[self.is_optimal[by_name].argmax(axis=0)]

        outcomes = np.concatenate([x - x.mean(axis=0) for x in (sample.cost, sample.effect)])
        self.means: Floats = outcomes.mean(axis=1)
        outcomes -= self.means[:, None]
        self.loadings, self.scores = _whiten(outcomes, np.repeat(self.sizes, len(cost)))

    @cached_property
    def contrasts(self) -> Floats:
        """`[threshold, strategy, score]`: the loadings of net benefit less that of the optimum."""
        cost, effect = np.split(self.loadings, 2)
        net = self.thresholds[:, None, None] * effect - cost
        return net - net[np.arange(len(net)), self.optimal][:, None]

    def outcomes(self, scores: Floats) -> tuple[Floats, Floats]:
        cost, effect = np.split(self.means[:, None] + self.loadings @ scores, 2)
        return cost, effect

    def with_perfect_information(self, control: Control) -> tuple[Floats, Estimate]:
        """The probability that each strategy is best, `[strategy, threshold]`, and the EVPI."""
        sample, thresholds, batches = self.sample, self.thresholds, self.batches
        strategies, draws = sample.cost.shape
        wins = np.zeros((strategies, len(thresholds)))
        gains = np.zeros((batches.count, len(thresholds)))
        squares = np.zeros(len(thresholds))
        for chunk in batches.chunks(strategies**2 // 4):
            control.report("acceptability", chunk.start / draws)
            cost, effect = sample.cost[:, chunk], sample.effect[:, chunk]
            runs = best_runs(cost, effect, thresholds)
            wins += runs.total(1.0, runs.strategy, strategies)
            runs, instead = runs.departures(self.optimal)
            dearer = cost[runs.strategy, runs.draw] - cost[instead, runs.draw]
            better = effect[runs.strategy, runs.draw] - effect[instead, runs.draw]
            batch = batches.of_draw[chunk][runs.draw], batches.count
            gains += thresholds * runs.total(better, *batch) - runs.total(dearer, *batch)
            squares += (
                thresholds**2 * runs.total(better**2)
                - 2 * thresholds * runs.total(better * dearer)
                + runs.total(dearer**2)
            )[0]
        evpi = gains.sum(axis=0) / draws
        if batches.dependent(self.scores):
            se = batches.se(gains)
        else:
            se = np.sqrt(np.maximum(squares / draws - evpi**2, 0) / (draws - 1))
        # Running sums of tied shares and of gains leave dust where they should cancel.
        wins = np.abs(wins.round(7))
        some = evpi > self.rounding
        return wins / wins.sum(axis=0), Estimate(np.where(some, evpi, 0), np.where(some, se, 0))


def _whiten(outcomes: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Loadings and scores of centred outcomes, without directions that are only rounding."""
    covariance = outcomes @ outcomes.T / outcomes.shape[1]
    sd = np.sqrt(np.diag(covariance))
    varies = sd > ROUNDING * sizes
    scale = np.divide(1, sd, where=varies, out=np.zeros_like(sd))
    variances, axes = np.linalg.eigh(covariance * np.outer(scale, scale))
    real = variances > 1e-11
    axes, spread = axes[:, real], np.sqrt(variances[real])
    return (sd * varies)[:, None] * axes * spread, (axes.T * scale / spread[:, None]) @ outcomes
