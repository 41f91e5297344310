"""The largest trials that are fitted. The time of a gradient, and memory, grow with each."""

import numpy as np

from schemas.appraisal.spec import MAX_DEFAULT_THRESHOLDS
from schemas.base import MAX_STORED_VALUES
from schemas.faults import Faults
from schemas.results import Bools, Floats
from schemas.trial_cea.design import Design
from schemas.trial_cea.scopes import Scope

MAX_CELLS = 600
MAX_COEFFICIENTS = 3000
MAX_LATENT = 10_000
MAX_ALTERNATIVES = 50_000
MAX_TERMS = 10_000_000
MAX_CURVE_ROWS = 300_000


def compressible(design: Design) -> bool:
    """Whether sums and cross-products can stand in for the complete patients."""
    return design.normal and not any(each.levels for each in design.trial.incomplete)


def unknown_effects(design: Design) -> Bools:
    """The patients whose cost depends on a missing effect that has no closed-form integral."""
    return np.isnan(design.trial.effect) & ~np.isnan(design.trial.cost) & (not design.normal)


def possible_effects(design: Design) -> Floats:
    """What a missing discrete effect is summed over. Counts stop far beyond any observed."""
    if design.options.effect_distribution == "bernoulli":
        return np.arange(2.0)
    return np.arange(3 * np.nanmax(design.trial.effect) + 21)


def check_cells(design: Design, faults: Faults) -> None:
    centres, arms = design.trial.shape
    if centres * arms > MAX_CELLS:
        faults.add(
            ("data",),
            f"With {arms} arms the limit is {MAX_CELLS // arms} centres, and there are "
            f"{centres:,}. Group them, as by country, or choose 'pooled'.",
        )


def check_size(design: Design, terms: int, scopes: list[Scope], faults: Faults) -> None:
    trial, options = design.trial, design.options
    centres, arms = trial.shape
    modelled = sum(len(each.columns) for each in trial.incomplete)
    random = 2 * (arms - 1) * len(scopes) * design.hierarchical
    coefficients = terms + random + 3 * len(design.groups[0]) + modelled * (centres + len(trial.x))
    coefficients += design.hurdle * centres * (arms + 1)

    alternatives, latent = np.ones(len(trial.arm)), 0
    for covariate in trial.incomplete:
        gaps = np.isnan(trial.x[covariate.columns[0]])
        alternatives[gaps] *= len(covariate.levels) or 1
        latent += 0 if covariate.levels else int(gaps.sum())
    if options.is_linear("effect"):
        latent += int(unknown_effects(design).sum())
    else:
        alternatives[unknown_effects(design)] *= len(possible_effects(design))
    rows = latent if compressible(design) else alternatives.sum()
    values = rows * (1 + len(trial.x)) * (2 + design.hurdle + modelled)
    summed = (alternatives > 1).sum() * alternatives.max()

    sampling = options.sampling
    stored = (coefficients + 2 * arms * len(scopes)) * max(2 * sampling.ess, sampling.min_draws)
    curves = len(scopes) * arms * (len(options.thresholds or ()) or MAX_DEFAULT_THRESHOLDS)
    for loc, size, limit, what, remedy in (
        ("data", coefficients, MAX_COEFFICIENTS, "coefficients", "fewer centres or covariates"),
        ("data", latent, MAX_LATENT, "missing values to impute", "fewer incomplete covariates"),
        ("data", summed, MAX_ALTERNATIVES, "missing discrete values to try", "fewer such columns"),
        ("data", values, MAX_TERMS, "likelihood terms", "normal outcomes or fewer covariates"),
        ("sampling", stored, MAX_STORED_VALUES, "values in its draws", "fewer draws"),
        ("thresholds", curves, MAX_CURVE_ROWS, "rows in its ceac table", "fewer thresholds"),
    ):
        if size > limit:
            message = (
                f"The fit would have {size:,.0f} {what}; the limit is {limit:,}. Use {remedy}."
            )
            faults.add((loc,), message)
