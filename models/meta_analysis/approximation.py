"""A normal approximation to the posterior, given tau. It shapes the sampler and nothing else.

Each arm's log likelihood is replaced by a parabola. A study of m arms then reduces to m - 1
independent observations: its orthonormal contrasts, rotated so that their precisions are
diagonal. Random effects are isotropic in any such basis, with variance tau² / 2.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from models.inference.quantile_map import tabulate
from models.inference.spread import from_line, log_prior
from models.meta_analysis import binomial
from models.meta_analysis.design import Design
from schemas.results import Floats, Ints

_FIRST_GRID = np.array([-40.0, -20, -14, -10, -7, -5, -3, -1, 1, 3, 6, 10, 14])
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(11)


class _Parabolas(NamedTuple):
    """An arm's log likelihood as `pull * eta - information * eta**2 / 2`."""

    information: Floats
    pull: Floats


@dataclass(frozen=True)
class Contrasts:
    """An arm's log odds is its study's baseline plus its `weight` in each contrast."""

    study: Ints
    arm: Ints
    contrast: Ints
    weight: Floats
    """With `arm` and `contrast`, the entries of a sparse matrix."""
    predictors: Floats
    """`[contrast, coefficient]`."""
    precision: Floats
    pull: Floats
    """Each contrast's observed value times its `precision`, with the baseline integrated out."""
    baseline: Floats
    baseline_precision: Floats
    lean: Floats
    """Given the contrasts, a baseline's mean is `baseline` less each one times its `lean`."""

    def offsets(self, values: Floats) -> Floats:
        return np.bincount(self.arm, self.weight * values[self.contrast])

    def baselines(self, values: Floats) -> Floats:
        return self.baseline - np.bincount(self.study, self.lean * values)

    def arm_variances(self, study: Ints, variance: Floats) -> Floats:
        """Of the arms' log odds, given the coefficients and the random effects' `variance`."""
        own = (variance / (1 + variance * self.precision))[self.contrast]
        through_contrasts = np.bincount(
            self.arm, (self.weight - self.lean[self.contrast]) ** 2 * own
        )
        return through_contrasts + 1 / self.baseline_precision[study]


@dataclass(frozen=True)
class Approximation:
    contrasts: Contrasts
    tau_grid: Floats
    """On the whole line; see `tau.from_line`."""
    tau_log_density: Floats
    values: Floats
    """The contrasts at their mode, given tau's median."""


def approximate(design: Design) -> Approximation:
    """Newton's method finds the mode; expectation propagation then allows for skewed arms.

    Parabolas that touch at the mode put tau far too low when events are few.
    """
    eta = binomial.crude(design.events, design.n)
    parabolas = _tangent(design, eta)
    near_mode = False
    for iteration in range(30):
        contrasts = _collapse(design, parabolas)
        if iteration == 0 or (near_mode and design.random):
            tau = _tau_posterior(design, contrasts, 0.1)
            variance = variance_at(design, _median(*tau))
        fixed = contrasts.predictors @ coefficients_given(design, contrasts, variance)[0][0]
        values = (fixed + variance * contrasts.pull) / (1 + variance * contrasts.precision)
        step = contrasts.baselines(values)[design.study] + contrasts.offsets(values) - eta
        step[design.walls.arms] = 0
        spread = np.sqrt(contrasts.arm_variances(design.study, variance))
        if near_mode and np.abs(step / spread).max() < 0.05:
            break
        near_mode = near_mode or np.abs(step).max() < 0.5
        if near_mode:
            eta += step
            parabolas = _matched(design, parabolas, eta, spread)
        else:
            eta += np.clip(step, -1.5, 1.5)
            parabolas = _tangent(design, eta)
    return Approximation(contrasts, *_tau_posterior(design, contrasts, 0.02), values)


def _median(grid: Floats, log_density: Floats) -> Floats:
    mass = np.exp(log_density - log_density.max()) * np.gradient(grid)
    return np.interp([mass.sum() / 2], np.cumsum(mass) - mass / 2, grid)


def _tangent(design: Design, eta: Floats) -> _Parabolas:
    score, information = binomial.score_and_information(eta, design.events, design.n)
    held = ~design.walls.arms
    return _Parabolas(held * information, held * (score + information * eta))


