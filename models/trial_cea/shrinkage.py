"""Each centre's own difference beside its shrunken one."""

import numpy as np

from schemas.results import Draws, Floats, Ints, Row
from schemas.trial_cea.design import Design
from schemas.trial_cea.options import Quantity
from schemas.trial_cea.spec import Analysis

_TAU: dict[Quantity, str] = {"cost": "tau_cost_total", "effect": "tau_effect"}


def shrinkage_table(analysis: Analysis, draws: Draws) -> list[Row]:
    """`shrinkage` is the posterior mean of v / (v + tau²), for a centre's sampling variance v."""
    design, rows = analysis.design, []
    covariance = _covariance_of_means(design)
    for quantity, tau_name in _TAU.items():
        counts, means, variance, link_slope = _observed(design, quantity)
        unexplained = _share_unexplained(design, quantity)
        between = draws[tau_name] ** 2
        for scope in (scope for scope in analysis.scopes if scope.kind == "centre"):
            for arm in scope.arms:
                name, pair, centre = design.trial.arms[arm], [0, arm], scope.position
                row: Row = {
                    "centre": scope.label,
                    "arm": name,
                    "quantity": quantity,
                    "patients": int(counts[centre, pair].sum()),
                    "observed": None,
                    "observed_se": None,
                    "observed_covariance": float(covariance[centre, pair].sum()),
                    "shrunken": float(draws[scope.name(quantity, name)].mean()),
                    "overall": float(draws[analysis.scopes[0].name(quantity, name)].mean()),
                    "shrinkage": 1.0,
                }
                if counts[centre, pair].all():
                    each = variance[pair] / counts[centre, pair]
                    within = link_slope**2 * unexplained * each.sum()
                    row["observed"] = float(means[centre, arm] - means[centre, 0])
                    row["observed_se"] = float(np.sqrt(each.sum()))
                    row["shrinkage"] = float((within / (within + between)).mean())
                rows.append(row)
    return rows


def _share_unexplained(design: Design, quantity: Quantity) -> float:
    """Of the variance within a centre's arm, by a linear regression on the patients' covariates."""
    trial = design.recorded
    columns = trial.columns_of(design.options.covariates.of(quantity))
    if not columns:
        return 1.0
    table = np.vstack([trial.outcome(quantity), trial.x[columns]])
    complete = ~np.isnan(table).any(axis=0)
    table, cell = table[:, complete], trial.cell[complete]
    spare = len(cell) - np.count_nonzero(np.bincount(cell))
    if spare <= len(columns):
        return 1.0
    table -= np.array([np.bincount(cell, row)[cell] for row in table]) / np.bincount(cell)[cell]
    table /= np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1e-300)
    products = table @ table.T
    explained = products[0, 1:] @ np.linalg.pinv(products[1:, 1:]) @ products[0, 1:]
    return float(np.clip((1 - explained) * spare / (spare - len(columns)), 1e-12, 1))


def _covariance_of_means(design: Design) -> Floats:
    """Between the mean cost and the mean effect, by centre and arm."""
    trial = design.recorded
    cost, effect = trial.outcome("cost"), trial.outcome("effect")
    both = ~np.isnan(cost + effect)
    cell, counts = trial.cell[both], trial.count(both)
    product = np.ones(len(cell))
    for values in (cost[both], effect[both]):
        means = np.bincount(cell, values, counts.size) / np.maximum(counts.ravel(), 1)
        product *= values - means[cell]
    by_arm = np.bincount(trial.arm[both], product, counts.shape[1]).astype(float)
    by_arm /= np.maximum(np.maximum(counts - 1, 0).sum(axis=0), 1)
    seen = trial.count(~np.isnan(cost)) * trial.count(~np.isnan(effect))
    return by_arm * counts / np.maximum(seen, 1)


def _observed(design: Design, quantity: Quantity) -> tuple[Ints, Floats, Floats, float]:
    """Counts and means by centre and arm, each arm's variance, and the link's slope at the mean."""
    trial = design.recorded
    seen = ~np.isnan(trial.outcome(quantity))
    values, cell, counts = trial.outcome(quantity)[seen], trial.cell[seen], trial.count(seen)
    means = np.bincount(cell, values, counts.size) / np.maximum(counts.ravel(), 1)
    squares = np.bincount(trial.arm[seen], (values - means[cell]) ** 2)
    variance = squares / np.maximum(np.maximum(counts - 1, 0).sum(axis=0), 1)
    mean, link_slope = float(np.nanmean(design.trial.outcome(quantity))), 1.0
    if not design.options.is_linear(quantity):
        binary = design.options.distribution(quantity) == "bernoulli"
        link_slope = 1 / (mean * (1 - mean * binary))
    return counts, means.reshape(counts.shape), variance, link_slope
