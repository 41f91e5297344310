"""Net benefit, ICERs, acceptability and EVPI of each scope, from its differences."""

from typing import Any, cast

import numpy as np

from models.appraisal.appraise import thresholds_for
from models.appraisal.decision import Decision
from models.appraisal.frontier import frontier
from models.appraisal.sample import Sample
from models.control import Control
from schemas.results import Draws, Floats, Row
from schemas.trial_cea.scopes import Scope
from schemas.trial_cea.spec import Analysis


def labels_of(scope: Scope) -> Row:
    is_subgroup = scope.kind == "subgroup"
    return {
        "scope": scope.kind,
        "centre": None if is_subgroup else scope.label,
        "subgroup": scope.label if is_subgroup else None,
    }


def value_tables(analysis: Analysis, draws: Draws, control: Control) -> dict[str, list[Row]]:
    options, arms = analysis.design.options, analysis.design.trial.arms
    sign = 1 if options.better == "higher" else -1

    def sample_of(scope: Scope) -> Sample:
        cost, effect = np.zeros((2, 1 + len(scope.arms), len(draws)))
        for row, arm in enumerate(scope.arms, 1):
            cost[row] = draws[scope.name("cost", arms[arm])]
            effect[row] = sign * draws[scope.name("effect", arms[arm])]
        return Sample(tuple(arms[arm] for arm in (0, *scope.arms)), cost, effect)

    levels = thresholds_for([sample_of(analysis.scopes[0])], cast(Any, options))
    tables: dict[str, list[Row]] = {"net_benefit": [], "icer": [], "ceac": [], "evpi": []}
    for scope in (scope for scope in analysis.scopes if scope.arms):
        sample, where = sample_of(scope), labels_of(scope)
        decision = Decision(sample, np.array(levels, float))
        probability, evpi = decision.with_perfect_information(control)
        tables["icer"] += [
            where | row for row in frontier(sample.strategies, sample.cost, sample.effect)
        ]
        columns = (probability.T.tolist(), decision.is_optimal.T.tolist())
        tables["ceac"] += [
            {**where, "threshold": at, "strategy": name, "probability": p, "optimal": best}
            for at, *cells in zip(levels, *columns, strict=True)
            for name, p, best in zip(sample.strategies, *cells, strict=True)
        ]
        tables["evpi"] += [
            {**where, "threshold": at, "evpi": value, "se": se}
            for at, value, se in zip(levels, evpi.value.tolist(), evpi.se.tolist(), strict=True)
        ]
        for row, arm in enumerate(sample.strategies[1:], 1):
            summaries = _net_benefit(sample.cost[row], sample.effect[row], decision.thresholds)
            start = {**where, "arm": arm}
            tables["net_benefit"] += [
                dict(start, threshold=at, mean=mean, sd=sd, median=median, lower=low, upper=high)
                for at, (mean, sd, median, low, high) in zip(levels, summaries, strict=True)
            ]
    return tables


def _net_benefit(cost: Floats, effect: Floats, thresholds: Floats) -> list[list[float]]:
    """For each threshold the mean, SD, median and 95% interval, against control."""
    weights = np.column_stack([thresholds, -np.ones(len(thresholds))])
    both = np.array([effect, cost])
    mean = weights @ both.mean(axis=1)
    both -= both.mean(axis=1, keepdims=True)
    variance = np.maximum(((weights @ (both @ both.T)) * weights).sum(axis=1), 0) / (len(cost) - 1)
    place = np.array([0.5, 0.025, 0.975]) * (len(cost) - 1)
    below, quantiles = place.astype(int), []
    at_once = max(1, 100_000 // len(cost))
    # Single precision sorts twice as fast, and places a quantile within a millionth of an SD.
    both, weights = both.astype(np.float32), weights.astype(np.float32)
    for first in range(0, len(weights), at_once):
        net = weights[first : first + at_once] @ both
        net.sort(axis=1)  # Faster than `np.quantile`'s partitions.
        quantiles.append(net[:, below] + (place - below) * (net[:, below + 1] - net[:, below]))
    return np.column_stack([mean, np.sqrt(variance), mean[:, None] + np.vstack(quantiles)]).tolist()