def _matched(design: Design, old: _Parabolas, mean: Floats, sd: Floats) -> _Parabolas:
    """Those that give each arm the mean and variance that its own likelihood would give it."""
    eta = mean + sd * _NODES[:, None]
    log_weight = binomial.log_likelihood(eta, design.events, design.n)
    log_weight -= (old.pull - old.information * eta / 2) * eta
    weight = _WEIGHTS[:, None] * np.exp(log_weight - log_weight.max(axis=0))
    weight /= weight.sum(axis=0)
    shift = _NODES @ weight
    precision = 1 / np.clip(_NODES**2 @ weight - shift**2, 0.3, 3) / sd**2
    information = np.maximum(old.information + precision - sd**-2, old.information / 4)
    change = information - old.information
    pull = old.pull + change * mean + (sd**-2 + change) * sd * shift
    held = ~design.walls.arms
    return _Parabolas(held * information, held * pull)


def variance_at(design: Design, x: Floats) -> Floats:
    """Of a contrast's random effect, where tau is at `x` on the whole line."""
    return design.random * from_line(x, design.tau_shape)[0] ** 2 / 2


def coefficients_given(
    design: Design, contrasts: Contrasts, variance: Floats
) -> tuple[Floats, Floats, Floats]:
    """At each variance: the coefficients' mean and precision, and the log marginal likelihood."""
    kept = 1 / (1 + variance[:, None] * contrasts.precision)
    prior = design.prior_root.T @ design.prior_root
    x = contrasts.predictors
    precision = prior + np.array([(x.T * weight) @ x for weight in kept * contrasts.precision])
    pull = prior @ design.prior_mean + (kept * contrasts.pull) @ x
    mean = np.linalg.solve(precision, pull[..., None])[..., 0]
    evidence = (
        (np.log(kept) + variance[:, None] * kept * contrasts.pull**2).sum(axis=1)
        + (mean * pull).sum(axis=1)
        - np.linalg.slogdet(precision)[1]
    )
    return mean, precision, evidence / 2


def _tau_posterior(design: Design, contrasts: Contrasts, tolerance: float) -> tuple[Floats, Floats]:
    """A grid on the whole line, and the log density on it."""

    def log_density(x: Floats) -> Floats:
        tau, log_jacobian = from_line(x, design.tau_shape)
        prior = log_prior(tau, design.tau_shape) + log_jacobian
        if not design.random:
            return prior
        return prior + coefficients_given(design, contrasts, variance_at(design, x))[2]

    return tabulate(log_density, _FIRST_GRID, tolerance)


@cache
def _helmert(arms: int) -> Floats:
    """`[arm, contrast]`: an orthonormal basis of the vectors that sum to 0."""
    return np.linalg.qr(np.eye(arms)[:, :-1] - 1 / arms)[0]


def _collapse(design: Design, parabolas: _Parabolas) -> Contrasts:
    information, pull = parabolas
    baseline_precision = design.by_study(information) + design.baseline_sd**-2
    baseline_pull = design.by_study(pull) + design.baseline_mean / design.baseline_sd**2
    baseline = baseline_pull / baseline_precision

    sizes = np.bincount(design.study)
    parts, count = [], 0
    for size in np.unique(sizes).tolist():
        studies = np.flatnonzero(sizes == size)
        arms = design.first_arms[studies, None] + np.arange(size)
        w, total = information[arms], baseline_precision[studies, None]
        joint = w[:, :, None] * (np.eye(size) - (w / total)[:, None])
        precision, rotation = np.linalg.eigh(_helmert(size).T @ joint @ _helmert(size))
        basis = _helmert(size) @ rotation
        numbers = count + np.arange(precision.size).reshape(precision.shape)
        count += precision.size
        parts.append(
            {
                "study": np.repeat(studies, size - 1),
                "arm": np.repeat(arms, size - 1),
                "contrast": np.repeat(numbers, size, axis=0).ravel(),
                "weight": basis.ravel(),
                "predictors": (basis.mT @ design.predictors[arms]).reshape(precision.size, -1),
                "precision": np.maximum(precision, 0).ravel(),
                "pull": np.vecmat(pull[arms] - w * baseline[studies, None], basis).ravel(),
                "lean": np.vecmat(w / total, basis).ravel(),
            }
        )
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Contrasts(baseline=baseline, baseline_precision=baseline_precision, **joined)
