"""The quantities that a meta-analysis reports, and sampling them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from models.control import Control
from models.inference.convergence import Posterior
from models.inference.density import compiled
from models.inference.sampling import sample
from models.inference.target import Target
from models.meta_analysis.data import FAMILY
from models.meta_analysis.design import Design, design_of
from models.meta_analysis.transport import transported_density
from schemas.meta_analysis import names
from schemas.meta_analysis.network import Network
from schemas.meta_analysis.spec import MetaAnalysisSpec
from schemas.results import Floats, Ints

ADVICE = (
    "With sparse data, narrower priors.effect, priors.baseline or priors.tau usually help, as do "
    "fixed effects or leaving out treatments with no events."
)


@dataclass(frozen=True)
class Layout:
    """Where each quantity lies: effects, tau, baselines, studies' effects, then other contrasts."""

    network: Network
    design: Design

    @cached_property
    def later_arms(self) -> Ints:
        """The arms with an effect of their own, against their study's first."""
        arms = np.delete(np.arange(len(self.network.study)), self.network.first_arms)
        return arms if self.design.random else arms[:0]

    @cached_property
    def effects(self) -> slice:
        return slice(0, len(self.network.treatments) - 1)

    @cached_property
    def tau(self) -> slice:
        return _after(self.effects, int(self.design.random))

    @cached_property
    def baselines(self) -> slice:
        return _after(self.tau, len(self.network.studies))

    @cached_property
    def study_effects(self) -> slice:
        return _after(self.baselines, len(self.later_arms))

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """`versus, treatment` of every contrast: the effects first, then those not stored."""
        versus, treatment = np.triu_indices(len(self.network.treatments), 1)
        return versus, treatment

    def names(self) -> tuple[str, ...]:
        network = self.network
        effects = [names.effect(name) for name in network.treatments]
        versus, treatment = (part[self.effects.stop :].tolist() for part in self.pairs)
        return (
            *effects[1:],
            *[names.TAU] * self.design.random,
            *map(names.baseline, network.studies),
            *(str(network.study_effect_names[arm]) for arm in self.later_arms),
            *(f"{effects[a]} - {effects[b]}" for a, b in zip(treatment, versus, strict=True)),
        )

    def combinations(self) -> Floats:
        versus, treatment = (part[self.effects.stop :] for part in self.pairs)
        unit = np.eye(len(self.network.treatments))[:, 1:]
        return unit[treatment] - unit[versus]

    def report(self, kept: Floats) -> Floats:
        """The stored quantities, from tau, the effects and the arms' log odds."""
        tau, effects, eta = np.split(kept, [1, 1 + self.effects.stop])
        study, first = self.network.study, self.network.first_arms
        baselines = self._mean_by_study(eta)
        own = eta[self.later_arms] - eta[first[study[self.later_arms]]]
        return np.concatenate([effects, tau[: int(self.design.random)], baselines, own])

    def log_odds(self, stored: Floats) -> Floats:
        """`[arm, draw]`: the inverse of `report`."""
        if self.design.random:
            relative = np.zeros((len(self.network.study), stored.shape[1]))
            relative[self.later_arms] = stored[self.study_effects]
        else:
            relative = self.design.predictors @ stored[self.effects]
        relative += (stored[self.baselines] - self._mean_by_study(relative))[self.network.study]
        return relative

    @cached_property
    def _averaging(self) -> csr_array:
        study = self.network.study
        return csr_array((1 / np.bincount(study)[study], (study, np.arange(len(study)))))

    def _mean_by_study(self, of_arms: Floats) -> Floats:
        return self._averaging @ of_arms


def _after(earlier: slice, count: int) -> slice:
    return slice(earlier.stop, earlier.stop + count)


def target_of(layout: Layout) -> Target:
    density, walled = transported_density(layout.design)
    return Target(density, layout.report, layout.names(), layout.combinations(), walled, ADVICE)


def fit(spec: MetaAnalysisSpec, network: Network, control: Control) -> tuple[Layout, Posterior]:
    with control.compiling():
        compiled(FAMILY)
    with control.timing("approximating"):
        layout = Layout(network, design_of(network, spec.priors))
        target = target_of(layout)
    return layout, sample(target, spec.sampling, spec.seed, control)
