"""Refusing what the data cannot estimate, where a vague prior would otherwise answer."""

import numpy as np

from schemas.faults import Faults, shown
from schemas.graphs import components
from schemas.results import Bools, Floats, Ints
from schemas.trial_cea.design import MOST_INFLATED, Design
from schemas.trial_cea.options import QUANTITIES, Quantity

FEWEST_IN_ARM = 4
MOST_COSTLESS = 0.05
"""The share of patients in centres whose mean cost, being all zeros, is predicted from others."""
MOST_INFLATED_OVERALL = 1.05
MOST_LEFT_OUT = 0.1
"""The share of patients in centres that are too small for a skewed outcome of their own."""
_DEPENDENT = 1e-10


def check_identified(design: Design, faults: Faults) -> None:
    earlier_faults = len(faults.found)
    for quantity in QUANTITIES:
        _check_arms(design, quantity, faults)
    if len(faults.found) > earlier_faults:
        return
    for quantity in QUANTITIES:
        _check_covariates(design, quantity, faults)
        if design.hierarchical:
            _check_centres(design, quantity, faults)
    if design.separate:
        _check_separate(design, faults)
    elif design.hierarchical and design.hurdle:
        _check_costless(design, faults)
    if len(faults.found) == earlier_faults:
        _check_spread(design, faults)


def _check_separate(design: Design, faults: Faults) -> None:
    patients = design.trial.patients.sum(axis=1)
    for quantity, (log_ratio, variance) in design.inflation.items():
        left_out = np.average((log_ratio > np.log(MOST_INFLATED)).any(axis=1), weights=patients)
        for arm, _ in design.modelled_arms(quantity):
            sizes = design.observed[quantity][:, arm]
            excess = np.average(log_ratio[:, arm], weights=sizes)
            harmless = max(np.log(MOST_INFLATED_OVERALL), np.sqrt(variance / sizes.sum()))
            if excess > harmless or left_out > MOST_LEFT_OUT:
                faults.add(
                    ("pooling",),
                    f"The centres are too small to fit {design.options.distribution(quantity)} "
                    f"{quantity}s alone: a centre's mean would come out up to "
                    f"{np.expm1(log_ratio.max()):.0%} too high. Choose 'hierarchical' or "
                    f"'pooled', or normal {quantity}s, or merge centres.",
                )
                return
    if not design.in_overall.any():
        message = "No centre has enough costs and effects in every arm to be analysed alone."
        faults.add(("pooling",), message)


def _check_costless(design: Design, faults: Faults) -> None:
    zeros = design.trial.count(design.trial.cost == 0).sum(axis=1)
    costless = zeros[~design.observed["cost"].any(axis=1)].sum() / len(design.trial.arm)
    if costless > MOST_COSTLESS:
        faults.add(
            ("pooling",),
            f"{costless:.0%} of patients are in centres whose every cost is zero, where a log link "
            "cannot estimate the mean. Merge those centres, or choose 'pooled' or normal costs.",
        )


def _check_arms(design: Design, quantity: Quantity, faults: Faults) -> None:
    values = design.trial.outcome(quantity)
    kind = "positive" if quantity == "cost" and design.hurdle else "observed"
    for arm, name in design.modelled_arms(quantity):
        if (count := design.observed[quantity][:, arm].sum()) < FEWEST_IN_ARM:
            faults.add(
                ("data",),
                f"The arm {shown(name)} has {count} {kind} {quantity}(s), and needs at least "
                f"{FEWEST_IN_ARM}.",
            )
    if design.observed[quantity].any() and not np.nanstd(values) > 1e-9:
        faults.add(("data",), f"The {quantity}s do not vary, or are in too large a unit.")


def _scatter(columns: Floats, cell: Ints, rows: Bools) -> tuple[Floats, int]:
    """Cross-products within cells, as shares of the columns' own; and their degrees of freedom."""
    rows = rows & ~np.isnan(columns).any(axis=0)
    columns, cell = columns.compress(rows, axis=1), cell[rows]
    sizes = np.bincount(cell)
    scale = np.empty(len(columns))
    for at, column in enumerate(columns):
        column -= column[:1]
        scale[at] = np.sqrt(column @ column) or 1.0
        column -= (np.bincount(cell, column) / np.maximum(sizes, 1))[cell]
    return columns @ columns.T / np.outer(scale, scale), len(cell) - int(np.count_nonzero(sizes))


