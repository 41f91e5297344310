"""How well a fit agrees with the observed means of states, fitted or held out."""

from dataclasses import dataclass

import numpy as np

from models.valuation.fit import Fit
from schemas.results import Bools, Floats, Ints, Notice, Row
from schemas.valuation.codes import ranked
from schemas.valuation.study import Study

_ENOUGH_ANSWERS, _MOST_MISSED = 30, 0.25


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
        who, value = survey.respondent[rows], survey.value[rows]
        states, state = ranked(survey.state[rows])
        cells, cell = ranked(survey.country[who] * len(states) + state)
        weight = survey.weight[who] / survey.weight.max()
        n, share = np.bincount(cell), weight / np.bincount(cell, weight)[cell]
        mean = np.bincount(cell, share * value)
        squares = np.bincount(cell, (share * (value - mean[cell])) ** 2)
        se = np.sqrt(squares * n / np.where(n > 1, n - 1, np.nan))
        return cls(cells // len(states), states[cells % len(states)], n, mean, se)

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
        "observed_se": [None if np.isnan(se) else se for se in observed.se.tolist()],
    }
    for prefix, each in (("", fit), ("comparator_", comparator)):
        if each is not None:
            mean, sd = observed.predicted(each)
            columns |= {f"{prefix}predicted": mean.tolist(), f"{prefix}sd": sd.tolist()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def misfit_warnings(fitted: list[Row]) -> list[Notice]:
    """The process can follow any means, so missing them shows that respondents are mismodelled."""
    firm = [row for row in fitted if row["n"] >= _ENOUGH_ANSWERS]
    missed = [
        error
        for row in firm
        if abs(error := row["predicted"] - row["observed"])
        > 1.96 * np.hypot(row["sd"], row["observed_se"])
    ]
    if len(missed) <= 1 + _MOST_MISSED * len(firm):
        return []
    message = (
        f"{len(missed)} of {len(firm)} observed means lie outside their 95% predictive limits, and "
        f"the fit is {np.mean(missed):+.3f} from them on average. Respondents' effects may be far "
        "from lognormal, as when values are bounded and few valued the worst state, which biases "
        'every utility. Compare the table fitted with that of "method": "additive".'
    )
    return [Notice(code="observed_means_missed", message=message)]


def accuracy(scope: str, observed: Observed, fit: Fit) -> Row:
    mean, sd = observed.predicted(fit)
    error = mean - observed.mean
    standardised = (error / np.hypot(sd, observed.se))[observed.n > 1]
    return {
        "scope": scope,
        "method": fit.layout.model.method,
        "means": len(error),
        "rmse": float(np.sqrt(np.mean(error**2))),
        "mean_error": float(error.mean()),
        "largest_error": float(np.abs(error).max()),
        "within_95": float((np.abs(standardised) < 1.96).mean()) if len(standardised) else None,
    }
