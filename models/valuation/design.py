"""A study and a model as the arrays that the density takes."""

import numpy as np

from models.inference.spread import shape_of
from models.valuation.data import Data
from models.valuation.process import Process
from schemas.results import Floats, Ints
from schemas.spread_priors import LogNormalSpread
from schemas.valuation.codes import ranked
from schemas.valuation.study import Model, Study

_IDLE_SPREAD = LogNormalSpread(dist="lognormal", meanlog=0, sdlog=0.1)


def data_of(study: Study, model: Model, process: Process | None) -> Data:
    """With no change of variables yet, beyond the parts that need no fit."""
    survey, priors, valued = study.survey, model.priors, len(study.valued)
    assert priors.sigma and priors.tau
    respondents, countries = len(survey.country), len(survey.countries)
    covariates = model.effects.matrix() if model.effects.size else np.zeros((respondents, 1))
    theta_sd = np.full(covariates.shape[1], priors.covariate.sd if priors.covariate else 1.0)
    if priors.country_effect:
        theta_sd[: model.effects.country_columns] = priors.country_effect.sd
    trend = model.trend.design(study.valued) / model.trend.reach()
    root = process.root[:valued, :valued] if process else np.zeros((valued, 1))
    spreads = (priors.sigma_gp or _IDLE_SPREAD, priors.sigma, priors.tau)
    cell = survey.country[survey.respondent[study.used]] * valued
    cell += ranked(survey.state[study.used])[1]
    unset = np.empty(0)
    return Data(
        starts=np.r_[0, study.answers.cumsum()],
        cell=cell,
        loss=1 - survey.value[study.used],
        switches=np.array([model.gp, priors.kappa is not None], float),
        covariates=covariates,
        trend=trend,
        root=np.ascontiguousarray(root),
        spread_shapes=np.array([shape_of(prior) for prior in spreads]),
        kappa_prior=np.array([priors.kappa.mean, priors.kappa.sd] if priors.kappa else [0.0, 1.0]),
        theta_sd=theta_sd,
        decrement_prior=_decrement_prior(model),
        country_means=np.array(
            [covariates[survey.country == country].mean(axis=0) for country in range(countries)]
        ),
        absorbed=_absorbed(trend, root, np.bincount(cell % valued)),
        sigma_gp_map=unset,
        axes=unset,
        centre=unset,
        firm=unset,
        loose=unset,
    )


def _decrement_prior(model: Model) -> Floats:
    priors, leading = model.priors, model.trend.leading
    return np.array(
        [
            (average.mean, average.sd, shift.sd if shift else 1.0)
            for average, shift, terms in (
                (priors.decrement, priors.country_shift, range(leading)),
                (priors.bend, priors.bend_shift, range(leading, len(model.trend.names()))),
            )
            if average is not None
            for _ in terms
        ]
    ).T


def _absorbed(trend: Floats, root: Floats, counts: Ints) -> Floats:
    """`[term, coordinate of the process]`: the trend that the data would take the process for."""
    weighted = trend.T * counts
    return np.linalg.solve(weighted @ trend + 0.1 * np.eye(len(weighted)), weighted @ root)
