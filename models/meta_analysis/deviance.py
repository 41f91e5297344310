"""Residual deviance, pD and DIC (Spiegelhalter et al. 2002), as TSD 2 defines them."""

from typing import Any

import numpy as np

from models.meta_analysis.design import Design
from models.meta_analysis.fit import Fit
from models.meta_analysis.layout import Layout
from schemas.results import Floats, Ints, Row

_VALUES_AT_ONCE = 40_000
_TINY = 1e-300
_BATCHES = 40
_STRETCH = 1e-5


def deviance_tables(fit: Fit) -> dict[str, list[Row]]:
    """A leverage is a mean deviance less the deviance at the mean fitted values."""
    layout, design = fit.layout, fit.layout.design
    likelihood, cells = design.likelihood, design.likelihood.cells
    draws, at_once = fit.stored.shape[1], max(64, _VALUES_AT_ONCE // len(design.crude))
    poisson, centre = likelihood.family == "poisson", fit.stored.mean(axis=1, keepdims=True)
    # The quantities whose priors are plain normals, and on which no other's prior depends.
    moved = np.zeros_like(centre)
    moved[layout.baselines] = not design.extended
    moved[layout.coefficients] = not design.extended and not design.random
    # Each draw's deviance, and its control variate, which stays 0 in a model that has none.
    totals, control = np.zeros((2, draws))
    batch = np.arange(draws) * _BATCHES // draws
    by_batch = np.zeros((len(cells.arm) + len(likelihood.measured[0]), _BATCHES))
    sums: list[Any] = [0.0] * 4
    for first in range(0, draws, at_once):
        block = slice(first, first + at_once)
        stored = fit.stored[:, block]
        totals[block], parts = _in_each_draw(layout, stored)
        starts = np.flatnonzero(np.diff(batch[block], prepend=-1))
        by_batch[:, batch[block][starts]] += np.vstack(
            [np.add.reduceat(part, starts, axis=1) for part in parts[1:3]]
        )
        if moved.any():
            stretched = stored + _STRETCH * moved * (stored - centre)
            rise = _in_each_draw(layout, stretched)[0] - totals[block]
            rise += _prior_deviance(layout, stretched) - _prior_deviance(layout, stored)
            control[block] = rise / (2 * _STRETCH) - moved.sum()
        factors = np.column_stack([np.ones(stored.shape[1]), control[block]]) / draws
        sums = [total + part @ factors for total, part in zip(sums, parts, strict=True)]

    # By Stein's identity the control has mean 0, and in a nearly normal posterior it follows the
    # deviance closely. Regressing on it takes most of the Monte Carlo error out of the DIC.
    lean = control.mean() / (control.var() or 1.0)
    log_fitted, fitted, residual, squared = (s @ [1 + lean * control.mean(), -lean] for s in sums)
    # The DIC is twice the mean deviance, less that at the mean fit, which each batch moves too.
    slopes = 2 * np.concatenate([poisson - cells.count / np.maximum(fitted, _TINY), residual])
    error = _error_of_mean(
        2 * np.bincount(batch, totals, _BATCHES) - slopes @ by_batch, control, batch
    )

    def by_arm(values: Floats) -> Floats:
        return np.bincount(cells.arm, values, len(design.crude)).astype(float)

    size = np.ones(len(cells.arm)) if poisson else likelihood.outcomes.n[cells.arm]
    saturated = cells.count * np.log(np.maximum(cells.count / size, _TINY)) - poisson * (
        cells.count - fitted
    )
    deviance = 2 * by_arm(saturated - cells.count * log_fitted)
    at_mean = 2 * by_arm(saturated - cells.count * np.log(np.maximum(fitted, _TINY)))
    points = np.maximum(by_arm(np.ones(len(cells.arm))) - (not poisson), 0)
    # The first cell is the events, or the lowest category.
    shortfall = by_arm((cells.count - size * fitted) * (np.diff(cells.arm, prepend=-1) > 0))
    sign = np.sign(shortfall) * (-1 if likelihood.family == "ordered" else 1)
    arms = likelihood.measured[0]
    deviance[arms], at_mean[arms], points[arms], sign[arms] = (
        squared,
        residual**2,
        1,
        np.sign(residual),
    )

    rows = _rows(design, deviance, deviance - at_mean, points, sign)
    resdev, pd = float(deviance.sum()), float((deviance - at_mean).sum())
    data_points = sum(row["data_points"] for row in rows)
    whole = {"data_points": data_points, "resdev": resdev, "pd": pd, "dic": resdev + pd}
    return {"fit": [whole | {"dic_mcse": error}], "deviance": rows}


def _in_each_draw(layout: Layout, stored: Floats) -> tuple[Floats, list[Floats]]:
    """The deviance up to a constant; then log fitted and fitted values, residuals and squares."""
    design, eta = layout.design, layout.predictors(stored)
    likelihood, residuals = design.likelihood, _residuals(design, eta)
    logs, squares = likelihood.log_fitted(eta, layout.gaps(stored)), np.square(residuals)
    fitted = np.exp(logs)
    expected = fitted.sum(axis=0) if likelihood.family == "poisson" else 0.0
    total = squares.sum(axis=0) + 2 * (expected - likelihood.cells.count @ logs)
    return total, [logs, fitted, residuals, squares]


def _prior_deviance(layout: Layout, stored: Floats) -> Floats:
    """Of the coefficients and baselines, where their priors are normal."""
    design, studies = layout.design, layout.with_baseline
    terms, prior = design.evidence.terms, design.baselines
    parts = np.linalg.inv(terms.root) @ (stored[layout.coefficients] - terms.mean[:, None])
    baselines = stored[layout.baselines] / design.evidence.unit - prior.mean[studies, None]
    return np.asarray(np.square(parts).sum(axis=0) + prior.precision[studies] @ baselines**2)


def _error_of_mean(sums: Floats, control: Floats, batch: Ints) -> float:
    """From each batch's sum, less what the control explains."""
    sizes = np.bincount(batch)
    held = np.flatnonzero(sizes)
    means, controls = (each[held] / sizes[held] for each in (sums, np.bincount(batch, control)))
    terms = np.column_stack([np.ones(len(held)), controls])
    rest = means - terms @ np.linalg.lstsq(terms, means)[0]
    return float(rest.std(ddof=2) / np.sqrt(len(held)))


def _residuals(design: Design, eta: Floats) -> Floats:
    """Of the normal arms, over their errors. In a study of contrasts only differences count."""
    network = design.network
    arms, mean, precision = design.likelihood.measured
    residuals = mean[:, None] - eta[arms]
    relative = network.outcomes.relative[arms]
    if relative.any():
        _, first, study = np.unique(network.study[arms], return_index=True, return_inverse=True)
        level = (
            np.add.reduceat(precision[:, None] * residuals, first)
            / np.add.reduceat(precision, first)[:, None]
        )
        residuals -= relative[:, None] * level[study]
    return residuals * np.sqrt(precision)[:, None]


def _rows(
    design: Design, deviance: Floats, leverage: Floats, points: Floats, sign: Floats
) -> list[Row]:
    """One for each arm, but one for a whole study of contrasts, as they are correlated."""
    network, outcomes = design.network, design.network.outcomes
    first = np.diff(network.study, prepend=-1) > 0
    starts = np.flatnonzero(outcomes.observed & (first | ~outcomes.relative))
    deviance, leverage, points = (
        np.add.reduceat(each, starts) for each in (deviance, leverage, points)
    )
    relative = outcomes.relative[starts]
    residual = np.where(relative, -1, 1) * sign[starts] * np.sqrt(np.maximum(deviance, 0))
    return [
        {
            "study": network.studies[network.study[arm]],
            "treatment": None if whole else network.treatments[network.treatment[arm]],
            "data_points": int(count) - whole,
            "deviance": own,
            "leverage": lever,
            "residual": signed,
        }
        for arm, whole, count, own, lever, signed in zip(
            *(each.tolist() for each in (starts, relative, points, deviance, leverage, residual)),
            strict=True,
        )
    ]
