"""How well a fit agrees with the survey: state means, held-out states and single valuations."""

from dataclasses import dataclass

import numpy as np

from models.valuation.additive import additive
from models.valuation.fit import Fit
from models.valuation.multiplicative import multiplicative
from schemas.results import Bools, Floats, Ints, Row
from schemas.valuation.study import Study

_BIN_EDGES = np.arange(-4, 4.1, 0.25)


@dataclass(frozen=True)
class Observed:
    """For each country and state with valuations, their weighted mean."""

    country: Ints
    state: Ints
    n: Ints
    mean: Floats
    se: Floats
    """NaN for a single valuation."""

    @classmethod
    def of(cls, study: Study, rows: Bools) -> "Observed":
        survey = study.survey
        rows = rows & (survey.weight[survey.respondent] > 0)
        who, value = survey.respondent[rows], survey.value[rows]
        states, state = np.unique(survey.state[rows], return_inverse=True)
        cells, cell = np.unique(survey.country[who] * len(states) + state, return_inverse=True)
        weight = survey.weight[who] / survey.weight.max()
        n, share = np.bincount(cell), weight / np.bincount(cell, weight)[cell]
        mean = np.bincount(cell, share * value)
        squares = np.bincount(cell, (share * (value - mean[cell])) ** 2)
        se = np.sqrt(squares * n / np.where(n > 1, n - 1, np.nan))
        return cls(cells // max(len(states), 1), states[cells % max(len(states), 1)], n, mean, se)

    def predicted(self, fit: Fit) -> tuple[Floats, Floats]:
        """The posterior mean and SD of each population mean."""
        summaries = fit.by_state[np.searchsorted(fit.layout.states, self.state), self.country]
        return summaries[:, 0], summaries[:, 1]


def observed_against_predicted(observed: Observed, fit: Fit, comparator: Fit | None) -> list[Row]:
    study = fit.layout.study
    columns = {
        "country": [study.survey.countries[at] for at in observed.country],
        "state": study.system.labels(observed.state),
        "n": observed.n.tolist(),
        "observed": observed.mean.tolist(),
        "observed_se": _defined(observed.se),
    }
    for prefix, each in (("", fit), ("comparator_", comparator)):
        if each is not None:
            mean, sd = observed.predicted(each)
            columns |= {f"{prefix}predicted": mean.tolist(), f"{prefix}sd": sd.tolist()}
    return _rows(columns)


def accuracy(scope: str, observed: Observed, fit: Fit) -> Row:
    mean, sd = observed.predicted(fit)
    error = mean - observed.mean
    standardised = (error / np.hypot(sd, observed.se))[observed.n > 1]
    some = len(error) > 0
    return {
        "scope": scope,
        "method": fit.layout.model.method,
        "means": len(error),
        "rmse": float(np.sqrt(np.mean(error**2))) if some else None,
        "mean_error": float(error.mean()) if some else None,
        "largest_error": float(np.abs(error).max()) if some else None,
        "within_95": float((np.abs(standardised) < 1.96).mean()) if len(standardised) else None,
    }


def residual_tables(fit: Fit, listed: bool) -> dict[str, list[Row]]:
    study, survey = fit.layout.study, fit.layout.study.survey
    who, value = survey.respondent[study.used], survey.value[study.used]
    fitted, sd = _fitted_valuations(fit, who)
    standardised = (value - fitted) / sd
    counts = np.bincount(np.searchsorted(_BIN_EDGES, standardised), minlength=len(_BIN_EDGES) + 1)
    edges = [None, *_BIN_EDGES.tolist(), None]
    tables = {
        "residual_histogram": _rows({"lower": edges[:-1], "upper": edges[1:], "n": counts.tolist()})
    }
    if listed:
        countries = np.array(survey.countries, object)[survey.country[who]]
        states = np.array(study.system.labels(study.valued), object)
        columns = (
            np.array(survey.respondents, object)[who],
            countries,
            states[fit.data.cell % len(states)],
            value,
            *(each.round(6) for each in (fitted, value - fitted, standardised)),
        )
        tables["residuals"] = [
            {
                "respondent": respondent,
                "country": country,
                "state": state,
                "observed": observed,
                "predicted": predicted,
                "residual": residual,
                "standardised": in_sds,
            }
            for respondent, country, state, observed, predicted, residual, in_sds in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ]
    return tables


def _fitted_valuations(fit: Fit, who: Ints) -> tuple[Floats, Floats]:
    """The mean and error SD of each, given its respondent's answers and the parameters' means."""
    layout, data = fit.layout, fit.data
    means = fit.stored.mean(axis=1, keepdims=True)
    scalar = dict(zip(layout.parts["scalars"], means[:, 0], strict=False))
    spreads = np.array([scalar["sigma"], scalar["tau"], scalar.get("kappa", 0.0)])
    value_set, valued = layout.value_set(means), layout.study.valued
    disutility = value_set.decrements[..., 0] @ layout.model.trend.design(valued).T
    if layout.model.gp:
        disutility -= value_set.deviations[: len(valued), 0]
    theta = layout.theta(means)[:, 0]
    given = (disutility.ravel(), data.covariates[:, : len(theta)] @ theta, spreads)
    likelihood = multiplicative if layout.model.gp else additive
    effect, own = likelihood(*given, data.starts, data.cell, data.loss).effects[:, who]
    of_cell = disutility.ravel()[data.cell]
    fitted = 1 - effect * of_cell if layout.model.gp else 1 - of_cell + effect
    return fitted, spreads[0] * np.exp(spreads[2] * own)


def _defined(values: Floats) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]


def _rows(columns: dict[str, list]) -> list[Row]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
