"""The coefficients of the two regressions: their names, units and priors."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log
from typing import Any

import numpy as np

from schemas.faults import Faults, shown
from schemas.spread_priors import HalfNormalSpread, UniformSpread
from schemas.trial_cea.design import Design
from schemas.trial_cea.options import QUANTITIES, Quantity
from schemas.trial_cea.priors import LogNormalPrior, NormalPrior, Priors


@dataclass(frozen=True)
class Scale:
    """A predictor in the user's terms is `origin + unit ×` the model's."""

    origin: float
    unit: float


@dataclass(frozen=True)
class Place:
    """What a coefficient multiplies. None is every centre, every arm, or no covariate."""

    centre: int | None = None
    arm: int | None = None
    column: int | None = None
    centre_column: int | None = None


@dataclass(frozen=True)
class Term:
    role: str
    """`intercept`, `centre`, `d` or `beta`."""
    quantity: Quantity
    label: str
    place: Place
    per: float = 1.0
    """The SD of what it multiplies."""

    @property
    def name(self) -> str:
        return f"{self.role}_{self.quantity}" + (f"[{self.label}]" if self.label else "")


def scale_of(design: Design, quantity: Quantity) -> Scale:
    values = design.trial.outcome(quantity)
    if design.options.is_linear(quantity):
        return Scale(float(np.nanmean(values)), float(np.nanstd(values, ddof=1)))
    return Scale(log(np.nanmean(values)) if quantity == "cost" else 0.0, 1.0)


def check_interactions(design: Design, faults: Faults) -> None:
    options = design.options
    for at, each in enumerate(options.interactions):
        outcomes = [q for q in QUANTITIES if each.covariate in options.covariates.of(q)]
        if not outcomes:
            faults.add(("interactions", at), f"{shown(each.covariate)} is not in covariates.")
        elif each.centre_covariate is not None and not any(
            each.centre_covariate in options.centre_covariates.of(q) for q in outcomes
        ):
            faults.add(
                ("interactions", at),
                f"{shown(each.centre_covariate)} is not in centre_covariates for an outcome that "
                f"has {shown(each.covariate)}.",
            )


def terms_of(design: Design, quantity: Quantity) -> list[Term]:
    return [*_levels(design, quantity), *_slopes(design, quantity)]


def _levels(design: Design, quantity: Quantity) -> Iterator[Term]:
    """Beside a control whose outcome is fixed, each arm has an intercept, not a difference."""
    trial, fixed = design.trial, design.is_fixed(quantity)
    by_centre = design.separate or design.random_differences
    if not fixed:
        role = "centre" if design.shares_level(quantity) else "intercept"
        if role == "centre" or not by_centre:
            yield Term("intercept", quantity, "", Place())
        for centre, name in enumerate(trial.centres if by_centre else ()):
            yield Term(role, quantity, name, Place(centre))
    role = "intercept" if fixed else "d"
    for arm, name in list(enumerate(trial.arms))[1:]:
        if design.separate:
            for centre in np.flatnonzero(trial.patients[:, arm]).tolist():
                yield Term(role, quantity, f"{name}, {trial.centres[centre]}", Place(centre, arm))
        else:
            yield Term(role, quantity, name, Place(arm=arm))


def _slopes(design: Design, quantity: Quantity) -> Iterator[Term]:
    trial, options = design.trial, design.options

    def slope(column: int | None, z: int | None, arm: int | None) -> Term:
        factors = [] if column is None else [(trial.column_names[column], trial.x_sd[column])]
        if z is not None:
            factors.append((design.centres.covariates[z], design.centres.z[:, z].std()))
        if arm is not None:
            factors.append((trial.arms[arm], 1.0))
        label, per = " * ".join(name for name, _ in factors), np.prod([sd for _, sd in factors])
        return Term("beta", quantity, label, Place(None, arm, column, z), float(per))

    treated: list[int | None] = [*range(1, len(trial.arms))]
    each_arm = treated if design.is_fixed(quantity) else [None, *treated]
    z_of = {n: design.centres.covariates.index(n) for n in options.centre_covariates.of(quantity)}
    # Where centres' levels are shrunk, a difference's slope would take up what they leave.
    z_arms = each_arm if design.shares_level(quantity) else treated
    for at in z_of.values():
        yield from (slope(None, at, a) for a in ([None] if design.random_intercepts else z_arms))
    for name in options.covariates.of(quantity):
        partners = {
            each.centre_covariate for each in options.interactions if each.covariate == name
        }
        for column in trial.columns_of([name]):
            for z in (None, *(z for partner, z in z_of.items() if partner in partners)):
                yield from (slope(column, z, arm) for arm in (each_arm if partners else [None]))


def resolve_priors(
    design: Design, scales: dict[Quantity, Scale], terms: list[Term], faults: Faults
) -> Priors:
    """The user's priors, with a default for each other that the model has."""
    given, defaults = design.options.priors, _defaults(design, scales)
    for name in Priors.model_fields:
        if name != "parameters" and name not in defaults and getattr(given, name) is not None:
            faults.add(("priors", name), f"This model has no {name}. Remove its prior.")
    names = {term.name for term in terms}
    for name in sorted(given.parameters.keys() - names):
        listed = [term.name for term in terms if term.place.centre is None][:30]
        faults.add(("priors", "parameters", name), f"There is no such coefficient. Try {listed}.")
    unset = {name: prior for name, prior in defaults.items() if getattr(given, name) is None}
    return given.model_copy(update=unset)


