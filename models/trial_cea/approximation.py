"""Fits the change of variables of `model.py` to one trial, which gives the compiled density.

The likelihood is taken as normal in all the coefficients, with its curvature at their mode. That
is found on the compiled density itself, under a change of variables that does nothing.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve_triangular

from models.inference.density import Density
from models.inference.spread import from_line
from models.trial_cea.between import PIECES, between_centres
from models.trial_cea.data import HYPER
from models.trial_cea.evidence import Evidence
from models.trial_cea.mode import find_mode
from schemas.results import Floats
from schemas.trial_cea.options import QUANTITIES

_IMPUTATIONS = 3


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
            "tau_start": [0, PIECES],
            "tau_value": np.repeat(line, PIECES),
            "tau_log_slope": np.zeros(2 * PIECES),
            "tau_bend": np.ones(2 * PIECES),
            "effect_axes": np.eye(3 * count, count),
            "cost_axes": np.eye(count),
            "fixed_mode": np.zeros(fixed),
            "fixed_axes": np.eye(fixed, fixed + 2 * count),
        }
        for name in ("effect_precision", "effect_pull", "cost_precision", "cost_pull"):
            unmoved[name] = np.zeros(count)
        for name in ("link", "link_precision", "link_pull", "slope_variance"):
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
    fields = between_centres(of_random, mode[random], plain.tau, evidence.coefficients.priors, rng)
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
        return value + float(tilt @ at), gradient[own] + tilt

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
        share = 0.25 if design.shares_level(quantity) else 0.75 if design.hierarchical else 1.0
        each = (observed > 0) * share
        degrees = np.bincount(group.ravel(), each.ravel(), len(names))
        patients = np.bincount(group.ravel(), observed.ravel(), len(names))
        degrees += len(design.trial.x) * patients / patients.sum()
        has_sd = quantity == "cost" or design.options.is_linear(quantity)
        used.append(has_sd * np.minimum(degrees, 0.8 * patients))
    return np.concatenate(used)
