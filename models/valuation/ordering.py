"""States that are valued above a state that is plainly better."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from models.valuation.fit import Fit
from models.valuation.value_set import ValueSet
from schemas.results import Floats, Ints, Row
from schemas.valuation.systems import FULL_HEALTH, System

_PAIRS_AT_ONCE = 50


def illogical_pairs(fit: Fit, between: Callable[[], None]) -> list[Row]:
    """Any two reported states in the wrong order have one of these pairs between them."""
    study, value_set = fit.layout.study, fit.layout.value_set(fit.stored)
    system, states = study.system, np.r_[FULL_HEALTH, fit.layout.states]
    worse, better = _nearest_pairs(system, states, between)
    rows: list[Row] = []
    for group, country in enumerate(study.survey.countries):
        means = np.r_[1.0, fit.by_state[:, group, 0]]
        excess = means[worse] - means[better]
        wrong = np.flatnonzero(excess > 0)
        wrong = wrong[np.argsort(-excess[wrong], kind="stable")]
        for first in range(0, len(wrong), _PAIRS_AT_ONCE):
            block = wrong[first : first + _PAIRS_AT_ONCE]
            pairs = states[better[block]], states[worse[block]]
            columns = (
                *map(system.labels, pairs),
                system.steps(pairs[1]) - system.steps(pairs[0]),
                excess[block].tolist(),
                _chance_reversed(value_set, group, *pairs).tolist(),
            )
            rows += [
                {
                    "country": country,
                    "better": high,
                    "worse": low,
                    "dimension": system.dimensions[changed.argmax()]
                    if changed.sum() == 1
                    else None,
                    "excess": by,
                    "probability": chance,
                }
                for high, low, changed, by, chance in zip(*columns, strict=True)
            ]
            between()
    return rows


def _nearest_pairs(system: System, states: Ints, between: Callable[[], None]) -> tuple[Ints, Ints]:
    """Places of each worse state and its better: a level apart, or across unreported states."""
    steps = system.steps(states)
    neighbours = states[:, None] - system.strides
    listed = (steps > 0) & np.isin(neighbours, states)
    pairs = [(np.nonzero(listed)[0], np.searchsorted(states, neighbours[listed]))]
    for worse in np.flatnonzero(((steps > 0) & ~listed).any(axis=1)):
        earlier = steps[:worse]
        across = np.where(listed[worse], earlier == steps[worse], earlier <= steps[worse])
        better = np.flatnonzero(across.all(axis=1))
        pairs.append((np.full(len(better), worse), better))
        between()
    return np.concatenate([each for each, _ in pairs]), np.concatenate([each for _, each in pairs])


def _chance_reversed(value_set: ValueSet, group: int, better: Ints, worse: Ints) -> Floats:
    design = value_set.trend.design(worse) - value_set.trend.design(better)
    if value_set.process is None:
        return (value_set.combine(group, design, 0.0) > 1).mean(axis=1)
    signs = np.hstack([np.eye(len(worse)), -np.eye(len(worse))])
    weights, covariance = value_set.process.predict_sums(np.r_[worse, better], signs)
    excess = weights @ value_set.deviations - design @ value_set.decrements[group]
    sd = np.sqrt(np.maximum(np.diag(covariance), 1e-30))
    return ndtr(excess / np.outer(sd, value_set.sigma_gp)).mean(axis=1)
