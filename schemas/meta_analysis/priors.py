"""Default priors: the NICE TSDs' on a standard scale, in the data's own units on any other."""

from typing import Any

import numpy as np

from schemas.faults import Faults, Loc
from schemas.meta_analysis.covariates import Regressor
from schemas.meta_analysis.network import ZERO, Network
from schemas.meta_analysis.options import Covariate, MetaAnalysisOptions, NormalPrior, Priors
from schemas.meta_analysis.turner import CITATION, TurnerPrior
from schemas.spread_priors import HalfNormalSpread, UniformSpread

VAGUE_SD = 10.0
"""A prior this many units wide allows any effect, so it cannot stand in for evidence."""
BASELINE_RISK_SD = 2.5
"""That slope has no unit. Under a far wider prior, true baselines that are all but equal, with an
enormous slope, would explain any heterogeneity."""
_NARROWEST, _WIDEST = 1e-6, 1e6


def vague(unit: float, mean: float = 0.0) -> NormalPrior:
    return NormalPrior(dist="normal", mean=mean, sd=100 * unit)


def _flat(unit: float) -> UniformSpread:
    return UniformSpread(dist="uniform", upper=5 * unit)


def resolved_priors(
    options: MetaAnalysisOptions, network: Network, unit: float, *, pooled: bool, faults: Faults
) -> Priors:
    """The user's priors, with a default for every other that the model uses."""
    outcomes, given = network.outcomes, options.priors
    level, reach = 0.0, unit
    if (means := outcomes.mean[outcomes.measured & ~outcomes.relative]).size:
        level, reach = float(means.mean()), max(unit, float(means.std()))
    pools_baselines = network.treatments[0] == ZERO
    defaults: dict[str, tuple[Any, str | None]] = {
        "baseline": (vague(reach, level), None),
        "effect": (vague(unit), "a synthesis of effects" if pools_baselines else None),
        "tau": (_flat(unit), None if options.effects == "random" else "random effects"),
        "class_mean": (given.effect or vague(unit), None if pooled else "exchangeable classes"),
        "class_sd": (_flat(unit), None if pooled else "exchangeable classes"),
        "baseline_sd": (
            _flat(reach),
            None if options.baselines == "exchangeable" else "exchangeable baselines",
        ),
        "cutpoint_gap": (
            HalfNormalSpread(dist="half_normal", sd=100),
            None if options.likelihood == "ordered" else "ordered categories",
        ),
    }
    filled = {}
    for name, (default, needs) in defaults.items():
        prior = getattr(given, name)
        if needs is None:
            filled[name] = prior or default
            _check_width(prior, reach if name == "baseline" else unit, ("priors", name), faults)
        elif prior is not None:
            faults.add(("priors", name), f"This prior is for {needs}, which the model lacks.")
    if given.beta is not None and not options.covariates:
        faults.add(("priors", "beta"), "This prior is for covariates, which the model lacks.")
    if isinstance(given.tau, TurnerPrior) and (options.measure != "odds_ratio" or pools_baselines):
        faults.add(("priors", "tau"), "Turner's priors hold for log odds ratios only.")
    for name, prior in given.treatments.items():
        _check_width(prior, unit, ("priors", "treatments", name), faults)
    return given.model_copy(update=filled)


def with_slope_priors(
    regressor: Regressor, priors: Priors, unit: float, loc: Loc, faults: Faults
) -> Covariate:
    covariate = regressor.covariate
    per = unit if regressor.categories else unit / regressor.spread
    default = vague(per)
    if regressor.is_baseline_risk:
        default = NormalPrior(dist="normal", sd=BASELINE_RISK_SD)
    update: dict[str, Any] = {"prior": covariate.prior or priors.beta or default}
    _check_width(update["prior"], per, (*loc, "prior"), faults)
    if covariate.interaction == "exchangeable":
        update["sd_prior"] = covariate.sd_prior or _flat(per)
    elif covariate.sd_prior is not None:
        faults.add((*loc, "sd_prior"), "This prior is for an exchangeable interaction.")
    return covariate.model_copy(update=update)


def _check_width(prior: Any, unit: float, loc: Loc, faults: Faults) -> None:
    if isinstance(prior, NormalPrior) and not _NARROWEST <= prior.sd / unit <= _WIDEST:
        low, high = np.array([_NARROWEST, _WIDEST]) * unit
        faults.add(loc, f"For these data the prior's sd must lie between {low:.3g} and {high:.3g}.")


def priors_shown(options: MetaAnalysisOptions) -> dict[str, Any]:
    """Every prior of a resolved spec, for its result."""
    shown = options.priors.model_dump(exclude_none=True, exclude={"beta"})
    if isinstance(options.priors.tau, TurnerPrior):
        named = options.priors.tau
        shown["tau"] |= named.lognormal().model_dump() | {"source": CITATION}
    for covariate in options.covariates:
        for stem, prior in (("beta", covariate.prior), ("beta_sd", covariate.sd_prior)):
            if prior is not None:
                shown[f"{stem}[{covariate.column}]"] = prior.model_dump()
    return shown
