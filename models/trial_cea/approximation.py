"""Fits the change of variables of `model.py` to one trial, which gives the compiled density.

The likelihood is taken as normal in all the coefficients, with its curvature at their mode. That
is found on the compiled density itself, under a change of variables that does nothing.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

from models.inference.density import Density
from models.inference.quantile_map import KNOTS, fit_quantile_maps, tabulate
from models.inference.spread import from_line, log_prior
from models.trial_cea.data import HYPER
from models.trial_cea.evidence import Evidence
from models.trial_cea.mode import find_mode
from schemas.results import Floats
from schemas.trial_cea.options import QUANTITIES

_PIECES = len(KNOTS) + 1
_LINE = np.linspace(-30, 16, 47)
_IMPUTATIONS = 3
_SAMPLES = 24


class Plain:
    """The density of the coefficients themselves, with the taus held and the slope at zero."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, priors = evidence, evidence.coefficients.priors
        count, fixed = evidence.coefficients.random, len(evidence.coefficients.fixed)
        line = np.full(2, -1.0)
        self.tau = np.repeat(from_line(line, priors["tau_shape"])[0], count)
        """What each random effect is in units of."""
        self._hyper = np.array([0, 0, -priors["slope_prior"][0] / priors["slope_prior"][1]])
        unmoved = {
            "tau_start": [0, _PIECES],
            "tau_value": np.repeat(line, _PIECES),
            "tau_log_slope": np.zeros(2 * _PIECES),
            "tau_bend": np.ones(2 * _PIECES),
            "effect_axes": np.eye(3 * count, count),
            "cost_axes": np.eye(count),
            "fixed_mode": np.zeros(fixed),
            "fixed_axes": np.eye(fixed, fixed + 2 * count),
        }
        for name in ("effect_precision", "effect_pull", "cost_precision", "cost_pull"):
            unmoved[name] = np.zeros(count)
        self._density = evidence.density(
            unmoved, np.zeros(evidence.latent), np.ones(evidence.latent)
        )

    def __call__(self, at: Floats, latent: Floats) -> tuple[float, Floats, Floats]:
        """`at` is the random effects, then the fixed ones."""
        return self._density(np.concatenate([self._hyper, at, latent]))

    def log_likelihood(self, kept: Floats) -> float:
        """At the coefficients and latent values among these kept ones."""
        evidence = self._evidence
        fixed, random = np.split(kept[HYPER : evidence.log_likelihood], [-len(self.tau)])
        found = self(np.concatenate([random / self.tau, fixed]), kept[evidence.latent_values])
        return float(found[2][evidence.log_likelihood])


def transported_density(evidence: Evidence, plain: Plain, tick: Callable[[], None]) -> Density:
    rng = np.random.default_rng(0)
    mode, precision, latent_mean, latent_sd = _laplace(evidence, plain, rng, tick)
    count = evidence.coefficients.random
    random, fixed = slice(2 * count), slice(2 * count, None)

    root = np.linalg.cholesky(precision[fixed, fixed])
    spread = solve_triangular(root, np.eye(len(root)), lower=True, check_finite=False).T
    lean = -spread @ (spread.T @ precision[fixed, random])
    of_random = precision[random, random] + precision[random, fixed] @ lean
    fields = _random_effects(of_random, mode[random], plain.tau)
    fields |= _tau_maps(fields, evidence.coefficients.priors, rng)
    fields["fixed_mode"] = mode[fixed] - lean @ mode[random]
    fields["fixed_axes"] = np.hstack([spread, lean / plain.tau])
    return evidence.density(fields, latent_mean, latent_sd)


