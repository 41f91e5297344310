"""Patients as the rows of the likelihood, in standardised units.

With normal outcomes, the complete patients of a centre's arm need only a few rows: their mean
times the root of their number, and a square root of their scatter about it. With a discrete
effect, those who differ only in cost need two. A patient with missing discrete values has a row for
each combination that they might take.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from schemas.results import Bools, Floats, Ints
from schemas.trial_cea.limits import compressible, possible_effects, unknown_effects
from schemas.trial_cea.spec import Analysis
from schemas.trial_cea.trial import Trial


@dataclass(frozen=True)
class Rows:
    """The last axis of each array is the row."""

    owner: Ints
    """The patient, or -1 for a row that stands for many."""
    cell: Ints
    patients: Floats
    """How many are summed in it."""
    weight: Floats
    """How many times it counts."""
    x: Floats
    """The constant, then the covariates; NaN for a missing continuous one."""
    effect: Floats
    cost: Floats
    """Its log, under a log link, where minus infinity is a zero. NaN is missing."""

    def __len__(self) -> int:
        return len(self.owner)

    def take(self, rows: Ints) -> Self:
        return type(self)(*(getattr(self, each.name)[..., rows] for each in fields(self)))

    def join(self, other: Self) -> Self:
        pairs = ((getattr(self, each.name), getattr(other, each.name)) for each in fields(self))
        return type(self)(*(np.concatenate(pair, axis=-1) for pair in pairs))


def _snap(values: Floats) -> Floats:
    """Drops the digits that a change of units alters, so that the draws stay the same."""
    return np.rint(values * 2.0**30) / 2.0**30 + 0.0


def standardised(trial: Trial, column: int, value: Floats | float) -> Floats:
    return _snap((value - trial.x_mean[column]) / trial.x_sd[column])


def alike(kind: Ints, columns: Iterable[Floats]) -> Ints:
    """Codes that are the same just where the kind and every column are."""
    for column in columns:
        values, code = np.unique(column, return_inverse=True)
        kind = np.unique(kind * len(values) + code, return_inverse=True)[1]
    return kind


def patient_rows(analysis: Analysis) -> Rows:
    trial, scales = analysis.design.trial, analysis.scales
    count = len(trial.arm)
    x = np.ones((1 + len(trial.x), count))
    for column, values in enumerate(trial.x):
        x[1 + column] = standardised(trial, column, values)
    with np.errstate(divide="ignore"):
        cost = trial.cost if analysis.design.options.is_linear("cost") else np.log(trial.cost)
    return Rows(
        np.arange(count),
        trial.cell,
        np.ones(count),
        np.ones(count),
        x,
        _snap((trial.effect - scales["effect"].origin) / scales["effect"].unit),
        _snap((cost - scales["cost"].origin) / scales["cost"].unit),
    )


def likelihood_rows(analysis: Analysis, patients: Rows) -> Rows:
    design, trial = analysis.design, analysis.design.trial
    # With neither outcome, a patient bears on the likelihood only through the covariates.
    matters = ~(np.isnan(patients.effect) & np.isnan(patients.cost)) | bool(trial.incomplete)
    complete = matters & ~np.isnan(patients.x).any(axis=0)
    summed = complete & compressible(design)
    paired = complete & ~np.isnan(patients.effect) & (not design.options.is_linear("effect"))
    rows = patients.take(np.flatnonzero(matters & ~summed & ~paired))
    for covariate in trial.incomplete:
        if covariate.levels:
            values = np.array([*covariate.levels.values()]).T
            rows, filled, choice = _repeat(rows, np.isnan(rows.x[1 + covariate.columns[0]]), values)
            for column, options in zip(covariate.columns, values, strict=True):
                rows.x[1 + column, filled] = standardised(trial, column, options)[choice]
    if not design.options.is_linear("effect"):
        effects = possible_effects(design)
        rows, filled, choice = _repeat(rows, unknown_effects(design)[rows.owner], effects)
        rows.effect[filled] = effects[choice]
        gamma = design.options.cost_distribution == "gamma"
        rows = rows.join(_paired(patients.take(np.flatnonzero(paired)), gamma))
    return rows.join(_summed(patients, summed)) if summed.any() else rows


def _repeat(rows: Rows, gaps: Bools, options: Floats) -> tuple[Rows, Bools, Ints]:
    """A copy of each marked row for each option; which rows are copies; and for which option."""
    source = np.repeat(np.arange(len(rows)), np.where(gaps, options.shape[-1], 1))
    return rows.take(source), gaps[source], np.tile(np.arange(options.shape[-1]), gaps.sum())


def _paired(patients: Rows, gamma: bool) -> Rows:
    """Two rows for patients who differ only in cost, with those costs' sufficient statistics."""
    has_size = np.isfinite(patients.cost)
    columns = (*patients.x[1:], patients.effect, np.where(has_size, 0, patients.cost))
    group = alike(patients.cell, columns)
    _, first, sizes = np.unique(group, return_index=True, return_counts=True)
    costs = np.where(has_size, patients.cost, 0)
    mean = np.bincount(group, costs) / sizes
    excess = costs - mean[group]
    if gamma:
        reach = np.arccosh(np.maximum(np.bincount(group, np.exp(excess)) / sizes, 1))
    else:
        reach = np.sqrt(np.bincount(group, excess**2) / sizes)
    twice = reach > 0
    rows = patients.take(first)
    rows = replace(rows, owner=np.full(len(rows), -1), weight=sizes / (1 + twice))
    above = replace(rows, cost=np.where(has_size[first], mean + reach, rows.cost))
    return above.join(replace(rows, cost=mean - reach).take(np.flatnonzero(twice)))


def _summed(patients: Rows, marked: Bools) -> Rows:
    """Rows with the same cross-products as the marked patients, by cell and missing outcomes."""
    key = 4 * patients.cell + 2 * np.isnan(patients.effect) + np.isnan(patients.cost)
    order = np.flatnonzero(marked)
    order = order[np.argsort(key[order], kind="stable")]
    values = np.array([row[order] for row in (*patients.x, patients.effect, patients.cost)])
    values[np.isnan(values)] = 0
    starts = np.flatnonzero(np.diff(key[order], prepend=-1))
    sizes = np.diff(starts, append=len(order))
    means = np.add.reduceat(values, starts, axis=1) / sizes
    scatter = np.empty((len(starts), len(values) - 1, len(values) - 1))
    for at, block in enumerate(np.split(values[1:], starts[1:], axis=1)):
        block -= means[1:, at, None]
        scatter[at] = block @ block.T
    variances, axes = np.linalg.eigh(scatter)
    group, axis = np.nonzero(variances > 1e-14 * variances[:, -1:] + 1e-20)
    roots = axes[group, :, axis].T * np.sqrt(variances[group, axis])
    table = np.hstack([means * np.sqrt(sizes), np.vstack([np.zeros(len(group)), roots])])
    keys = key[order[starts]][np.concatenate([np.arange(len(starts)), group])]
    return Rows(
        np.full(len(keys), -1),
        keys // 4,
        np.concatenate([sizes, np.zeros(len(group))]),
        np.ones(len(keys)),
        table[:-2],
        np.where(keys & 2, np.nan, table[-2]),
        np.where(keys & 1, np.nan, table[-1]),
    )
