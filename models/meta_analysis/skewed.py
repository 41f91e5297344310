"""The change of variables for the baselines of studies with few events, or few non-events.

Such data fix a study's expected number of events, exp(mu) Σ n exp(offset), whatever the arms'
offsets. Its log, the study's level, is far from normal: with no events it is flat up to a wall.
So the level gets a quantile map of its own, and the baseline follows from it.
"""

from typing import Any

import numpy as np

from models.inference.quantile_map import KNOTS, fit_quantile_maps
from models.meta_analysis import binomial
from models.meta_analysis.approximation import Approximation
from models.meta_analysis.design import WIDE_SD, Design
from schemas.results import Floats, Ints

FEW = 8
_GRID = np.linspace(-1, 1, 96)


def skewed_baselines(design: Design, approximation: Approximation) -> dict[str, Any]:
    """The `skewed*` and `term*` fields of `Data`."""
    events, patients = design.by_study(design.events), design.by_study(design.n)
    rare = np.minimum(events, patients - events)
    # A tight prior holds the baseline itself, not the level.
    data_lead = (design.baseline_sd >= WIDE_SD) | (rare * design.baseline_sd**2 > 4)
    is_skewed = (rare < FEW) & data_lead & ~design.walls.studies
    studies = np.flatnonzero(is_skewed)
    place = np.cumsum(is_skewed) - 1

    # Seen from the side on which the outcome is rare, +1 for events. Arms where all had the
    # outcome say nothing about the level, so they must not be all that holds the study.
    held = ~design.walls.arms
    held |= (design.by_study(held.astype(float)) == 0)[design.study]
    side = np.where(design.by_study(held * (2 * design.events - design.n)) <= 0, 1.0, -1.0)
    without = np.where(side[design.study] > 0, design.n - design.events, design.events)
    arms = np.flatnonzero(is_skewed[design.study] & (without > 0))
    of_study, arm_side = place[design.study[arms]], side[design.study[arms]]
    log_weight = np.log(without[arms] ** 2 / design.n[arms])

    maps = [np.empty(0)] * 3
    table = np.empty((0, 1), np.int64)
    if len(studies):
        first = np.flatnonzero(np.diff(of_study, prepend=-1))
        count = np.bincount(of_study)
        table = first[:, None] + np.minimum(np.arange(count.max()), count[:, None] - 1)
        offsets = approximation.contrasts.offsets(approximation.values)
        # Arms beyond a wall have no mode: they count as too far off to matter.
        terms = np.where(held[arms], log_weight + arm_side * offsets[arms], -np.inf)
        shift = side[studies] * np.logaddexp.reduceat(terms, first)
        expected = side[studies] * np.log(np.maximum(rare[studies], 0.5))
        held_arms = np.flatnonzero(is_skewed[design.study] & held)
        maps = _level_maps(design, held_arms, place, offsets, shift, expected)
    return {
        "skewed": studies,
        "skewed_side": side[studies],
        "skewed_start": np.arange(len(studies)) * (len(KNOTS) + 1),
        "skewed_value": maps[0],
        "skewed_log_slope": maps[1],
        "skewed_bend": maps[2],
        "term_arm": arms,
        "term_study": of_study,
        "term_side": arm_side,
        "term_log_weight": log_weight,
        "term_table": table,
    }


def _level_maps(
    design: Design, arms: Ints, place: Ints, offsets: Floats, shift: Floats, expected: Floats
) -> list[Floats]:
    """Quantile maps of the level, mu + `shift`, on grids that are finest near `expected`."""
    of_study = place[design.study[arms]]
    first = np.flatnonzero(np.diff(of_study, prepend=-1))
    events, n = design.events[arms], design.n[arms]
    one_sided = (np.add.reduceat(events, first) == 0) | (np.add.reduceat(n - events, first) == 0)
    reach = np.where(one_sided, 6 * design.baseline_sd + abs(design.baseline_mean) + 20, 20)
    level = expected[:, None] + np.sinh(np.arcsinh(reach)[:, None] * _GRID)
    mu = level - shift[:, None]
    eta = mu[of_study] + offsets[arms, None]
    log_density = np.add.reduceat(binomial.log_likelihood(eta, events[:, None], n[:, None]), first)
    log_density -= ((mu - design.baseline_mean) / design.baseline_sd) ** 2 / 2
    return [part.ravel() for part in fit_quantile_maps(level, log_density)]