def _laplace(
    evidence: Evidence, plain: Plain, rng: np.random.Generator, tick: Callable[[], None]
) -> tuple[Floats, Floats, Floats, Floats]:
    """The coefficients' mode and precision, and the latent values' means and SDs."""
    coefficients = evidence.coefficients
    random, spreads = 2 * coefficients.random, 3 * len(evidence.design.groups[0])
    at = np.concatenate([np.zeros(random + spreads), coefficients.priors["prior_mean"][spreads:]])
    tilt = np.zeros(len(at))
    tilt[random : random + 2 * spreads // 3] = _degrees_used(evidence)
    own = slice(HYPER, HYPER + len(at))
    latent = mean = np.zeros(evidence.latent)

    def density(at: Floats) -> tuple[float, Floats]:
        value, gradient, _ = plain(at, latent)
        return value + tilt @ at, gradient[own] + tilt

    at, precision = find_mode(density, at, tick)
    sd = np.ones(evidence.latent)
    # Imputing at the means would shrink the SDs, so each round imputes with noise.
    for _ in range(_IMPUTATIONS if evidence.latent else 0):
        for _ in range(4):
            slope = plain(at, mean)[1][own.stop :]
            bend = (slope - plain(at, mean + 1e-4)[1][own.stop :]) / 1e-4
            sd = np.maximum(bend, 0.5) ** -0.5
            mean = mean + np.clip(0.8 * slope * sd**2, -1, 1)
        latent = mean + sd * rng.standard_normal(len(mean))
        at, precision = find_mode(density, at, tick)
    return at, precision, mean, sd


def _degrees_used(evidence: Evidence) -> Floats:
    """Roughly how many means each group's patients fit. A joint mode understates SDs by that."""
    design, used = evidence.design, []
    names, group = design.groups
    for quantity in QUANTITIES:
        observed = design.observed[quantity]
        each = (observed > 0) * (0.75 if design.hierarchical else 1.0)
        degrees = np.bincount(group.ravel(), each.ravel(), len(names))
        patients = np.bincount(group.ravel(), observed.ravel(), len(names))
        degrees += len(design.trial.x) * patients / patients.sum()
        has_sd = quantity == "cost" or design.options.is_linear(quantity)
        used.append(has_sd * np.minimum(degrees, 0.8 * patients))
    return np.concatenate(used)


def _random_effects(precision: Floats, mode: Floats, tau: Floats) -> dict[str, Any]:
    """The likelihood of each outcome's random effects, along axes that are independent at any tau.

    The effect's is marginal, and the cost's is given the effect's.
    """
    count = len(mode) // 2
    effect, cost = slice(count), slice(count, None)
    between = precision[cost, effect]
    marginal = precision[effect, effect] - between.T @ np.linalg.solve(
        precision[cost, cost], between
    )
    effect_precision, effect_axes = np.linalg.eigh(marginal)
    cost_precision, cost_axes = np.linalg.eigh(precision[cost, cost])
    to_cost = [cost_axes.T, cost_axes.T @ between / (tau[0] * tau[-1])]
    return {
        "effect_precision": np.maximum(effect_precision - 1, 0) / tau[0] ** 2,
        "effect_pull": effect_axes.T @ marginal @ mode[effect] / tau[0],
        "effect_axes": np.vstack([np.eye(count), *to_cost]) @ effect_axes,
        "cost_precision": np.maximum(cost_precision - 1, 0) / tau[-1] ** 2,
        "cost_pull": cost_axes.T @ precision[cost] @ mode / tau[-1],
        "cost_axes": cost_axes,
    }


def _tau_maps(
    fields: dict[str, Any], priors: dict[str, Floats], rng: np.random.Generator
) -> dict[str, Any]:
    def fitted(which: int, likelihood: Callable[[Floats], Floats]) -> Floats:
        shape = priors["tau_shape"][:, which]

        def log_density(line: Floats) -> Floats:
            tau, log_jacobian = from_line(line, shape)
            return log_prior(tau, shape) + log_jacobian + likelihood(tau[:, None] ** 2)

        grid, values = tabulate(log_density, _LINE, 0.01)
        return np.vstack(fit_quantile_maps(grid[None], values[None]))

    precision, pull = fields["effect_precision"], fields["effect_pull"]

    def of_effect(variance: Floats) -> Floats:
        kept = 1 / (1 + variance * precision)
        return (np.log(kept) + variance * kept * pull**2).sum(axis=1) / 2

    effect_map = fitted(0, of_effect)
    # The cost's tau is averaged over some draws of the effect's random effects.
    line = np.interp(rng.standard_normal(_SAMPLES), KNOTS, effect_map[0, 1:])
    tau = from_line(line, priors["tau_shape"][:, 0])[0][:, None]
    sd = (1 + precision * tau**2) ** -0.5
    draws = tau * sd * (rng.standard_normal(sd.shape) + sd * tau * pull)
    _, along, against = np.hsplit(draws @ fields["effect_axes"].T, 3)
    maps = np.hstack([effect_map, fitted(1, _of_cost(fields, priors, along, against))])
    names = ("tau_value", "tau_log_slope", "tau_bend")
    return dict(zip(names, maps, strict=True), tau_start=[0, _PIECES])


def _of_cost(
    fields: dict[str, Any], priors: dict[str, Floats], along: Floats, against: Floats
) -> Callable[[Floats], Floats]:
    """The likelihood of tau_cost squared, with the slope integrated out."""
    precision, pull = fields["cost_precision"], fields["cost_pull"] - against
    mean, sd = priors["slope_prior"]

    def given_draws(variance: Floats) -> Floats:
        kept = 1 / (1 + variance * precision)
        slope_precision = sd**-2 + kept @ (precision * along**2).T
        slope_pull = mean / sd**2 + kept @ (along * pull).T
        return (
            np.log(kept).sum(axis=1, keepdims=True)
            + variance * kept @ (pull**2).T
            + slope_pull**2 / slope_precision
            - np.log(slope_precision)
        ) / 2

    # Each draw counts equally, as each gets its own tau_cost only roughly.
    coarse = from_line(np.linspace(-7, 3, 41), priors["tau_shape"][:, 1])
    level = logsumexp(given_draws(coarse[0][:, None] ** 2) + coarse[1][:, None], axis=0)
    return lambda variance: np.logaddexp.reduce(given_draws(variance) - level, axis=1)
