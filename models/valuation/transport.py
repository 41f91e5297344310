"""The change of variables under which a valuation's posterior is close to a standard normal.

Given sigma_gp the other coordinates y (see `model.build`) are nearly normal, and sigma_gp enters
only as the precision 1 / sigma_gp² on the process. So one normal approximation, on axes that make
both that precision and the rest diagonal, serves for every sigma_gp and gives its marginal too.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

from models.control import ModelFailure
from models.inference.density import Density
from models.inference.quantile_map import KNOTS, fit_quantile_maps, tabulate
from models.inference.spread import from_line, log_prior
from models.valuation.data import FAMILY, Data
from schemas.results import Floats

ADVICE = (
    'With few respondents, narrower priors or "error_sd": "constant" usually help. Values that '
    "follow a formula exactly, with no error, cannot be fitted."
)
_MAX_ROUNDS, _AVERAGING_ROUNDS = 6, 12
_FEW_RESPONDENTS, _FEW_COORDINATES = 60, 300
_DIFFERENCE = 0.05
"""The step, in approximate posterior SDs, between gradients that give the curvature."""
_ROUGH_SIGMA_GP = 0.1
_TETHER = 0.6
"""The SD of a pull on log sigma, log tau and kappa towards their rough values, in the search for
the mode alone. Without it a sparse survey's mode can lie in the neck of a funnel."""
_MEDIAN_PIECE = 1 + len(KNOTS) // 2


@dataclass(frozen=True)
class _Normal:
    """Along each axis, y has precision `firm + loose / sigma_gp²` and mean `centre / precision`."""

    axes: Floats
    centre: Floats
    firm: Floats
    loose: Floats

    @classmethod
    def of(cls, mean: Floats, root: Floats, sigma_gp: float, process: int) -> "_Normal":
        """From the mean and a root of the covariance at one sigma_gp. The process lies last."""
        loose, rotation = np.linalg.eigh(root[-process:].T @ root[-process:])
        loose[:-process] = 0
        axes = root @ rotation
        centre = np.linalg.solve(axes, mean)
        # Where the likelihood slopes but hardly curves, it would seem to favour a huge sigma_gp.
        least_firm = np.minimum(0.5, centre**2 / (9 + centre**2))
        loose = loose.clip(0, (1 - least_firm) * sigma_gp**2)
        return cls(axes, centre, 1 - loose / sigma_gp**2, loose)

    def at(self, sigma_gp: float) -> tuple[Floats, Floats]:
        precision = self.firm + self.loose / sigma_gp**2
        return self.axes @ (self.centre / precision), self.axes / np.sqrt(precision)

    def sigma_gp_map(self, shape: Floats, process: int) -> Floats:
        centre, firm, loose = (part[-process:] for part in (self.centre, self.firm, self.loose))

        def log_marginal(x: Floats) -> Floats:
            sigma_gp, log_jacobian = from_line(x, shape)
            precision = firm + loose / sigma_gp[:, None] ** 2
            evidence = (centre**2 / precision - np.log(precision)).sum(axis=1) / 2
            return evidence - process * np.log(sigma_gp) + log_prior(sigma_gp, shape) + log_jacobian

        top = 16 if shape[1] else 4
        grid, values = tabulate(log_marginal, np.linspace(-22, top, 53), 0.01)
        return np.array(fit_quantile_maps(grid[None], values[None]))[:, 0]


def transported_density(data: Data, between: Callable[[], None]) -> Density:
    """Alternates between the normal given sigma_gp, and sigma_gp's median."""
    process, shape = data.root.shape[1], data.spread_shapes[0]
    normal, rng = _rough_normal(data), np.random.default_rng(0)
    rough_scalars = normal.at(_ROUGH_SIGMA_GP)[0][:3]
    small = len(data.covariates) < _FEW_RESPONDENTS and len(normal.centre) < _FEW_COORDINATES
    for _ in range(_AVERAGING_ROUNDS if small else _MAX_ROUNDS):
        sigma_gp_map = normal.sigma_gp_map(shape, process)
        sigma_gp = from_line(sigma_gp_map[0, _MEDIAN_PIECE], shape)[0]
        mean, root = normal.at(sigma_gp)
        density = _bind(data, normal, sigma_gp_map)
        if small:
            move, curvature = _averaged_step(density, rng, between)
        else:
            tether = (mean[:3] - rough_scalars) / _TETHER, root[:3] / _TETHER
            move, curvature = _mode_and_curvature(density, tether, between)
        values, vectors = np.linalg.eigh(curvature)
        values = np.abs(values).clip(0.05, 1e6)
        normal = _Normal.of(mean + root @ move, root @ vectors / np.sqrt(values), sigma_gp, process)
        if np.abs(np.log(values)).max() < 0.5 and np.abs(move).max() < (0.15 if small else 1):
            break
    return _bind(data, normal, normal.sigma_gp_map(shape, process))