def _normal(sd: float, mean: float = 0.0) -> NormalPrior:
    return NormalPrior(dist="normal", mean=mean, sd=sd)


def _between_centres(design: Design, quantity: Quantity) -> float:
    """The SD of centres' means on the link scale, less their noise, plus a standard error."""
    values = design.trial.outcome(quantity)
    seen = ~np.isnan(values)
    values, centre = values[seen], design.trial.centre[seen]
    mean, sizes = values.mean(), np.bincount(centre)
    sums = np.bincount(centre, values)
    # Half a patient at the overall mean keeps a centre of zeros finite.
    means = (sums + mean / 2) / (sizes + 0.5)
    binary = design.options.distribution(quantity) == "bernoulli"
    slope = 1 / (means * (1 - binary * means))
    errors = (values - (sums / np.maximum(sizes, 1))[centre]) * slope[centre]
    held = sizes > 0
    noise = errors @ errors / max(len(values) - held.sum(), 1) * np.mean(1 / (sizes[held] + 1))
    total = np.var(np.log(means / (1 - binary * means))[held], ddof=1)
    return float(np.sqrt(max(total - noise, 0.01) + total * np.sqrt(2 / (held.sum() - 1))))


def _defaults(design: Design, scales: dict[Quantity, Scale]) -> dict[str, Any]:
    options, defaults = design.options, dict[str, Any]()
    for quantity in QUANTITIES:
        scale, mean = scales[quantity], float(np.nanmean(design.trial.outcome(quantity)))
        distribution = options.distribution(quantity)
        of_levels = design.random_intercepts or design.is_fixed(quantity)
        tau: Any = HalfNormalSpread(dist="half_normal", sd=1 if of_levels else 0.5)
        if distribution == "normal":
            level, width, spread = mean, 10 * scale.unit, (log(scale.unit), 3.0)
            tau = UniformSpread(dist="uniform", upper=2 * scale.unit)
        elif distribution == "bernoulli":
            level, width, spread = log(mean / (1 - mean)), 2.5, None
        else:
            level, width, spread = log(mean), 2.0, None if distribution == "poisson" else (0.0, 1.0)
        defaults[f"intercept_{quantity}"] = _normal(width, level)
        defaults[f"beta_{quantity}"] = _normal(width)
        if not design.is_fixed(quantity):
            defaults[f"d_{quantity}"] = _normal(width)
        if design.shares_level(quantity):
            defaults[f"centre_{quantity}"] = _normal(_between_centres(design, quantity))
        if spread is not None:
            prior = LogNormalPrior(dist="lognormal", meanlog=spread[0], sdlog=spread[1])
            defaults[f"sigma_{quantity}"] = prior
        if design.hierarchical:
            defaults[f"tau_{quantity}"] = tau
    # A discrete effect may hardly vary in some arm, where only the prior then holds theta.
    width = (10 if options.is_linear("cost") else 1) if options.is_linear("effect") else 2
    per_sd = scales["cost"].unit * width
    defaults["theta"] = _normal(per_sd / float(np.nanstd(design.trial.effect, ddof=1)))
    if design.hierarchical:
        alike = options.is_linear("cost") and options.is_linear("effect")
        defaults["slope"] = _normal(
            (2 if alike else 1) * scales["cost"].unit / scales["effect"].unit
        )
    return defaults
