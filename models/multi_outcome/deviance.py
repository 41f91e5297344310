"""Residual deviance, pD, DIC and residuals."""

from collections.abc import Callable

import numpy as np

from models.multi_outcome.design import Design
from models.multi_outcome.likelihood import Blocks, compiled, log_likelihood
from schemas.multi_outcome import names
from schemas.results import Draws, Floats, Row

_ENTRIES_AT_ONCE = 400_000
_DEVIANCE = ("study", "data_points", "resdev", "pd")
_RESIDUALS = (
    *("study", "treatment", "versus", "outcome"),
    *("observed", "se", "fitted", "residual", "standardised"),
)


@compiled
def _add_up(blocks: Blocks, theta: Floats, cv: Floats, fitted: Floats, deviance: Floats) -> None:
    gradient, each_fitted = np.empty(len(fitted)), np.empty(len(fitted))
    each_deviance = np.empty(len(deviance))
    for draw in range(len(cv)):
        log_likelihood(blocks, theta[draw], cv[draw], gradient, each_fitted, each_deviance)
        for row in range(len(fitted)):
            fitted[row] += each_fitted[row]
        for study in range(len(deviance)):
            deviance[study] += each_deviance[study]


def _theta(design: Design, quantities: names.Quantities, draws: Draws) -> Callable[[slice], Floats]:
    """The differences that the mean mappings give, `[draw, row]`, in standard units."""
    trials, baseline = design.trials, design.trials.outcomes[0]
    ones = np.ones(len(draws))
    mappings = [draws[names.mapping(baseline, other)] for other in trials.outcomes[1:]]
    loading = np.array([ones, *mappings]) / design.units[:, None]
    if design.random_effects:
        levels = draws.values[-len(quantities.later_arms) :]
        place = np.zeros(len(trials.arm_study), np.int64)
        place[quantities.later_arms] = 1 + np.arange(len(levels))
    else:
        levels = np.array([draws[names.effect(each, baseline)] for each in quantities.treatments])
        place = design.arm_effect

    def theta(some: slice) -> Floats:
        level = np.vstack([0 * ones[some], levels[:, some]])
        delta = level[place[trials.arm]] - level[place[trials.versus]]
        return np.ascontiguousarray((loading[:, some][trials.outcome] * delta).T)

    return theta


def deviance_tables(
    design: Design, quantities: names.Quantities, draws: Draws, between: Callable[[], None]
) -> dict[str, list[Row]]:
    """Of the data given each study's own effects and mappings, as the paper has it."""
    trials, blocks = design.trials, design.blocks
    theta = _theta(design, quantities, draws)
    cv = draws[names.CV] if design.random_mappings else np.zeros(len(draws))
    fitted, resdev = np.zeros(len(trials.diff)), np.zeros(len(trials.studies))
    at_once = 1 + _ENTRIES_AT_ONCE // len(blocks.precision)
    for first in range(0, len(draws), at_once):
        some = slice(first, first + at_once)
        _add_up(blocks, theta(some), cv[some].copy(), fitted, resdev)
        between()
    fitted, resdev, at_mean = fitted / len(draws), resdev / len(draws), np.zeros(len(resdev))
    _add_up(blocks, fitted[None], np.zeros(1), np.zeros(len(fitted)), at_mean)
    leverage = resdev - at_mean

    fitted *= design.units[trials.outcome]
    total, pd = float(resdev.sum()), float(leverage.sum())
    by_study = zip(
        trials.studies,
        *(each.tolist() for each in (np.diff(trials.row_bounds), resdev, leverage)),
        strict=True,
    )
    residual = trials.diff - fitted
    labelled = [
        (trials.studies, trials.study),
        (trials.treatments, trials.arm_treatment[trials.arm]),
        (trials.treatments, trials.arm_treatment[trials.versus]),
        (trials.outcomes, trials.outcome),
    ]
    by_row = zip(
        *([labels[code] for code in codes.tolist()] for labels, codes in labelled),
        *(x.tolist() for x in (trials.diff, trials.se, fitted, residual, residual / trials.se)),
        strict=True,
    )
    return {
        "fit": [{"data_points": len(fitted), "resdev": total, "pd": pd, "dic": total + pd}],
        "deviance": [dict(zip(_DEVIANCE, row, strict=True)) for row in by_study],
        "residuals": [dict(zip(_RESIDUALS, row, strict=True)) for row in by_row],
    }
