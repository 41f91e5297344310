"""Utilities for a decision, from a valuation's stored draws."""

from collections.abc import Sequence

import numpy as np

from models.valuation.layout import Layout
from schemas.results import Draws, Floats
from schemas.valuation.check import Valuation
from schemas.valuation.request import MeanUtility


def mean_utilities(
    valuation: Valuation, draws: Draws, wanted: Sequence[MeanUtility], rng: np.random.Generator
) -> Floats:
    """`[wanted, draw]`, with the posterior's correlation among them, unvalued states included."""
    states = np.unique(np.concatenate([each.states for each in wanted]))
    shares = np.zeros((len(wanted), len(states)))
    for row, each in zip(shares, wanted, strict=True):
        row[np.searchsorted(states, each.states)] = each.shares
    layout = Layout(valuation.study, valuation.model, states)
    stored = np.array([draws[name] for name in layout.stored_names[: layout.place["noise"].start]])
    groups = np.array([each.group for each in wanted])
    return layout.value_set(stored).averages(groups, states, shares, rng)
