"""Where a prior, or a doubtful distribution, decides more than the data do."""

import numpy as np

from models.inference.spread import prior_share_below
from models.trial_cea.coefficients import Coefficients
from schemas.results import Floats, Notice, Row
from schemas.trial_cea.design import Design
from schemas.trial_cea.options import QUANTITIES, Quantity
from schemas.trial_cea.spec import Analysis

FEWEST_SPARE = 4
"""With fewer spare centres, a flat prior's upper bound sets the overall interval."""
LITTLE_LEARNT = 0.7
"""A posterior SD that is this share of the prior's owes half its precision to the prior."""
MISFIT = 3.5
"""Standard errors between an arm's fitted mean and its patients'."""


def decided_by_prior(coefficients: Coefficients, summaries: dict[str, Row]) -> set[str]:
    """Among the parameters."""
    analysis = coefficients.analysis
    names = {
        each.name
        for each in coefficients.fixed
        if each.name
        and not each.logged
        and (summaries[each.name]["sd"] or 0) > LITTLE_LEARNT * each.sd * each.unit
    }
    if (slope := analysis.priors.slope) is not None:
        names |= {
            f"tau_{q}" for q in QUANTITIES if _tau_is_vague(coefficients, q, summaries[f"tau_{q}"])
        }
        names |= {"slope"} if summaries["slope"]["sd"] > LITTLE_LEARNT * slope.sd else set()
    return names


def _tau_is_vague(coefficients: Coefficients, quantity: Quantity, tau: Row) -> bool:
    analysis, design = coefficients.analysis, coefficients.design
    arms_held = design.held(quantity).sum(axis=1)
    spare = np.maximum(arms_held - 1, 0).sum() - (len(design.trial.arms) - 1)
    if design.random_intercepts:
        spare = design.observed[quantity].any(axis=1).sum() - len(design.modelled_arms(quantity))
    spare -= len(design.options.centre_covariates.of(quantity))
    unit = analysis.scales[quantity].unit
    shape = coefficients.priors["tau_shape"][:, QUANTITIES.index(quantity)]
    lower, upper = prior_share_below(np.array([tau["lower"], tau["upper"]]) / unit, shape)
    return bool(spare < FEWEST_SPARE or upper - lower > 0.75 or (upper > 0.98 and lower > 0.25))


def cautions(analysis: Analysis, by_prior: set[str], centre_means: Floats) -> list[Notice]:
    found = []
    if taus := sorted(by_prior & {"tau_cost", "tau_effect"}):
        message = (
            f"The prior, more than the data, decides {' and '.join(taus)}, on which the overall "
            "and predicted intervals depend. Choose it with care in priors, and try others."
        )
        found.append(Notice(code="tau_decided_by_prior", message=message))
    if terms := [t.name for t in analysis.terms if t.role in ("d", "beta") and t.name in by_prior]:
        message = f"The prior, more than the data, decides {terms[:20]}."
        found.append(Notice(code="effect_decided_by_prior", message=message))
    return found + _misfits(analysis.design, centre_means)


def _misfits(design: Design, centre_means: Floats) -> list[Notice]:
    """A skewed cost's mean and a Poisson's interval are wrong if the shape is."""
    trial, options, found = design.trial, design.options, []
    if options.effect_distribution == "poisson":
        seen = ~np.isnan(trial.effect)
        cell, counts = trial.cell[seen], trial.count(seen).ravel()
        means = np.bincount(cell, trial.effect[seen])[cell] / counts[cell]
        spare = seen.sum() - np.count_nonzero(counts)
        pearson = ((trial.effect[seen] - means) ** 2 / np.maximum(means, 1e-9)).sum()
        if pearson > 1.25 * spare + MISFIT * np.sqrt(2 * spare):
            message = (
                f"Before any covariates, the counts vary {pearson / spare:.1f} times as much as a "
                "Poisson's, which makes intervals too narrow. Compare negative_binomial by its dic."
            )
            found.append(Notice(code="overdispersed", message=message))
    if not options.is_linear("cost"):
        seen = ~np.isnan(trial.cost)
        each = centre_means[QUANTITIES.index("cost")].ravel()[trial.cell]
        for arm, name in design.modelled_arms("cost"):
            own = seen & (trial.arm == arm)
            costs, fitted = trial.cost[own], each[own].mean()
            if abs(fitted - costs.mean()) > MISFIT * costs.std() / np.sqrt(len(costs)):
                message = (
                    f"The fitted mean cost of {name!r}, {fitted:.4g}, is far from the observed "
                    f"{costs.mean():.4g}. Compare the other distributions of cost."
                )
                found.append(Notice(code="cost_misfit", message=message))
    return found