def _first_dependent(scatter: Floats) -> int | None:
    """The first column that those before it determine."""
    left = scatter.copy()
    for at in range(len(left)):
        if left[at, at] < _DEPENDENT:
            return at
        left -= np.outer(left[at], left[at]) / left[at, at]
    return None


def _check_covariates(design: Design, quantity: Quantity, faults: Faults) -> None:
    trial = design.trial
    columns = trial.columns_of(design.options.covariates.of(quantity))
    if not columns:
        return
    cell = trial.arm if design.random_intercepts else trial.cell
    at = _first_dependent(_scatter(trial.x[columns], cell, design.informs(quantity))[0])
    if at is not None:
        faults.add(
            ("covariates",),
            f"Among patients with a known {quantity}, {shown(trial.column_names[columns[at]])} "
            "follows from their centre, arm and other covariates, so it has no slope of its own. "
            "Leave it out or, if it describes centres, put it in centre_covariates.",
        )


def _check_centres(design: Design, quantity: Quantity, faults: Faults) -> None:
    arms = design.trial.arms
    held = design.observed[quantity] > 0 if design.random_intercepts else design.held(quantity)
    informative = held.sum(axis=1) >= (1 if design.random_intercepts else 2)
    wanted = design.options.centre_covariates.of(quantity)
    z = design.centres.z[:, [design.centres.covariates.index(name) for name in wanted]]
    if design.random_intercepts:
        needed, cell = len(arms) + len(wanted) + 1, held.argmax(axis=1) * (held.sum(axis=1) == 1)
        what = f"with an observed {quantity}"
    else:
        needed, cell = len(wanted) + 2, np.zeros(len(held), np.int64)
        what = f"that compare arms' {quantity}s"
        if len(set(components(len(arms), np.argwhere(held.T @ held)).tolist())) > 1:
            faults.add(
                ("randomisation",),
                f"Some arms never have a {quantity} in the same centre as the others. Choose "
                "'cluster' to compare them between centres.",
            )
    if informative.sum() < needed:
        faults.add(
            ("pooling",),
            f"This hierarchical model needs {needed} centres {what}, and there are "
            f"{informative.sum()}. Choose 'pooled', or fewer centre covariates.",
        )
    elif (at := _first_dependent(_scatter(z.T, cell, informative)[0])) is not None:
        faults.add(
            ("centre_covariates",),
            f"{shown(wanted[at])} is constant over the centres, or follows from the others.",
        )


def _check_spread(design: Design, faults: Faults) -> None:
    """A residual SD of zero has an infinite likelihood."""
    trial, options = design.trial, design.options
    for quantity in QUANTITIES:
        if quantity == "effect" and not options.is_linear("effect"):
            continue
        given = [*trial.x[trial.columns_of(options.covariates.of(quantity))]]
        given += [trial.effect] * (quantity == "cost")
        columns, informs = np.array([*given, trial.outcome(quantity)]), design.informs(quantity)
        for arm, name in design.modelled_arms(quantity):
            rows = informs & (trial.arm == arm)
            scatter, spare = _scatter(columns, trial.cell, rows)
            if spare <= len(given):
                scatter = _scatter(columns[-1:], trial.cell, rows)[0]
            slopes = np.linalg.lstsq(scatter[:-1, :-1], scatter[:-1, -1], rcond=_DEPENDENT)[0]
            if scatter[-1, -1] - scatter[-1, :-1] @ slopes < _DEPENDENT:
                faults.add(
                    ("data",),
                    f"In the arm {shown(name)}, every patient's {quantity} follows exactly from "
                    f"their centre, covariates{' or effect' * (quantity == 'cost')}, so there is "
                    "no spread to model. With one patient a centre, choose 'pooled'. Only the "
                    "control may cost the same for everyone; give a fixed price in a decision.",
                )
