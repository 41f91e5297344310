"""What the data leave unbounded, so that a prior decides it.

An arm with no events is fitted ever better as its predictor falls, and one with only events as it
rises. If coefficients and baselines can move so as to push such arms outwards and leave all others
alone, the likelihood never turns down that way (separation; Albert and Anderson 1984).
"""

from dataclasses import dataclass

import numpy as np

from schemas.meta_analysis.network import Network
from schemas.meta_analysis.terms import BASELINE_MEAN, Terms
from schemas.results import Bools, Floats

_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Freedom:
    arms: Bools
    """Those that can be pushed outwards for ever, and those that observed nothing."""
    directions: Floats
    """`[coefficient, direction]`: every way to move the coefficients that changes no other arm."""
    units: Floats

    def frees(self, weights: Floats) -> Bools:
        """Whether each row's weighted sum of the coefficients is unbounded."""
        size = np.abs(weights * self.units).max(axis=-1, keepdims=True)
        return (np.abs(weights @ self.directions) > 10 * _TOLERANCE * size).any(axis=-1)


def crude_predictors(terms: Terms) -> Floats:
    """With crude baselines standing in for the true ones."""
    risks = [each.values - each.centre for each in terms.regressors if each.is_baseline_risk]
    return terms.predictors + sum(risk[:, None] * terms.per_baseline for risk in risks)


def ties(terms: Terms, narrower_than: float = 0.0) -> Floats:
    """Weighted sums of the coefficients that are held from outside the arms' contrasts: by an SD
    of their own, by the baselines, or by a prior with an SD of under so many units."""
    inverse = np.linalg.inv(terms.root / terms.units[:, None]) / terms.units
    narrow = np.linalg.norm(terms.root, axis=1) < narrower_than * terms.units
    unscaled = ~terms.root[:, terms.scaled_by >= 0].any(axis=1)
    held = (narrow & unscaled) | (np.array(terms.names) == BASELINE_MEAN)
    return np.vstack([inverse[terms.scaled_by >= 0], np.diag(1 / terms.units)[held]])


def freedom_of(network: Network, terms: Terms, below: Bools, above: Bools, tied: Floats) -> Freedom:
    """`below` and `above` mark the arms whose predictor is bounded on that side."""
    x, tied = crude_predictors(terms) * terms.units, tied * terms.units
    held = below & above
    directions = _null_space(network, x, held, tied)
    if (below != above).any():
        held |= _stuck(network, x @ directions, held, above.astype(float) - below)
        if directions.size:
            directions = _null_space(network, x, held, tied)
    return Freedom(~held, terms.units[:, None] * directions, terms.units)


def within_studies(network: Network, x: Floats, held: Bools) -> Floats:
    """Less the mean over each study's held arms, which its baseline can offset."""
    count = np.maximum(network.by_study(held.astype(float)), 1)
    return x - (network.by_study(x * held[:, None]) / count[:, None])[network.study]


def _null_space(network: Network, x: Floats, held: Bools, tied: Floats) -> Floats:
    rows = np.vstack([within_studies(network, x, held)[held], tied, np.zeros((x.shape[1],) * 2)])
    _, sizes, axes = np.linalg.svd(np.linalg.qr(rows, mode="r"))
    return axes[sizes < _TOLERANCE].T


def _stuck(network: Network, moves: Floats, held: Bools, fall: Floats) -> Bools:
    """The one-sided arms that no move pushes outwards; `fall` is +1 for those that gain by it."""
    one_sided = fall != 0
    anchored = network.in_any_arm(held) | (
        network.in_any_arm(fall > 0) & network.in_any_arm(fall < 0)
    )
    # In other studies the baseline alone pushes every arm outwards.
    arms = np.flatnonzero(one_sided & anchored[network.study])
    stuck = np.zeros(len(held), bool)
    moves = within_studies(network, moves, held)[arms]
    moves[np.abs(moves) < _TOLERANCE] = 0
    if not moves.any():
        stuck[arms] = True
        return stuck

    from scipy import optimize, sparse  # Slow to import, and seldom needed.

    free_baseline = ~network.in_any_arm(held)[network.study[arms]]
    baselines = sparse.csr_array((1.0 * free_baseline, (np.arange(len(arms)), network.study[arms])))
    moving = sparse.diags_array(fall[arms]) @ sparse.hstack([sparse.csr_array(moves), baselines])
    # Each arm gains up to 1 by moving outwards; as moves add up, all that can gain do so at once.
    free = moving.shape[1]
    solution = optimize.linprog(
        np.concatenate([np.zeros(free), -np.ones(len(arms))]),
        A_ub=sparse.hstack([moving, sparse.eye_array(len(arms))]),
        b_ub=np.zeros(len(arms)),
        bounds=[(None, None)] * free + [(0, 1)] * len(arms),
    )
    stuck[arms] = solution.x[free:] < 0.5
    return stuck
