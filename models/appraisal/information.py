"""What is gained by choosing after learning something, and the error of that estimate."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.appraisal.batches import Batches
from models.appraisal.choices import best_runs
from models.appraisal.decision import Decision, Estimate
from models.appraisal.regression import Regression
from schemas.results import Floats

CHOICE_OF_TERMS = 0.15
"""The terms were chosen from the draws, so the variance lies between that of a fixed model (0) and
that of no model at all (1). benchmarks/voi_coverage.py shows the coverage that this gives."""


@dataclass(frozen=True)
class Gains:
    """Sums `[batch, threshold]` over the draws in which the choice departs from today's."""

    fitted: Floats
    """Of the fitted gain in net benefit."""
    residual: Floats
    """Of the actual gain less the fitted one."""
    coefficients: Floats
    """Each batch's part in the error that the regression's coefficients bring to `fitted`."""

    def estimate(self, trust: Floats, batches: Batches) -> Estimate:
        """`trust` is the weight of actual gains against fitted ones, at each threshold."""
        sums = self.fitted + (1 - trust) * self.coefficients + trust * self.residual
        unmodelled = (1 - trust) * batches.se(self.residual - self.coefficients)
        # A fit that needs correcting also makes wrong choices, whose cost no draw shows.
        misfit = trust * self.residual.sum(axis=0) / batches.draws / 2
        se = np.sqrt(batches.se(sums) ** 2 + CHOICE_OF_TERMS * unmodelled**2 + misfit**2)
        return Estimate(sums.sum(axis=0) / batches.draws, se)


def gains(
    decision: Decision, regression: Regression, expected: Floats, tick: Callable[[], None]
) -> Gains:
    """Choose by the `expected` scores, and value each choice by the regression's fit.

    `expected[score, repeat, draw]` may hold several repeats of what could be learnt in a draw.
    """
    batches, thresholds = decision.batches, decision.thresholds
    strategies, repeats = len(decision.sample.strategies), expected.shape[1]
    cost_loadings, effect_loadings = np.split(decision.loadings, 2)
    fitted, residual = np.zeros((2, batches.count, len(thresholds)))
    chosen = np.zeros((len(regression.basis), strategies, len(thresholds)))
    for chunk in batches.chunks(repeats * max(strategies**2 // 4, 16)):
        tick()
        length = chunk.stop - chunk.start
        believed = decision.outcomes(expected[:, :, chunk].reshape(len(expected), -1))
        runs, instead = best_runs(*believed, thresholds).departures(decision.optimal)
        draw = runs.draw % length
        batch = batches.of_draw[chunk][draw], batches.count
        to, away = runs.strategy * length + draw, instead * length + draw
        unexplained = regression.residuals[:, chunk]
        for sums, (cost, effect) in (
            (fitted, decision.outcomes(regression.fitted[:, chunk])),
            (residual, (cost_loadings @ unexplained, effect_loadings @ unexplained)),
        ):
            better, dearer = (each.take(to) - each.take(away) for each in (effect, cost))
            sums += thresholds * runs.total(better, *batch) - runs.total(dearer, *batch)

        place, between = np.divmod(draw + chunk.start, regression.stride)
        if regression.stride > 1:
            runs, place = runs.only(between == 0), place[between == 0]
        for sums, term in zip(chosen, regression.basis, strict=True):
            sums += runs.total(term[place], runs.strategy, strategies)

    # The slope of the gain in each coefficient, `[threshold, term, score]`.
    slopes = chosen.transpose(2, 0, 1) @ decision.contrasts / regression.basis.shape[1]
    errors = regression.errors.reshape(batches.count, -1) @ slopes.reshape(len(thresholds), -1).T
    return Gains(fitted / repeats, residual / repeats, errors / repeats)
