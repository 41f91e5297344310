"""The covariates of respondents' effects as a matrix, in a form that favours no label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from schemas.results import Floats
from schemas.valuation.survey import Covariate, Survey, Trait

MAX_TERMS = 100


def contrasts(count: int) -> Floats:
    """`[group, contrast]`, Helmert's. Independent coefficients with an SD of 1 give every
    difference between two groups an SD of 1, and the groups a mean of 0."""
    group, contrast = np.ogrid[:count, 1:count]
    signs = (group < contrast) - contrast * (group == contrast)
    return signs / np.sqrt(2 * contrast * (contrast + 1))


@dataclass(frozen=True)
class _Term:
    covariate: Covariate
    trait: Trait

    def _raw(self, values: Floats) -> Floats:
        if self.trait.categories is not None:
            return 2 * contrasts(len(self.trait.categories))[values.astype(np.int64)]
        return (values[:, None] - self.trait.values.mean()) ** self.covariate.power

    def _unit(self) -> float:
        return 1.0 if self.trait.categories else float(self._raw(self.trait.values).std()) or 1.0

    def columns(self, values: Floats) -> Floats:
        return (self._raw(values) - self._raw(self.trait.values).mean(axis=0)) / self._unit()

    def reported(self) -> tuple[list[str], Floats]:
        """Coefficients per raw unit, or against the first category, as sums of the columns'."""
        column, power, categories = (
            self.covariate.column,
            self.covariate.power,
            self.trait.categories,
        )
        if categories is None:
            return [column + f"^{power}" * (power > 1)], np.array([[1 / self._unit()]])
        each = self._raw(np.arange(len(categories), dtype=float))
        return [f"{column}={name}" for name in categories[1:]], each[1:] - each[0]


class Effects:
    """The first columns are the countries' own, if `country_effect`; the covariates' follow."""

    def __init__(self, survey: Survey, covariates: Sequence[Covariate], country_effect: bool):
        self._survey = survey
        self._terms = [_Term(each, survey.traits[each.column]) for each in covariates]
        self._between = contrasts(len(survey.countries))
        self._by_country = np.column_stack([np.ones(len(self._between)), self._between])
        self.country_columns = self._between.shape[1] if country_effect else 0
        self.size = self.country_columns + sum(
            len(term.reported()[0]) * (len(self._between) if term.covariate.by_country else 1)
            for term in self._terms
        )

    def _uncentred(self, profile: Mapping[str, float]) -> Floats:
        country = self._survey.country
        blocks = [self._between[country, : self.country_columns]]
        for term in self._terms:
            values = term.trait.values
            if term.covariate.column in profile:
                values = np.full(len(values), profile[term.covariate.column])
            block = term.columns(values)
            if term.covariate.by_country:
                block = self._by_country[country, :, None] * block[:, None]
            blocks.append(block.reshape(len(country), -1))
        return np.hstack(blocks)

    def matrix(self, profile: Mapping[str, float] | None = None) -> Floats:
        """`[respondent, column]`, centred on the survey, with everyone given `profile`'s values."""
        actual = self._uncentred({})
        return (self._uncentred(profile) if profile else actual) - actual.mean(axis=0)

    def reported(self, reference: int) -> tuple[list[str], Floats]:
        """The coefficients that a user reads: names, and weights `[name, column]`."""
        countries = self._survey.countries
        parts: list[tuple[list[str], Floats]] = []
        if self.country_columns:
            others = [at for at in range(len(countries)) if at != reference]
            against = self._between[others] - self._between[reference]
            parts.append(([f"country={countries[at]}" for at in others], against))
        for term in self._terms:
            names, weights = term.reported()
            if term.covariate.by_country and len(countries) > 1:
                names = [f"{country}, {name}" for country in countries for name in names]
                weights = np.kron(self._by_country, weights).astype(float)
            parts.append((names, weights))
        all_weights, at = np.zeros((self.size, self.size)), 0
        for names, weights in parts:
            all_weights[at : at + len(names), at : at + len(names)] = weights
            at += len(names)
        return [name for names, _ in parts for name in names], all_weights
