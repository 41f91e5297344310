"""The change of variables for the baselines of studies with few events, or few non-events.

Such data fix a study's expected number of events, exp(mu) Σ n exp(offset), whatever the arms'
offsets. Its log, the study's level, is far from normal: with no events it is flat up to a wall.
So the level gets a quantile map of its own, and the baseline follows from it.
"""

from typing import Any

import numpy as np

from models.inference.quantile_map import KNOTS, fit_quantile_maps
from models.meta_analysis.approximation import Approximation
from models.meta_analysis.design import WIDE_SD, Design
from schemas.meta_analysis.scale import predictors_expecting
from schemas.results import Bools, Floats

FEW = 8
_GRID = np.linspace(-1, 1, 96)
_STEEPNESS = {"probit": (2.5, 2.5), "cloglog": (1.0, 3.0)}
"""How fast the log of a rare event's, and a rare non-event's, probability moves; by default 1."""


def skewed_baselines(design: Design, approximation: Approximation) -> dict[str, Any]:
    """The `skewed*` and `term*` fields of `data.Core`."""
    network, options, baselines = design.network, design.evidence.options, design.baselines
    study = network.study
    below, above = network.outcomes.support(options.likelihood)
    held = ~design.walls.arms
    held |= ~network.in_any_arm(held)[study]
    events, others = (network.by_study(np.where(held, count, 0)) for count in (below, above))
    rare = np.minimum(events, others)
    # A tight prior holds the baseline itself, not the level.
    data_lead = (baselines.precision <= WIDE_SD**-2) | (rare > 4 * baselines.precision)
    is_skewed = (rare < FEW) & data_lead & ~design.walls.studies & (not baselines.anchored)
    studies = np.flatnonzero(is_skewed)

    # Seen from the side on which the outcome is rare, +1 for events, and scaled by steepness.
    is_low = events <= others
    low, high = _STEEPNESS.get(str(options.link), (1.0, 1.0))
    side = np.where(is_low, low, -high)
    # An arm where all had the rare outcome says nothing about the level.
    without = np.where(is_low[study], above, below)
    arms = np.flatnonzero(is_skewed[study] & (without > 0))
    of_study = (np.cumsum(is_skewed) - 1)[study[arms]]

    log_weight, maps, table = np.empty(0), [np.empty(0)] * 3, np.empty((0, 1), np.int64)
    if len(studies):
        edge = predictors_expecting(
            options, network, np.where(is_low[study], 0, network.outcomes.n)
        )
        share = np.nan_to_num(without / network.outcomes.n, nan=1.0)
        log_weight = 2 * np.log(share[arms]) - (side[study] * edge)[arms]
        first, count = np.flatnonzero(np.diff(of_study, prepend=-1)), np.bincount(of_study)
        table = first[:, None] + np.minimum(np.arange(count.max()), count[:, None] - 1)

        offsets = approximation.contrasts.offsets(approximation.values)
        # Arms beyond a wall have no mode: they count as too far off to matter.
        terms = np.where(held[arms], log_weight + (side[study] * offsets)[arms], -np.inf)
        shift = np.zeros(len(side))
        shift[studies] = np.logaddexp.reduceat(terms, first) / side[studies]
        expected = np.log(np.maximum(2 * np.minimum(rare, FEW), 1)) / side
        maps = _level_maps(design, approximation, is_skewed, held, rare == 0, shift, expected)
    return {
        "skewed": studies,
        "skewed_side": side[studies],
        "skewed_start": np.arange(len(studies)) * (len(KNOTS) + 1),
        "skewed_value": maps[0],
        "skewed_log_slope": maps[1],
        "skewed_bend": maps[2],
        "term_arm": arms,
        "term_study": of_study,
        "term_side": side[study[arms]],
        "term_log_weight": log_weight,
        "term_table": table,
    }


def _level_maps(
    design: Design,
    approximation: Approximation,
    wanted: Bools,
    held: Bools,
    one_sided: Bools,
    shift: Floats,
    expected: Floats,
) -> list[Floats]:
    """Quantile maps of the level, mu + `shift`, on grids that are finest near `expected`."""
    network, mean, precision = design.network, design.baselines.mean, design.baselines.precision
    reach = 20 + one_sided * (6 / np.sqrt(precision.max()) + np.abs(mean))
    level = expected[:, None] + np.sinh(np.arcsinh(reach)[:, None] * _GRID)
    mu = level - shift[:, None]
    eta = mu[network.study] + approximation.contrasts.offsets(approximation.values)[:, None]
    of_arms = design.likelihood(eta, approximation.point.spreads[design.gaps, None])
    log_density = network.by_study(np.where(held[:, None], of_arms, 0))
    log_density -= precision[:, None] * (mu - mean[:, None]) ** 2 / 2
    return [part.ravel() for part in fit_quantile_maps(level[wanted], log_density[wanted])]
