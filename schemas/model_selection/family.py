"""The meta-analyses that one selection can ask for, all on the same studies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

from schemas.base import Checked
from schemas.faults import Fault, InvalidSpec
from schemas.meta_analysis.evidence import Evidence
from schemas.meta_analysis.options import Covariate
from schemas.meta_analysis.spec import MetaAnalysisSpec

type Groups = Mapping[str, list[str]]


@dataclass(frozen=True)
class Model:
    effects: Literal["fixed", "random"]
    grouping: str | None = None
    """None for the spec's own `groups`."""
    covariates: tuple[str, ...] = ()
    """The candidates' columns, in the spec's order."""

    @property
    def terms(self) -> str:
        return " + ".join(map(_distinct, self.covariates))

    @property
    def label(self) -> str:
        grouping = [] if self.grouping is None else [f"grouping {_distinct(self.grouping)}"]
        return ", ".join([f"{self.effects} effects", *grouping, self.terms or "no covariates"])


def _distinct(name: str) -> str:
    """Quoted where two models could otherwise get one label."""
    plain = set(name).isdisjoint("+,'\"") and not name.startswith(("grouping ", "no covariates"))
    return name if plain else repr(name)


@dataclass(frozen=True)
class Family:
    shared: MetaAnalysisSpec
    """What all models have in common, with random effects."""
    covariates: Mapping[str, Covariate]
    groupings: Mapping[str, Groups]
    treatments: frozenset[str] = frozenset()
    """As the data name them, before any grouping."""
    modified: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Those of them that each covariate modifies under the spec's own groups."""

    def groups(self, grouping: str | None) -> Groups:
        return self.shared.groups if grouping is None else self.groupings[grouping]

    def size(self, grouping: str | None) -> int:
        return len(self._named(self.treatments, grouping))

    def splits(self, grouping: str | None, *pair: str) -> bool:
        """Whether two of a grouping's treatments share one of the spec's own groups."""
        members = (frozenset(self.groups(grouping).get(name, [name])) for name in pair)
        first, second = (self._named(each, None) for each in members)
        return not first.isdisjoint(second)

    def _named(self, treatments: frozenset[str], grouping: str | None) -> set[str]:
        groups = self.groups(grouping)
        group_of = {name: group for group, members in groups.items() for name in members}
        return {group_of.get(name, name) for name in treatments}

    def spec(self, model: Model, min_draws: int = 0) -> MetaAnalysisSpec:
        """Raises `InvalidSpec` if the grouping takes the meaning from a covariate or prior."""
        shared, groups = self.shared, self.groups(model.grouping)
        covariates = [*shared.covariates, *(self.covariates[name] for name in model.covariates)]
        reference = shared.reference
        if model.grouping is not None:
            self._check_names(groups)
            covariates = [self._regrouped(each, model.grouping) for each in covariates]
            if reference in shared.groups and reference not in groups:
                reference = next(t for t in shared.groups[reference] if t in self.treatments)
        columns = [each.column for each in covariates]
        at = {
            tuple((name, setting[name]) for name in columns): None
            for setting in shared.settings
            if columns and setting.keys() >= set(columns)
        }
        priors: dict[str, Any] = {} if model.effects == "random" else {"tau": None}
        priors |= {} if covariates else {"beta": None}
        draws = max(min_draws, shared.sampling.min_draws)
        return shared.model_copy(
            update={
                "name": model.label[:200],
                "effects": model.effects,
                "groups": dict(groups),
                "reference": reference,
                "covariates": covariates,
                "at": [dict(each) for each in at],
                "priors": shared.priors.model_copy(update=priors),
                "sampling": shared.sampling.model_copy(update={"min_draws": draws}),
            }
        )

    def check(self, model: Model, min_draws: int = 0) -> Checked[MetaAnalysisSpec, Evidence]:
        return self.spec(model, min_draws).check(lambda _: None)

    def _check_names(self, groups: Groups) -> None:
        """A group may bear one member's name, which alone would then keep its prior or class."""
        shared = self.shared
        classes = (shared.classes and shared.classes.members) or {}
        for name in (*shared.priors.treatments, *chain(*classes.values())):
            if set(shared.groups.get(name, [name])) != set(groups.get(name, [name])):
                message = f"{name!r} has a prior or a class, and this grouping changes what it is."
                raise InvalidSpec([Fault(loc=("priors",), message=message)])

    def _regrouped(self, covariate: Covariate, grouping: str) -> Covariate:
        """It modifies the same arms as before, so splitting the controls gives none a slope."""
        modified = self.modified[covariate.column]
        names = self._named(modified, grouping)
        if mixed := sorted(names & self._named(self.treatments - modified, grouping)):
            message = f"{covariate.column!r} modifies only some of the treatments in {mixed}."
            raise InvalidSpec([Fault(loc=("covariates",), message=message)])
        return covariate.model_copy(update={"treatments": sorted(names)})
