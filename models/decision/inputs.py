"""Draws of a model's uncertain inputs, and their values in the base case."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from models.control import ModelFailure
from schemas.decision.plan import Column, Component, Contrast, Input, Slope, Utility
from schemas.decision.sources import too_few_draws
from schemas.decision.streams import stream
from schemas.distributions import TAILS, Distribution
from schemas.meta_analysis import names
from schemas.results import Floats, Ints, Outcome

STRETCHES = 8


@dataclass(frozen=True, eq=False)
class Drawn:
    draws: Floats
    """Of an effect that is averaged over settings, its mean; before any formula in `at`."""
    base: float
    tau: Floats | None = None
    """Under the `distribution` summary alone."""


class Inputs:
    """Scenarios and subgroups share the draws of the inputs that they have in common."""

    def __init__(self, seed: int, size: int, needed: Mapping[str, Outcome]) -> None:
        self.seed = seed
        self.size = size
        self._needed = needed
        self._drawn: dict[tuple[str, int], Drawn] = {}
        self._joint: dict[tuple[str, int], dict[str, Floats]] = {}
        self._utilities: dict[tuple[str, str], Floats] = {}

    def __getitem__(self, each: Input) -> Drawn:
        origin = each.origin
        key = (each.label, id(origin.joint if isinstance(origin, Component) else origin))
        if key not in self._drawn:
            drawn = self._draw(each)
            base = drawn.base if each.base is None else each.base
            self._drawn[key] = Drawn(drawn.draws, base, drawn.tau)
        return self._drawn[key]

    def central(self, each: Input, draws: Floats) -> Floats:
        """The ends of an input's central 95%."""
        if isinstance(each.origin, Distribution):
            return each.origin.central()
        if isinstance(each.origin, Component):
            return each.origin.joint.central(each.origin.name)
        return np.quantile(draws, TAILS)

    def _draw(self, each: Input) -> Drawn:
        origin = each.origin
        if isinstance(origin, Distribution):
            rng = stream(self.seed, "parameter", each.label)
            return Drawn(origin.draw(rng, self.size), origin.expected())
        if isinstance(origin, Component):
            key = (origin.parameter, id(origin.joint))
            if key not in self._joint:
                rng = stream(self.seed, "parameter", origin.parameter)
                self._joint[key] = origin.joint.draw(rng, self.size)
            return Drawn(self._joint[key][origin.name], origin.joint.expected()[origin.name])
        if isinstance(origin, Column):
            column = self._column(origin, origin.quantity)
            return Drawn(column[self._order(origin)], float(column.mean()))
        if isinstance(origin, Utility):
            return self._utility(origin)
        return self._contrast(origin)

    def _utility(self, origin: Utility) -> Drawn:
        from models.valuation.supply import mean_utilities  # It loads compiled code.

        key = (origin.source, origin.need)
        if key not in self._utilities:
            rng = stream(self.seed, "unvalued states", origin.source)
            draws = self._needed[origin.need].draws
            self._utilities[key] = mean_utilities(origin.valuation, draws, origin.together, rng)
        column = self._utilities[key][origin.place]
        return Drawn(column[self._order(origin)], float(column.mean()))

    def _column(self, origin: Column | Contrast, quantity: str) -> Floats:
        draws = self._needed[origin.need].draws
        if quantity not in draws.names:
            raise ModelFailure(
                "unknown_quantity",
                f"The source {origin.source!r} has no quantity {quantity!r}. It has "
                f"{list(draws.names[:20])}{' and more' if len(draws.names) > 20 else ''}.",
            )
        return draws[quantity]

    def _order(self, origin: Column | Contrast | Utility) -> Ints:
        """Which of a source's draws stands in each of the decision's.

        They are spread over all chains. Rotating them and reordering long stretches pairs two
        sources at random, yet keeps the chains' order, from which standard errors are found.
        """
        held = len(self._needed[origin.need].draws)
        if held < self.size:
            message = f"{origin.source!r}: {too_few_draws(held, self.size)}"
            raise ModelFailure("too_few_draws", message)
        rng = stream(self.seed, "source", origin.source)
        spread = np.roll(np.arange(self.size) * held // self.size, rng.integers(self.size))
        stretches = np.array_split(spread, STRETCHES)
        return np.concatenate([stretches[place] for place in rng.permutation(STRETCHES)])

    def _sum(self, contrast: Contrast, weights: Floats) -> Floats:
        """Of the source's coefficients, in all of its draws."""
        total = np.zeros(len(self._needed[contrast.need].draws))
        for place in np.flatnonzero(weights):
            total += weights[place] * self._column(contrast, contrast.evidence.terms.names[place])
        return total

    def slope(self, contrast: Contrast, slope: Slope) -> Drawn:
        key = ("slope", id(slope))
        if key not in self._drawn:
            total = self._sum(contrast, slope.weights)
            self._drawn[key] = Drawn(total[self._order(contrast)], float(total.mean()))
        return self._drawn[key]

    def _contrast(self, contrast: Contrast) -> Drawn:
        """In any one setting each treatment departs from its mean by Normal(0, tau² / 2).

        So every contrast has SD tau, contrasts with a common arm correlate at 0.5, and the effects
        of one setting are consistent.
        """
        order = self._order(contrast)
        compared = (contrast.treatment, contrast.versus)
        mean = self._sum(contrast, contrast.weights)
        if contrast.summary == "mean":
            return Drawn(mean[order], float(mean.mean()))
        tau = self._column(contrast, names.TAU)[order]
        if contrast.summary == "distribution":
            spread = tau if contrast.treatment != contrast.versus else np.zeros(self.size)
            return Drawn(mean[order], float(mean.mean()), spread)

        setting = contrast.study or ""
        seen, arms = self._seen_departures(contrast) if contrast.study else ({}, 1)

        def noise(*labels: str) -> Floats:
            rng = stream(self.seed, "setting", contrast.source, setting, *labels)
            return tau * rng.standard_normal(self.size) / np.sqrt(2)

        # A study shows how its arms differ, and nothing of the departure that they share.
        shared = noise() / np.sqrt(arms)
        unseen = [shared if name in seen else noise(name) for name in compared]
        mean = mean + seen.get(contrast.treatment, 0.0) - seen.get(contrast.versus, 0.0)
        return Drawn(mean[order] + (unseen[0] - unseen[1]), float(mean.mean()))

    def _seen_departures(self, contrast: Contrast) -> tuple[dict[str, Floats], int]:
        """How far each of the study's treatments lies from what the study's own covariates predict.

        The departures are from their mean over the arms, whose number comes with them.
        """
        network, terms = contrast.evidence.network, contrast.evidence.terms
        arms = network.arms_of(contrast.study or "")
        treatments = np.array(
            [network.treatments[code] for code in network.treatment[arms]], object
        )
        departures = -np.array([self._sum(contrast, terms.predictors[arm]) for arm in arms])
        for risk in (each for each in terms.regressors if each.is_baseline_risk):
            above = self._column(contrast, names.baseline(contrast.study or "")) - risk.centre
            departures -= [above * self._sum(contrast, terms.per_baseline[arm]) for arm in arms]
        for row, arm in enumerate(arms):
            own = network.study_effect_names[arm]
            departures[row] += self._column(contrast, own) if own else 0.0
        departures -= departures.mean(axis=0)
        return {name: departures[treatments == name].mean(axis=0) for name in treatments}, len(arms)
