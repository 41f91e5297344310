"""Where each stored quantity of a meta-analysis lies, and how it relates to the sampler's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from models.meta_analysis.design import Design
from schemas.results import Floats, Ints


@dataclass(frozen=True)
class Layout:
    """The order is coefficients, tau, other SDs, cutpoints, baselines, and studies' own effects."""

    design: Design

    @cached_property
    def later_arms(self) -> Ints:
        """The arms with an effect of their own, against their study's first."""
        network = self.design.network
        arms = np.delete(np.arange(len(network.study)), network.first_arms)
        return arms if self.design.random else arms[:0]

    @property
    def with_baseline(self) -> Ints:
        return self.design.evidence.with_baseline

    @cached_property
    def coefficients(self) -> slice:
        return slice(0, len(self.design.prior_mean))

    @cached_property
    def tau(self) -> slice:
        return _after(self.coefficients, int(self.design.random))

    @cached_property
    def scales(self) -> slice:
        return _after(self.tau, self.design.gaps.start - 1)

    @cached_property
    def cutpoints(self) -> slice:
        return _after(self.scales, self.design.gaps.stop - self.design.gaps.start)

    @cached_property
    def baselines(self) -> slice:
        return _after(self.cutpoints, len(self.with_baseline))

    @cached_property
    def study_effects(self) -> slice:
        return _after(self.baselines, len(self.later_arms))

    def report(self, kept: Floats) -> Floats:
        """The stored quantities in the user's units, from what the density keeps."""
        design, network = self.design, self.design.network
        terms, unit = design.evidence.terms, design.evidence.unit
        spreads, coefficients, eta = np.split(
            kept, np.cumsum([len(design.shapes), len(terms.names)])
        )
        stored = np.empty((self.study_effects.stop, kept.shape[1]))
        stored[self.coefficients] = terms.root @ coefficients
        stored[self.tau] = unit * spreads[: int(design.random)]
        scale_units = np.array([scale.unit for scale in terms.scales])
        stored[self.scales] = scale_units[:, None] * spreads[1 : design.gaps.start]
        stored[self.cutpoints] = np.cumsum(spreads[design.gaps], axis=0)
        stored[self.baselines] = (self._baseline_weights @ eta)[self.with_baseline]
        stored[self.study_effects] = (
            eta[self.later_arms] - eta[network.first_arms[network.study[self.later_arms]]]
        )
        stored[self.baselines.start :] *= unit
        return stored

    def predictors(self, stored: Floats) -> Floats:
        """`[arm, draw]`, in the design's units. A study of contrasts gets a baseline of 0."""
        design, study = self.design, self.design.network.study
        terms, unit = design.evidence.terms, design.evidence.unit
        baselines = np.zeros((len(design.network.studies), stored.shape[1]))
        baselines[self.with_baseline] = stored[self.baselines]
        if design.random:
            eta = np.zeros((len(study), stored.shape[1]))
            eta[self.later_arms] = stored[self.study_effects]
        else:
            eta = terms.predictors @ stored[self.coefficients]
            if design.regresses_on_baseline:
                slope = terms.per_baseline @ stored[self.coefficients]
                eta += slope * (baselines[study] - unit * design.baselines.centre)
        eta += (baselines - self._baseline_weights @ eta)[study]
        return eta / unit

    def gaps(self, stored: Floats) -> Floats:
        return np.diff(stored[self.cutpoints], axis=0, prepend=0)

    @cached_property
    def _baseline_weights(self) -> csr_array:
        study = self.design.network.study
        weights = 1 / np.bincount(study)[study]
        if self.design.baselines.anchored:
            weights = (np.diff(study, prepend=-1) > 0).astype(float)
        return csr_array((weights, (study, np.arange(len(study)))))


def _after(earlier: slice, count: int) -> slice:
    return slice(earlier.stop, earlier.stop + count)