def _averaged_step(
    density: Density, rng: np.random.Generator, between: Callable[[], None]
) -> tuple[Floats, Floats]:
    """A damped Newton step on the slope and curvature averaged over the present normal.

    That finds the bulk of a small survey's posterior, from which its mode can lie far.
    """
    between()
    size = density.size - 1
    half = rng.standard_normal((2 * size + 10, size))
    points = np.vstack([half, -half])
    found = [density(np.r_[0.0, z]) for z in points]
    slopes = np.array([gradient[1:] for _, gradient, _ in found])
    steepness = np.nan_to_num(np.abs(slopes).max(axis=1), nan=np.inf, posinf=np.inf)
    tame = steepness.argsort()[: len(points) * 19 // 20]
    if not np.isfinite(steepness[tame]).all():
        return np.zeros(size), 4 * np.eye(size)
    design = np.column_stack([np.ones(len(tame)), points[tame]])
    fitted = np.linalg.solve(design.T @ design, design.T @ slopes[tame])
    values, vectors = np.linalg.eigh(-(fitted[1:] + fitted[1:].T) / 2)
    values = 0.5 + 0.5 * np.abs(values)
    move = 0.5 * vectors @ (fitted[0] @ vectors / values)
    return move, vectors * values @ vectors.T


def _bind(data: Data, normal: _Normal, sigma_gp_map: Floats) -> Density:
    size = 1 + len(normal.centre)
    bound = replace(data, sigma_gp_map=sigma_gp_map, **vars(normal))
    return Density(FAMILY, bound, size=size, kept=size)


def _mode_and_curvature(
    density: Density, tether: tuple[Floats, Floats], between: Callable[[], None]
) -> tuple[Floats, Floats]:
    """In z, with sigma_gp held at its median. The tether's stretch is linear in z."""
    size = density.size - 1
    at_start = density(np.zeros(density.size))[0]
    if not np.isfinite(at_start):
        raise ModelFailure("not_converged", f"The fit found nowhere to start from. {ADVICE}")

    def descent(z: Floats) -> tuple[float, Floats]:
        between()
        logp, gradient, _ = density(np.r_[0.0, z])
        stretch = tether[0] + tether[1] @ z
        if not (np.isfinite(logp) and np.isfinite(gradient).all()):
            return 1e3 + float(z @ z), 2 * z  # Mild enough for a line search to step back from.
        height = at_start - logp + float(stretch @ stretch) / 2
        return height, stretch @ tether[1] - gradient[1:]

    options = {"gtol": 0.03, "ftol": 0, "maxiter": 200, "maxcor": 30}
    mode = minimize(descent, np.zeros(size), jac=True, method="L-BFGS-B", options=options).x
    slopes = np.array([descent(mode + step)[1] for step in _DIFFERENCE * np.eye(size)])
    curvature = (slopes - descent(mode)[1]) / _DIFFERENCE
    return mode, (curvature + curvature.T) / 2


def _rough_normal(data: Data) -> _Normal:
    """From a ridge regression that takes all valuations as independent."""
    countries, (states, terms) = len(data.country_means), data.trend.shape
    process, respondents = data.root.shape[1], len(data.covariates)
    counts = np.bincount(data.cell, minlength=countries * states).reshape(countries, states)
    totals = np.bincount(data.cell, data.loss, countries * states).reshape(countries, states)
    spread = data.loss - (totals / np.maximum(counts, 1)).ravel()[data.cell]
    sigma, tau, sigma_gp = max(0.7 * spread.std(), 0.1 * data.loss.std()), 0.3, _ROUGH_SIGMA_GP

    mean, sd, shift_sd = data.decrement_prior
    averaging = np.full((countries, countries), 1 / countries)
    of_trends = np.kron(averaging / countries, np.diag(sd**-2))
    of_trends += np.kron(2 * (np.eye(countries) - averaging), np.diag(shift_sd**-2))
    precision = block_diag(of_trends, np.eye(process) / sigma_gp**2)
    pull = np.r_[np.tile(mean / countries / sd**2, countries), np.zeros(process)]
    design = np.hstack([data.trend, data.trend @ data.absorbed - data.root])
    for country in range(countries):
        own = np.r_[country * terms + np.arange(terms), np.arange(-process, 0)]
        precision[np.ix_(own, own)] += design.T * counts[country] @ design / sigma**2
        pull[own] += design.T @ totals[country] / sigma**2

    theta_precision = data.covariates.T @ data.covariates / tau**2 + np.diag(data.theta_sd**-2)
    theta_precision -= data.switches[0] * _explained_by_countries(data) / tau**2
    kappa_precision = data.kappa_prior[1] ** -2 + data.switches[1] * len(data.loss) * tau**2
    scalars = np.diag([2.0 * len(data.loss), respondents, kappa_precision])
    root = np.linalg.inv(np.linalg.cholesky(block_diag(scalars, theta_precision, precision))).T
    start = [
        _to_line(sigma, data.spread_shapes[1]),
        _to_line(tau, data.spread_shapes[2]),
        data.kappa_prior[0],
        *np.zeros(len(data.theta_sd)),
        *np.linalg.solve(precision, pull),
    ]
    return _Normal.of(np.array(start), root, sigma_gp, process)


def _explained_by_countries(data: Data) -> Floats:
    """Most of the covariates' variation between countries, which the trends can mimic."""
    states = len(data.trend)
    answered = np.flatnonzero(np.diff(data.starts))
    sizes = np.bincount(data.cell[data.starts[answered]] // states)
    return 0.99 * data.country_means.T * sizes @ data.country_means


def _to_line(spread: float, shape: Floats) -> float:
    """The inverse of `from_line`, for a value that is first moved well inside the prior's range."""
    excess = max(spread - shape[0], 0.1 * spread)
    return -np.log(max(1 / excess - shape[1], 0.25 * shape[1]))
