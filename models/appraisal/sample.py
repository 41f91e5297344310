"""Draws of each strategy's cost and effect, with the parameters behind them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from schemas.appraisal.columns import COST, EFFECT, HETEROGENEITY, PARAMETER
from schemas.base import Checked
from schemas.results import Draws, Floats, Ints, Outcome


@dataclass(frozen=True)
class Sample:
    """All arrays are within ±1e50 and have the same draws, at least two, in the same order.

    Standard errors come from the means of consecutive batches of draws. So keep each MCMC source's
    draws in chain order: rotate them or reorder long stretches to pair sources, but never shuffle
    or recycle them.
    """

    strategies: tuple[str, ...]
    cost: Floats
    """`[strategy, draw]`."""
    effect: Floats
    """`[strategy, draw]`, with any severity weight applied."""
    parameters: Mapping[str, Floats] = field(default_factory=dict)
    """What EVPPI and EVSI may be asked about: one value a draw, which may be constant. Under the
    `distribution` summary this is the mean effect; leave out expressions of such a parameter,
    which have no one value in a draw."""
    heterogeneity: Mapping[str, Floats] = field(default_factory=dict)
    """For each parameter under the `distribution` summary, the SD with which a new study's own
    value is normal about it."""

    def __len__(self) -> int:
        return self.cost.shape[1]

    def draws(self) -> Draws:
        """The job's draws, which are a valid `psa` table."""
        columns = {
            **{COST + name: row for name, row in zip(self.strategies, self.cost, strict=True)},
            **{EFFECT + name: row for name, row in zip(self.strategies, self.effect, strict=True)},
            **{PARAMETER + name: row for name, row in self.parameters.items()},
            **{HETEROGENEITY + name: tau for name, tau in self.heterogeneity.items()},
        }
        return Draws(tuple(columns), np.array(list(columns.values()), float))

    def in_order(self, order: Ints) -> "Sample":
        return Sample(
            self.strategies,
            self.cost[:, order],
            self.effect[:, order],
            {name: draws[order] for name, draws in self.parameters.items()},
            {name: tau[order] for name, tau in self.heterogeneity.items()},
        )


def sample_from_psa(checked: Checked[Any, Any], needed: Mapping[str, Outcome]) -> Sample:
    """The sample of a spec that `check_psa` checked."""
    draws: Draws = needed["psa"].draws if checked.data is None else checked.data

    def under(prefix: str) -> dict[str, Floats]:
        names = (name for name in draws.names if name.startswith(prefix))
        return {name.removeprefix(prefix): draws[name] for name in names}

    cost, effect = under(COST), under(EFFECT)
    return Sample(
        tuple(cost),
        np.array(list(cost.values())),
        np.array([effect[name] for name in cost]),
        under(PARAMETER),
        under(HETEROGENEITY),
    )
