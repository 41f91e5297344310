"""A normal approximation given tau and cv, by Gauss-Newton steps on the linearised model."""

from collections.abc import Callable
from functools import cache

import numpy as np

from models.inference.quantile_map import KNOTS, fit_quantile_maps, tabulate
from models.inference.spread import from_line, log_prior
from models.multi_outcome.design import IDLE, Design
from models.multi_outcome.likelihood import log_likelihood
from models.multi_outcome.linearised import Linearised
from schemas.results import Floats

_GRID = np.array([-40.0, -25, -15, -10, -7, -5, -3.5, -2.5, -1.5, -0.5, 0.5, 2, 4, 8, 15, 25])
_TOLERANCE = 0.1
"""Of the tabulated densities of tau and cv."""
_MOST_ROUNDS, _MOST_STEPS = 3, 12
MIDDLE = len(KNOTS) // 2


class Approximation:
    def __init__(self, design: Design, between: Callable[[], None]) -> None:
        self._design, self._between = design, between
        self.linear = Linearised(design)
        self.tau, self.cv = 0.5, 0.2
        self.mappings = np.maximum(1, 2 * design.floors)
        self.softness = np.full(design.mappings, 0.1)
        """How near to its floor each mapping must be for that to bend its coordinate."""
        self._correction = np.zeros(design.mappings)
        # With no effects yet, the data say nothing of the mappings, which stay near 1.
        self.linear.move_to(self.mappings, np.zeros(len(design.outcome)))
        self._move(self.given(np.array([self.tau]), np.array([self.cv]))[0][0, design.mappings :])
        for _ in range(_MOST_ROUNDS):
            self._settle()
            tau, cv = self.tau, self.cv
            self.tau_map, self.tau_knots = self._spread(0)
            self.tau = self.tau_knots[MIDDLE]
            self.cv_map, self.cv_knots = self._spread(1)
            self.cv = self.cv_knots[MIDDLE]
            if _is_central(tau, self.tau_knots) and _is_central(cv, self.cv_knots):
                break
        self.linear.turn_contrasts(self.cv)

    def _prior(self) -> tuple[Floats, Floats]:
        """Precision and pull of the common terms."""
        design, at, shape = self._design, self.mappings, self._design.mapping_shape
        # The Jacobian of the softplus that keeps a mapping above its floor acts as a barrier.
        barrier = 1 / np.expm1(np.minimum((at - design.floors) / self.softness, 50))
        slope = (shape[2] - 2 * shape[3] * np.log(at)) / at - 2 * shape[5] * at
        slope += barrier / self.softness
        curvature = 2 * shape[3] / at**2 + 2 * shape[5] + barrier * (1 + barrier) / self.softness**2
        mean, sd = design.effect_prior
        effects = 2 * (np.eye(design.effects) - 1 / (design.effects + 1)) / sd**2
        precision = np.diag(np.append(curvature, np.zeros(design.effects)))
        precision[design.mappings :, design.mappings :] = effects
        pull = np.append(slope + curvature * at + self._correction, mean * effects.sum(axis=1))
        return precision, pull

    def given(self, tau: Floats, cv: Floats) -> tuple[Floats, Floats, Floats]:
        """At each point, the common terms' mean and precision, and the log marginal likelihood."""
        self._between()
        total, log_determinant = self.linear.common(tau, cv)
        precision, pull = self._prior()
        precision, pull = precision + total[:, :-1, :-1], pull + total[:, :-1, -1]
        mean = np.linalg.solve(precision, pull[..., None])[..., 0]
        log_determinant += np.linalg.slogdet(precision)[1]
        return mean, precision, ((mean * pull).sum(axis=1) - total[:, -1, -1] - log_determinant) / 2

    def _settle(self) -> None:
        count, floors = self._design.mappings, self._design.floors
        for step in range(_MOST_STEPS):
            (mean,), (precision,), _ = self.given(np.array([self.tau]), np.array([self.cv]))
            sd = np.sqrt(np.abs(np.diag(np.linalg.inv(precision))[:count]))
            above = self.mappings - floors
            change = np.clip(mean[:count] - self.mappings, -above / 2, above)
            self.mappings = self.mappings + change * (1 if step < 4 else 0.5)
            self.softness = np.minimum(sd, 2 * (self.mappings - floors))
            self._move(mean[count:])
            if (np.abs(change) < 0.1 * sd).all():
                break

    def _move(self, d: Floats) -> None:
        """Linearises again, about the studies' effects given these effects and the mappings."""
        design, linear = self._design, self.linear
        linear.turn_contrasts(self.cv)
        (information,), (pull,), (cross,) = linear.own(np.array([self.cv]))
        taken = cross * np.append(self.mappings, d)[linear.cross_common]
        pull = pull - np.bincount(linear.cross_contrast, taken, linear.contrasts)
        variance = design.random_effects / (self.tau**-2 + information)
        delta = linear.differences(d, variance * pull)
        linear.move_to(self.mappings, delta)
        if design.random_effects:
            # Fixing uncertain study effects at their means would bias the mappings upwards.
            aside = linear.differences(0 * d, np.sqrt(variance))
            around = (self._score(delta + aside) + self._score(delta - aside)) / 2
            self._correction = around - self._score(delta)

    def _score(self, delta: Floats) -> Floats:
        """The log likelihood's derivative by each mapping."""
        design = self._design
        theta = np.append(1, self.mappings)[design.outcome] * delta
        gradient, fitted, deviance = np.empty((3, len(theta)))
        cv = float(self.cv * design.random_mappings)
        log_likelihood(design.blocks, theta, cv, gradient, fitted, deviance)
        return np.bincount(design.outcome, gradient * delta)[1:]

    def _spread(self, which: int) -> tuple[Floats, Floats]:
        """The quantile map of tau (0) or cv (1) at the other's median, and its values at knots."""
        design = self._design
        if not (design.random_effects, design.random_mappings)[which]:
            return _idle_map()

        def log_marginal(value: Floats) -> Floats:
            point = [np.full(len(value), self.tau), np.full(len(value), self.cv)]
            point[which] = value
            return self.given(*point)[2]

        return _quantile_map((design.tau_shape, design.cv_shape)[which], log_marginal)


def _quantile_map(shape: Floats, log_marginal: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
    def log_density(x: Floats) -> Floats:
        value, log_jacobian = from_line(x, shape)
        return log_prior(value, shape) + log_jacobian + log_marginal(value)

    grid, values = tabulate(log_density, _GRID, _TOLERANCE)
    quantile_map = np.vstack(fit_quantile_maps(grid[None], values[None]))
    return quantile_map, from_line(quantile_map[0, 1:], shape)[0]


@cache
def _idle_map() -> tuple[Floats, Floats]:
    return _quantile_map(IDLE, np.zeros_like)


def _is_central(value: float, knots: Floats) -> bool:
    return bool(knots[MIDDLE - 1] < value < knots[MIDDLE + 1])
