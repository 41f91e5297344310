"""A network with its model's terms, and which of its effects can be relied on."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from schemas.faults import shown
from schemas.meta_analysis.covariates import LARGEST_VALUE, Regressor, as_category, like_a_dose
from schemas.meta_analysis.freedom import Freedom, freedom_of, ties
from schemas.meta_analysis.network import ZERO, Network
from schemas.meta_analysis.options import MetaAnalysisOptions
from schemas.meta_analysis.priors import VAGUE_SD
from schemas.meta_analysis.terms import TermBuilder, Terms
from schemas.results import Bools, Floats, Ints

type At = Mapping[str, float | str]

_ROUNDING = 1e-12


class _Range(NamedTuple):
    """Of a covariate, over the arms of some treatments."""

    treatments: Bools
    least: float
    most: float


@dataclass(frozen=True)
class Evidence:
    options: MetaAnalysisOptions
    """Resolved."""
    network: Network
    unit: float
    """Of the outcome; see `scale.unit_of`."""
    regressors: tuple[Regressor, ...]
    class_of: Mapping[str, str]
    split: tuple[int, int] | None = None
    """`versus, treatment` of a comparison whose direct evidence may differ from the rest."""

    def builder(self) -> TermBuilder:
        options = self.options
        priors = options.priors
        if self.pools_baselines:
            priors = priors.model_copy(update={"effect": priors.baseline})
        builder = TermBuilder(self.network, priors, self.unit)
        if options.consistency == "ume":
            builder.add_unrelated_effects(options.treatment_order or ())
        else:
            builder.add_effects(options.classes, self.class_of)
        for regressor in self.regressors:
            builder.add_slopes(regressor, self.class_of)
        if self.split is not None:
            builder.add_inconsistency(*self.split)
        if options.baselines == "exchangeable":
            builder.add_exchangeable_baselines()
        return builder

    @cached_property
    def terms(self) -> Terms:
        return self.builder().build()

    @property
    def pools_baselines(self) -> bool:
        return self.network.treatments[0] == ZERO

    @cached_property
    def with_baseline(self) -> Ints:
        """The studies that have one: those of arms, in a synthesis of effects."""
        relative = self.network.in_any_arm(self.network.outcomes.relative)
        return np.flatnonzero(~relative & (not self.pools_baselines))

    def freedom(self, narrower_than: float, *, baselines_held: bool = False) -> Freedom:
        """What is unbounded once priors with an SD of under so many units count as evidence."""
        network = self.network
        below, above = (count > 0 for count in network.outcomes.support(self.options.likelihood))
        if baselines_held or self.pools_baselines:
            below[network.first_arms] = above[network.first_arms] = True
        return freedom_of(network, self.terms, below, above, ties(self.terms, narrower_than))

    @cached_property
    def left_by_data(self) -> Freedom:
        return self.freedom(0.0)

    @cached_property
    def left_by_priors(self) -> Freedom:
        return self.freedom(VAGUE_SD) if self.left_by_data.directions.size else self.left_by_data

    def weights(self, treatment: str, versus: str, at: At | None = None) -> Floats:
        """Of the coefficients `terms.names` in a contrast, by default at the centres."""
        effects, position = self.terms.effects_at(at or {}), self.network.treatments.index
        return effects[position(treatment)] - effects[position(versus)]

    def why_unusable(self, treatment: str, versus: str, at: At | None = None) -> str | None:
        """The refusal for a contrast that only a vague prior decides, else None."""
        if not self.left_by_priors.frees(self.weights(treatment, versus, at)):
            return None
        return (
            f"The data do not bound the effect of {treatment!r} against {versus!r} (arms with no "
            "events, or only events), so a vague prior would decide it. Give it a prior with an "
            f"sd below {VAGUE_SD * self.unit:g} in priors.treatments or priors.effect, or "
            "leave it out."
        )

    def outside(self, freedom: Freedom) -> tuple[list[str], str]:
        """The treatments outside the largest set that the data hold together, and one inside it."""
        network, effects = self.network, self.terms.effects
        apart: Bools = freedom.frees(effects[:, None] - effects)
        arms = np.bincount(network.treatment, ~freedom.arms)
        main = int(np.lexsort((-(~apart @ arms), apart.sum(axis=1)))[0])
        names = network.treatments
        return [names[t] for t in np.flatnonzero(apart[main])], names[main]

    def setting_faults(self, at: At) -> list[str]:
        """What is wrong with these covariate values, which must name every covariate."""
        covariates = {each.covariate.column: each for each in self.regressors}
        problems = [
            f"The model has no covariate {shown(name)}." for name in at if name not in covariates
        ]
        for name, regressor in covariates.items():
            if name not in at:
                problems.append(f"Give a value for the covariate {shown(name)}.")
            elif regressor.categories and as_category(at[name]) not in regressor.categories:
                problems.append(f"{shown(name)} must be one of {list(regressor.categories)}.")
            elif not regressor.categories and isinstance(at[name], str):
                problems.append(f"{shown(name)} must be a number.")
            elif not regressor.categories and abs(float(at[name])) > LARGEST_VALUE:
                problems.append(f"{shown(name)} is beyond the limit of {LARGEST_VALUE:g}.")
        return problems

    @cached_property
    def _ranges(self) -> list[list[_Range]]:
        """For each regressor, one for each slope that the data alone estimate, or each drug."""
        ranges = []
        for regressor, slopes in zip(self.regressors, self.terms.slopes, strict=True):
            own = regressor.covariate.interaction in ("independent", "class")
            sharing = slopes.T[slopes.any(axis=0)] != 0 if own else [regressor.applies]
            by_arm = regressor.covariate.level == "arm"
            if by_arm and like_a_dose(regressor.values, regressor.categories, self.network):
                sharing = np.eye(len(slopes), dtype=bool)[regressor.applies]
            seen = [regressor.values[each[self.network.treatment]] for each in sharing]
            ranges.append(
                [_Range(t, v.min(), v.max()) for t, v in zip(sharing, seen, strict=True) if len(v)]
            )
        return ranges

    def beyond_data(
        self, regressor: Regressor, value: float, among: Sequence[str] | None = None
    ) -> list[str]:
        """A sentence, if a slope of these treatments has no study that comes up to the value."""
        names = np.array(self.network.treatments)
        ranges = next(
            r for r, x in zip(self._ranges, self.regressors, strict=True) if x is regressor
        )
        missed = [
            f"from {least:g} to {most:g}" + f" for {', '.join(names[own])}" * (len(ranges) > 1)
            for own, least, most in ranges
            if not least - _ROUNDING * abs(least) <= value <= most + _ROUNDING * abs(most)
            and (among is None or np.isin(names[own], among).any())
        ]
        sentence = (
            f"{regressor.name} = {value:g} lies beyond the data, which run {'; '.join(missed)}, "
            "so the effects there are extrapolated."
        )
        return [sentence] * bool(missed)

    @property
    def why_no_ranks(self) -> str | None:
        if self.options.consistency == "ume":
            return (
                "Unrelated mean effects put the treatments on no one scale, so there are no ranks."
            )
        for each, ranges in zip(self.regressors, self._ranges, strict=True):
            apart = each.covariate.level == "arm" and len(ranges) > 1
            if apart and self.beyond_data(each, each.centre):
                return (
                    f"Not every treatment was tried at {each.name} = {each.centre:g}, so there are "
                    "no ranks. Give each one's values relative to its own usual one."
                )
        return None

    def splittable(self) -> Iterator[tuple[int, int]]:
        """Compared pairs that the other studies also connect (van Valkenhoef et al. 2016)."""
        network = self.network
        order = [network.treatments.index(name) for name in self.options.treatment_order or ()]
        for at, versus in enumerate(order):
            for treatment in order[at + 1 :]:
                direct = network.holds[:, versus] & network.holds[:, treatment]
                if direct.any() and len(set(network.parts(~direct)[[versus, treatment]])) == 1:
                    yield versus, treatment

    def with_split(self, pair: tuple[int, int]) -> "Evidence":
        return replace(self, split=pair)

    def restricted(self, studies: Collection[str]) -> MetaAnalysisOptions:
        """The same model on these studies alone, with nothing beyond its effects asked for."""
        options, network = self.options, self.network
        kept = np.isin(network.studies, list(studies))
        present = {network.treatments[t] for t in np.flatnonzero(network.holds[kept].any(axis=0))}
        priors = {
            name: prior for name, prior in options.priors.treatments.items() if name in present
        }
        classes = options.classes
        if classes is not None and classes.members is not None:
            members = {
                name: [t for t in each if t in present] for name, each in classes.members.items()
            }
            classes = classes.model_copy(update={"members": members})
        return options.model_copy(
            update={
                "exclude_studies": [
                    *options.exclude_studies,
                    *sorted(set(network.studies) - set(studies)),
                ],
                "priors": options.priors.model_copy(update={"treatments": priors}),
                "classes": classes,
                "covariates": [
                    each.model_copy(
                        update={
                            "treatments": [t for t in each.treatments or () if t in present] or None
                        }
                    )
                    for each in options.covariates
                ],
                **{"better": None, "at": [], "absolute": None, "leave_one_out": False},
                **{"consistency": "assume", "treatment_order": None},
            }
        )
