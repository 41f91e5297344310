"""A normal approximation to the posterior, given its SDs. It shapes the sampler and nothing else.

Each arm's log likelihood is replaced by a parabola. Newton's method finds the mode; expectation
propagation then allows for skewed arms, as parabolas that touch at the mode put tau far too low
when events are few.
"""

from dataclasses import dataclass

import numpy as np

from models.inference.quantile_map import tabulate
from models.inference.spread import from_line, log_prior
from models.meta_analysis.contrasts import (
    Contrasts,
    Parabolas,
    Point,
    coefficients_given,
    collapse,
    prior_sds,
)
from models.meta_analysis.design import Design
from schemas.results import Floats

_FIRST_GRID = np.array([-40.0, -20, -14, -10, -7, -5, -3, -1, 1, 3, 6, 10, 14])
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(11)
_STEP = 0.01
"""Of the differences that stand in for the likelihood's derivatives."""


@dataclass(frozen=True)
class Approximation:
    point: Point
    parabolas: Parabolas
    contrasts: Contrasts
    values: Floats
    """The contrasts at their mode."""
    per_gap: Floats
    """`[arm, gap]`: how far the peak of an arm's likelihood moves with the cutpoints."""
    spreads: list[tuple[Floats, Floats]]
    """For each, a grid on the whole line (see `spread.from_line`) and its log density there."""


def approximate(design: Design) -> Approximation:
    network, eta = design.network, design.crude.copy()
    point = Point(0 * design.prior_mean, eta[network.first_arms], np.full(len(design.shapes), 0.6))
    parabolas = _tangent(design, eta, point)
    near_mode = False
    for iteration in range(40):
        contrasts = collapse(design, parabolas, point)
        spreads = point.spreads.copy()
        if iteration == 0 or (design.extended and not near_mode):
            stale = range(len(spreads))
        else:
            stale = range(1 if near_mode and design.random else 0)
        for at in stale:
            spreads[at] = _median(design, at, *_tabulate(design, contrasts, eta, point, at, 0.1))

        coefficients = (
            prior_sds(design, spreads) * coefficients_given(design, contrasts, spreads[None])[0][0]
        )
        variance = design.random * spreads[0] ** 2 / 2
        values = (contrasts.predictors @ coefficients + variance * contrasts.pull) / (
            1 + variance * contrasts.precision
        )
        baselines = contrasts.baselines(values)
        step = (
            contrasts.loading * baselines[network.study]
            + contrasts.shift
            + contrasts.offsets(values)
            - eta
        )
        step[design.walls.arms] = 0
        sd = np.sqrt(contrasts.arm_variances(network.study, variance)).clip(1e-6, 30)
        if (near_mode and np.abs(step / sd).max() < 0.05) or iteration == 39:
            break
        settled = not design.extended or np.abs(np.log(spreads / point.spreads)).max() < 0.05
        near_mode = near_mode or (np.abs(step).max() < 0.5 and (settled or iteration > 12))
        point = Point(coefficients, baselines, spreads)
        eta += step.clip(-1.5, 1.5)
        parabolas = (
            _matched(design, parabolas, eta, sd, point)
            if near_mode
            else _tangent(design, eta, point)
        )
    tables = [_tabulate(design, contrasts, eta, point, at, 0.02) for at in range(len(spreads))]
    return Approximation(point, parabolas, contrasts, values, _per_gap(design, eta, point), tables)


def _median(design: Design, at: int, grid: Floats, log_density: Floats) -> float:
    mass = np.exp(log_density - log_density.max()) * np.gradient(grid)
    middle = np.interp(mass.sum() / 2, np.cumsum(mass) - mass / 2, grid)
    return float(from_line(middle, design.shapes[at])[0])


def _tabulate(
    design: Design, contrasts: Contrasts, eta: Floats, point: Point, at: int, tolerance: float
) -> tuple[Floats, Floats]:
    """The posterior of one spread, with the others held at `point`."""
    is_gap = at >= design.gaps.start
    per_gap = _per_gap(design, eta, point) if is_gap else np.empty(0)

    def log_density(x: Floats) -> Floats:
        spreads = np.tile(point.spreads, (len(x), 1))
        spreads[:, at], log_jacobian = from_line(x, design.shapes[at])
        prior = log_prior(spreads[:, at], design.shapes[at]) + log_jacobian
        if is_gap:
            gaps = spreads[:, design.gaps].clip(max=100)
            moved = eta[:, None] + per_gap @ (gaps - point.spreads[design.gaps]).T
            return prior + design.likelihood(moved, gaps.T)[~design.walls.arms].sum(axis=0)
        if at == 0 and not design.random:
            return prior
        return prior + coefficients_given(design, contrasts, spreads.clip(max=1e4))[2]

    return tabulate(log_density, _FIRST_GRID, tolerance)


def _derivatives(design: Design, eta: Floats, gaps: Floats) -> tuple[Floats, Floats]:
    """Each arm's score and information."""
    left, middle, right = design.likelihood(
        eta[:, None] + _STEP * np.arange(-1, 2), gaps[:, None]
    ).T
    return (right - left) / (2 * _STEP), np.maximum(2 * middle - left - right, 1e-12) / _STEP**2


def _per_gap(design: Design, eta: Floats, point: Point) -> Floats:
    gaps = point.spreads[design.gaps]
    moves = np.zeros((len(eta), len(gaps)))
    for at, step in enumerate(_STEP * np.eye(len(gaps))):
        score, information = _derivatives(design, eta, gaps)
        moves[:, at] = (_derivatives(design, eta, gaps + step)[0] - score) / (_STEP * information)
    return moves.clip(0, 1)


def _tangent(design: Design, eta: Floats, point: Point) -> Parabolas:
    score, information = _derivatives(design, eta, point.spreads[design.gaps])
    return _where_skewed(design, information, score + information * eta)


def _matched(design: Design, old: Parabolas, mean: Floats, sd: Floats, point: Point) -> Parabolas:
    """Those that give each arm the mean and variance that its own likelihood would give it."""
    deviation = sd[:, None] * _NODES
    log_weight = design.likelihood(mean[:, None] + deviation, point.spreads[design.gaps, None])
    score = old.pull - old.information * mean
    log_weight -= (score[:, None] - old.information[:, None] * deviation / 2) * deviation
    weight = _WEIGHTS * np.exp(log_weight - log_weight.max(axis=1, keepdims=True))
    weight /= weight.sum(axis=1, keepdims=True)
    shift = weight @ _NODES
    precision = 1 / np.clip(weight @ _NODES**2 - shift**2, 0.3, 3) / sd**2
    information = np.maximum(old.information + precision - sd**-2, old.information / 4)
    change = information - old.information
    return _where_skewed(
        design, information, old.pull + change * mean + (sd**-2 + change) * sd * shift
    )


def _where_skewed(design: Design, information: Floats, pull: Floats) -> Parabolas:
    """These, but none beyond a wall, and the exact ones for normal arms."""
    information[design.walls.arms] = pull[design.walls.arms] = 0
    arms, mean, precision = design.likelihood.measured
    information[arms], pull[arms] = precision, precision * mean
    return Parabolas(information, pull)
