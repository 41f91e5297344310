"""How well a fit agrees with single valuations: its deviance and residuals."""

from collections.abc import Callable

import numpy as np

from models.valuation.additive import additive
from models.valuation.fit import Fit
from models.valuation.likelihood import Likelihood
from models.valuation.multiplicative import multiplicative
from schemas.results import Floats, Row

_DRAWS = 200
"""For the mean deviance, each of which costs a pass over the survey."""
_BIN_EDGES = np.arange(-4, 4.1, 0.25)


def valuation_tables(fit: Fit, listed: bool, between: Callable[[], None]) -> dict[str, list[Row]]:
    """Every residual is given if `listed`, and otherwise only their histogram."""
    layout, data = fit.layout, fit.data
    study, survey = layout.study, layout.study.survey
    some = np.linspace(0, fit.stored.shape[1] - 1, _DRAWS).astype(np.int64)
    disutility, theta, spreads = _points(fit)
    covariates = data.covariates - layout.model.gp * data.country_means[survey.country]
    marginal = multiplicative if layout.model.gp else additive

    def likelihood(disutility: Floats, theta: Floats, spreads: Floats) -> Likelihood:
        between()
        expected = covariates[:, : len(theta)] @ theta
        return marginal(disutility, expected, spreads, data.starts, data.cell, data.loss)

    mean_log = np.mean([likelihood(disutility[at], theta[at], spreads[at]).log for at in some])
    disutility, theta, spreads = (part.mean(axis=0) for part in (disutility, theta, spreads))
    at_mean = likelihood(disutility, theta, spreads)
    resdev = float(len(data.loss) * np.log(2 * np.pi) - 2 * mean_log)
    pd = float(2 * (at_mean.log - mean_log))

    who, value = survey.respondent[study.used], survey.value[study.used]
    effect, own = at_mean.effects[:, who]
    loss = disutility[data.cell] * effect if layout.model.gp else disutility[data.cell] - effect
    residual = loss - data.loss
    standardised = residual / (spreads[0] * np.exp(spreads[2] * own))
    counts = np.bincount(np.searchsorted(_BIN_EDGES, standardised), minlength=len(_BIN_EDGES) + 1)
    edges = [None, *_BIN_EDGES.tolist(), None]
    tables: dict[str, list[Row]] = {
        "fit": [{"data_points": len(value), "resdev": resdev, "pd": pd, "dic": resdev + pd}],
        "residual_histogram": [
            {"lower": lower, "upper": upper, "n": n}
            for lower, upper, n in zip(edges, edges[1:], counts.tolist(), strict=False)
        ],
    }
    if listed:
        states = np.array(study.system.labels(study.valued), object)
        tables["residuals"] = _residual_rows(
            np.array(survey.respondents, object)[who],
            np.array(survey.countries, object)[survey.country[who]],
            states[data.cell % len(states)],
            value,
            *(each.round(6) for each in (1 - loss, residual, standardised)),
        )
    return tables


def _points(fit: Fit) -> tuple[Floats, Floats, Floats]:
    """What the likelihood takes, `[draw, ...]`.

    A country's typical multiplier goes into its disutilities, as the data fix only their product.
    """
    layout, stored = fit.layout, fit.stored
    scalar = dict(zip(layout.parts["scalars"], stored, strict=False))
    spreads = [scalar["sigma"], scalar["tau"], scalar.get("kappa", 0 * scalar["tau"])]
    value_set, valued, theta = layout.value_set(stored), layout.study.valued, layout.theta(stored)
    disutility = layout.model.trend.design(valued) @ value_set.decrements
    if layout.model.gp:
        disutility -= value_set.deviations[: len(valued)]
        disutility *= np.exp(fit.data.country_means[:, : len(theta)] @ theta)[:, None]
    by_cell = disutility.reshape(-1, stored.shape[1])
    return np.ascontiguousarray(by_cell.T), theta.T, np.column_stack(spreads)


def _residual_rows(*columns: np.ndarray) -> list[Row]:
    return [  # Spelt out, as this is faster than zipping and there may be millions.
        {
            "respondent": respondent,
            "country": country,
            "state": state,
            "observed": observed,
            "predicted": predicted,
            "residual": residual,
            "standardised": standardised,
        }
        for respondent, country, state, observed, predicted, residual, standardised in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]
