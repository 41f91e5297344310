"""The quantities that a valuation stores and reports, and where each lies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.valuation.data import SCALARS
from models.valuation.process import Process
from models.valuation.value_set import ValueSet
from schemas.results import Floats, Ints
from schemas.valuation import names
from schemas.valuation.study import Model, Study

_VALUES_AT_ONCE = 200_000


@dataclass(frozen=True)
class Layout:
    """The stored parts lie in the order of `parts`. Derived ones follow, state by state: each
    group's utility, then each other country's difference from the reference."""

    study: Study
    model: Model
    states: Ints
    """Those that are reported."""

    @cached_property
    def process(self) -> Process | None:
        roughness = self.model.roughness
        return Process(self.study.system, roughness, self.study.stored) if roughness else None

    @cached_property
    def _theta(self) -> tuple[list[str], Floats]:
        return self.model.effects.reported(self.study.reference)

    @cached_property
    def parts(self) -> dict[str, list[str]]:
        study, model, countries = self.study, self.model, self.study.survey.countries
        effects = [
            names.population_effect(model.gp, countries[country], profile)
            for country, profile in study.groups
        ]
        return {
            "scalars": [name for name in SCALARS if getattr(model.priors, name) is not None],
            "theta": [names.indexed("theta", name) for name in self._theta[0]],
            "decrements": [names.decrement(c, t) for c in countries for t in model.trend.names()],
            "effect": effects if model.gp or self._offsets_vary else [],
            "deviations": [*map(names.deviation, study.system.labels(study.stored))] * model.gp,
            "noise": ["the deviation of unvalued states"] * model.gp,
        }

    @property
    def _offsets_vary(self) -> bool:
        """Covariates are centred, so one unweighted population has an offset of exactly 0."""
        return all(np.abs(shares @ rows).sum() > 1e-9 for rows, shares in self._populations)

    @cached_property
    def stored_names(self) -> list[str]:
        return [name for part in self.parts.values() for name in part]

    @cached_property
    def place(self) -> dict[str, slice]:
        ends = np.cumsum([len(part) for part in self.parts.values()]).tolist()
        spans = zip(self.parts.items(), ends, strict=True)
        return {part: slice(end - len(held), end) for (part, held), end in spans}

    @cached_property
    def compared(self) -> list[int]:
        """The countries that have a difference from the reference."""
        return [at for at in range(len(self.study.survey.countries)) if at != self.study.reference]

    def derived_names(self) -> list[str]:
        countries = self.study.survey.countries
        columns = [("utility", countries[at], profile) for at, profile in self.study.groups]
        columns += [("difference", countries[at], None) for at in self.compared]
        labels = self.study.system.labels(self.states)
        return [names.indexed(*column, state) for state in labels for column in columns]

    @cached_property
    def _populations(self) -> list[tuple[Floats, Floats]]:
        """For each group, its distinct rows of covariates and their shares of the population."""
        survey, effects = self.study.survey, self.model.effects
        populations = []
        for profile in (None, *self.study.profiles.values()):
            matrix = effects.matrix(profile)
            keys = np.ascontiguousarray(np.column_stack([survey.country, matrix]))
            whole_rows = keys.view(f"V{keys.strides[0]}").ravel()
            _, first, inverse = np.unique(whole_rows, return_index=True, return_inverse=True)
            weight = np.bincount(inverse, survey.weight / survey.weight.max())
            for country in range(len(survey.countries)):
                own = (survey.country[first] == country) & (weight > 0)
                populations.append((matrix[first[own]], weight[own] / weight[own].sum()))
        return populations

    def _effects(self, theta: Floats, tau: Floats) -> Floats:
        if not self.model.gp:
            return np.array([shares @ rows @ theta for rows, shares in self._populations])
        means = np.zeros((len(self._populations), len(tau)))
        at_once = max(1, _VALUES_AT_ONCE // len(tau))
        for mean, (rows, shares) in zip(means, self._populations, strict=True):
            for first in range(0, len(rows), at_once):
                block = slice(first, first + at_once)
                mean += shares[block] @ np.exp(rows[block] @ theta)
        return means * np.exp(tau**2 / 2)

    def report(self, kept: Floats, rng: np.random.Generator) -> Floats:
        """The stored quantities, from the density's kept values."""
        size, reach = self.model.effects.size, self.model.trend.reach()
        ends = np.cumsum([len(SCALARS), max(size, 1), len(self.parts["decrements"])])
        scalars, theta, decrements, whitened = np.split(kept, ends)
        scalar = dict(zip(SCALARS, scalars, strict=True))
        parts = [
            np.array([scalar[name] for name in self.parts["scalars"]]),
            self._theta[1] @ theta[:size],
            decrements / np.tile(reach, len(self.study.survey.countries))[:, None],
            self._effects(theta[:size], scalar["tau"])[: len(self.parts["effect"])],
        ]
        if self.process is not None:
            fresh = rng.standard_normal(
                (len(self.process.known) - len(whitened) + 1, kept.shape[1])
            )
            whitened = np.vstack([whitened, scalar["sigma_gp"] * fresh[1:]])
            parts += [self.process.root @ whitened, fresh[:1]]
        return np.vstack(parts)

    def theta(self, stored: Floats) -> Floats:
        """The coefficients of the covariates' own columns."""
        return np.linalg.solve(self._theta[1], stored[self.place["theta"]])

    def value_set(self, stored: Floats) -> ValueSet:
        effect = stored[self.place["effect"]]
        countries = len(self.study.survey.countries)
        return ValueSet(
            self.model.trend,
            self.process,
            np.array([country for country, _ in self.study.groups]),
            stored[self.place["decrements"]].reshape(countries, -1, stored.shape[1]),
            effect if len(effect) else self._effects(self.theta(stored), stored[0]),
            stored[self.place["deviations"]],
            stored[0],
        )

    def derive(self, places: Ints, stored: Floats) -> Floats:
        state, column = np.divmod(places, len(self.study.groups) + len(self.compared))
        distinct, state = np.unique(state, return_inverse=True)
        found = self.value_set(stored).utilities(self.states[distinct], stored[-1])
        if self.compared:
            differences = found[:, self.compared] - found[:, [self.study.reference]]
            found = np.concatenate([found, differences], axis=1)
        return found[state, column]
