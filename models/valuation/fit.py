"""Sampling one model of a study."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from models.control import Control
from models.inference.convergence import Posterior
from models.inference.density import compiled
from models.inference.derived import Derived
from models.inference.diagnostics import COLUMNS
from models.inference.sampling import sample
from models.inference.target import Target
from models.valuation.data import FAMILY, Data
from models.valuation.design import data_of
from models.valuation.layout import Layout
from models.valuation.transport import ADVICE, transported_density
from schemas.base import Sampling
from schemas.results import Floats


@dataclass(frozen=True)
class Fit:
    layout: Layout
    data: Data
    posterior: Posterior

    @cached_property
    def stored(self) -> Floats:
        """`[quantity, draw]`."""
        return self.posterior.stored.reshape(len(self.posterior.stored), -1)

    @cached_property
    def by_state(self) -> Floats:
        """Summaries `[reported state, group and then difference, column]`."""
        derived = self.posterior.summaries[len(self.stored) :]
        return derived.reshape(len(self.layout.states), -1, len(COLUMNS))


def fit(layout: Layout, sampling: Sampling, seed: int, control: Control) -> Fit:
    with control.compiling():
        compiled(FAMILY)
    with control.timing("approximating"):
        data = data_of(layout.study, layout.model, layout.process)
        density = transported_density(data, lambda: control.report("approximating", 0.0))
        stored, derived = layout.stored_names, layout.derived_names()
        target = Target(
            density,
            partial(layout.report, rng=np.random.default_rng([seed, 1])),
            (*stored, *derived),
            Derived(len(derived), layout.derive),
            advice=ADVICE,
            rows=len(data.loss) + data.axes.size // 10,
        )
    return Fit(layout, data, sample(target, sampling, seed, control))
