"""The part of the change of variables that covers the taus, the slope and the random effects.

Costs and effects come from the same patients, so their random effects share axes along which the
likelihood nearly falls apart into pairs. That gives the taus and the slope a cheap marginal.
"""

from typing import Any

import numpy as np

from models.inference.quantile_map import KNOTS, fit_quantile_maps, tabulate
from models.inference.spread import from_line, log_prior
from schemas.results import Floats

PIECES = len(KNOTS) + 1
_LINE = np.concatenate([[-30, -20, -14], np.linspace(-10, 4, 29), [6, 10, 16]])
_PROPOSALS, _ENOUGH, _SAMPLES = 600, 60, 20
_FARTHEST = 2.0
"""How far the likelihood's peak is taken to lie from the mode, at most, in standardised units."""


class _Pairs:
    """Along each axis, the normal likelihood of an effect's and a cost's random effect."""

    def __init__(self, precision: Floats, pull: Floats, mode: Floats, priors: dict[str, Floats]):
        count = len(mode) // 2
        blocks = precision[:count, :count], precision[:count, count:], precision[count:, count:]
        # Unequal weights keep apart the centres that are informative about different outcomes.
        mixed = sum(
            w * each / (abs(each).max() + 1e-9) for w, each in ((1, blocks[0]), (0.6, blocks[2]))
        )
        self.axes = np.linalg.eigh(mixed)[1]
        effect, both, cost = ((self.axes * (each @ self.axes)).sum(axis=0) for each in blocks)
        self.effect, self.cost = np.maximum(effect, 0), np.maximum(cost, 0)
        self.both = np.clip(both, *np.outer([-1, 1], np.sqrt(self.effect * self.cost)))
        # The pairs have the whole likelihood's gradient at the mode.
        gradient, at = (each.reshape(2, -1) @ self.axes for each in (pull - precision @ mode, mode))
        self.effect_pull = gradient[0] + self.effect * at[0] + self.both * at[1]
        self.cost_pull = gradient[1] + self.both * at[0] + self.cost * at[1]
        self._priors = priors

    def given(self, slope: Floats | float) -> tuple[Floats, Floats, Floats]:
        """The effect's precision and pull if the cost's own part is zero, and its link to that."""
        link = self.both + self.cost * slope
        precision = self.effect + (self.both + link) * slope
        return precision, self.effect_pull + slope * self.cost_pull, link

    def log_density(self, effect_line: Floats, cost_line: Floats, slope: Floats) -> Floats:
        mean, sd = self._priors["slope_prior"]
        total, variances = -(((slope - mean) / sd) ** 2) / 2, []
        for line, shape in zip((effect_line, cost_line), self._priors["tau_shape"].T, strict=True):
            tau, log_jacobian = from_line(line, shape)
            total = total + log_prior(tau, shape) + log_jacobian
            variances.append(tau[..., None] ** 2)
        precision, pull, link = self.given(slope[..., None])
        of_cost = 1 + variances[1] * self.cost
        free = variances[1] / of_cost
        of_effect = 1 + variances[0] * np.maximum(precision - free * link**2, 0)
        fit = variances[0] * (pull - free * link * self.cost_pull) ** 2 / of_effect
        return total + (fit + free * self.cost_pull**2 - np.log(of_cost * of_effect)).sum(-1) / 2


def between_centres(
    precision: Floats,
    mode: Floats,
    tau: Floats,
    priors: dict[str, Floats],
    rng: np.random.Generator,
) -> dict[str, Any]:
    """From the mode and precision of random effects that are in units of their prior SD, `tau`."""
    count = len(mode) // 2
    curvature, axes = np.linalg.eigh((precision - np.eye(len(mode))) / np.outer(tau, tau))
    # With few patients it may be flat or convex here, but a likelihood does not rise for ever.
    gradient = mode / tau
    likelihood = axes * np.maximum(curvature, abs(gradient @ axes) / _FARTHEST) @ axes.T
    pull = gradient + likelihood @ (mode * tau)
    pairs = _Pairs(likelihood, pull, mode * tau, priors)
    points, weights = _explore(pairs, priors["slope_prior"], rng)
    picked = np.searchsorted(np.cumsum(weights), (np.arange(_SAMPLES) + 0.5) / _SAMPLES)
    maps = np.hstack([_tau_map(pairs, which, points[:, picked]) for which in range(2)])

    # The slope matters only as far as the effects vary.
    weights = weights * from_line(points[0], priors["tau_shape"][:, 0])[0] ** 2
    slope = np.average(points[2], weights=weights)
    effect_precision, effect_pull, link = pairs.given(slope)
    cost_precision, cost_axes = np.linalg.eigh(likelihood[count:, count:])
    to_cost = [cost_axes.T, cost_axes.T @ likelihood[count:, :count]]
    return dict(zip(("tau_value", "tau_log_slope", "tau_bend"), maps, strict=True)) | {
        "tau_start": [0, PIECES],
        "effect_precision": effect_precision * (1 + 1e-9),
        "effect_pull": effect_pull,
        "link": link,
        "link_precision": pairs.cost,
        "link_pull": pairs.cost_pull,
        "slope_variance": [np.average((points[2] - slope) ** 2, weights=weights)],
        "effect_axes": np.vstack([np.eye(count), *to_cost]) @ pairs.axes,
        "cost_precision": np.maximum(cost_precision, 0),
        "cost_pull": cost_axes.T @ pull[count:],
        "cost_axes": cost_axes,
    }


def _explore(pairs: _Pairs, slope_prior: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Weighted points `[tau_effect, tau_cost, slope]`, by adaptive importance sampling."""
    mean, sd = np.array([-2, -2, slope_prior[0]]), np.array([1.5, 1.5, slope_prior[1]])
    noise = rng.standard_t(4, (3, _PROPOSALS))
    log_proposal = -2.5 * np.log1p(noise**2 / 4).sum(axis=0)
    for round_ in range(20):
        points = mean[:, None] + sd[:, None] * noise
        points[:2] = points[:2].clip(_LINE[1], _LINE[-2])
        log_weights = pairs.log_density(*points) - log_proposal
        log_weights -= log_weights.max()
        power = 1.0
        # Until the proposal is near, flattened weights keep it from collapsing onto one point.
        while (weights := np.exp(power * log_weights)).sum() ** 2 < _ENOUGH * weights @ weights:
            power /= 2
        weights /= weights.sum()
        if power == 1 and round_ > 0:
            break
        mean = points @ weights
        sd = np.sqrt((points - mean[:, None]) ** 2 @ weights) + 1e-9
    return points, weights


def _tau_map(pairs: _Pairs, which: int, samples: Floats) -> Floats:
    """Its marginal is the mean of its densities given each sample of the other two."""

    def conditionals(line: Floats) -> Floats:
        return pairs.log_density(
            *(line[:, None] if at == which else samples[at] for at in range(3))
        )

    level = pairs.log_density(*samples)
    start = np.unique(np.concatenate([_LINE, np.quantile(samples[which], [0.1, 0.5, 0.9])]))
    grid, _ = tabulate(lambda at: np.logaddexp.reduce(conditionals(at) - level, 1), start, 0.01)
    values = conditionals(grid)
    values -= values.max(axis=0)
    values -= np.log(np.trapezoid(np.exp(values), grid, axis=0))
    return np.vstack(fit_quantile_maps(grid[None], np.logaddexp.reduce(values, axis=1)[None]))
