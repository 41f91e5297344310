"""A normal approximation to the posterior, given tau. It shapes the sampler and nothing else.

Each arm's log likelihood is replaced by a parabola. A study of m arms then reduces to m - 1
independent observations: its orthonormal contrasts, rotated so that their precisions are
diagonal. Random effects are isotropic in any such basis, with variance tau² / 2.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from models.meta_analysis import binomial
from models.meta_analysis.design import Design
from models.meta_analysis.tau import from_line, log_prior
from schemas.results import Floats, Ints

_NODES, _FINE = chebyshev.chebpts2(24), np.linspace(-1, 1, 400)
_TO_FINE = chebyshev.chebvander(_FINE, 23) @ np.linalg.inv(chebyshev.chebvander(_NODES, 23))
_NEGLIGIBLE = 14.0
"""A fall in log density beyond the last knot of a quantile map."""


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


@dataclass(frozen=True)
class Approximation:
    contrasts: Contrasts
    tau_grid: Floats
    """On the whole line; see `tau.from_line`."""
    tau_log_density: Floats
    values: Floats
    """The contrasts at their mode, given tau's median."""


def approximate(design: Design) -> Approximation:
    """Newton's method on the arms' log odds, with tau's posterior updated along the way."""
    eta = binomial.crude(design.events, design.n)
    for iteration in range(30):
        contrasts = _collapse(design, eta)
        if iteration % 3 == 0:
            grid, log_density = _tau_posterior(design, contrasts)
            mass = np.cumsum(np.exp(log_density - log_density.max()))
            variance = variance_at(design, grid[None, np.searchsorted(mass, mass[-1] / 2)])
        fixed = contrasts.predictors @ coefficients_given(design, contrasts, variance)[0][0]
        values = (fixed + variance * contrasts.pull) / (1 + variance * contrasts.precision)
        step = contrasts.baselines(values)[design.study] + contrasts.offsets(values) - eta
        step[design.walls.arms] = 0
        if iteration % 3 == 0 and np.abs(step).max() < 0.1:
            break
        eta += np.clip(step, -1.5, 1.5)
    return Approximation(contrasts, grid, log_density, values)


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


def _tau_posterior(design: Design, contrasts: Contrasts) -> tuple[Floats, Floats]:
    """A grid that just covers the posterior, and the log density on it."""
    low, high = -18.0, 14.0
    for _ in range(8):
        middle, half = (low + high) / 2, (high - low) / 2
        grid = middle + half * _FINE
        tau, log_jacobian = from_line(grid, design.tau_shape)
        log_density = log_prior(tau, design.tau_shape) + log_jacobian
        nodes = middle + half * _NODES
        coarse = np.zeros_like(nodes)
        if design.random:
            coarse = coefficients_given(design, contrasts, variance_at(design, nodes))[2]
        # Straight lines are safe on a wide grid, where the polynomial would ripple.
        rough = log_density + np.interp(grid, nodes, coarse)
        inside = grid[rough > rough.max() - _NEGLIGIBLE]
        margin = half / 12
        if inside[-1] - inside[0] > half:
            break
        low, high = max(low, inside[0] - margin), min(high, inside[-1] + margin)
    return grid, log_density + _TO_FINE @ (coarse - coarse.max())


@cache
def _helmert(arms: int) -> Floats:
    """`[arm, contrast]`: an orthonormal basis of the vectors that sum to 0."""
    return np.linalg.qr(np.eye(arms)[:, :-1] - 1 / arms)[0]


def _collapse(design: Design, eta: Floats) -> Contrasts:
    score, information = binomial.score_and_information(eta, design.events, design.n)
    information[design.walls.arms] = score[design.walls.arms] = 0
    pull = score + information * eta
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
