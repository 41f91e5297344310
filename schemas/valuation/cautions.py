"""What a user should know about a survey that can nonetheless be fitted."""

from collections.abc import Iterator

import numpy as np

from schemas.frame import Frame
from schemas.results import Notice
from schemas.valuation.codes import distinct
from schemas.valuation.spec import ValuationSpec
from schemas.valuation.study import Model, Study
from schemas.valuation.systems import FULL_HEALTH

_FEW = 5
_FAR_BELOW_DEAD = -8


def cautions(
    spec: ValuationSpec, frame: Frame, study: Study, model: Model, comparator: Model | None
) -> list[Notice]:
    found = [*_of_rows(study), *_of_priors(study, model)]
    weights = [header for header in frame.headers if "weight" in header.casefold()]
    if spec.columns.weight is None and (
        unused := [h for h in weights if h not in study.survey.traits]
    ):
        message = f'If it holds survey weights, set "columns": {{"weight": "{unused[0]}"}}.'
        found.append(("weights_unused", f"The column {unused[0]!r} is not used. {message}"))
    if len(study.held_out) and comparator is None:
        message = "The states that remain do not determine the other method's predictions."
        found.append(("no_comparator", message))
    return [Notice(code=code, message=message) for code, message in found]


def _of_rows(study: Study) -> Iterator[tuple[str, str]]:
    survey = study.survey
    if (full := survey.state == FULL_HEALTH).any():
        yield (
            "full_health_valued",
            f"Full health is 1 by definition, so its {full.sum():,} valuations (mean "
            f"{survey.value[full].mean():.3f}) are not fitted.",
        )
    if repeats := ((np.diff(survey.respondent) == 0) & (np.diff(survey.state) == 0)).sum():
        yield (
            "repeated_valuations",
            f"{repeats:,} rows repeat a respondent and state, and count as separate answers. "
            "Check that no rows are duplicated and no id is shared.",
        )
    if far := (survey.value < _FAR_BELOW_DEAD).sum():
        yield (
            "values_far_below_dead",
            f"{far:,} values are below {_FAR_BELOW_DEAD}, and will dominate the means. Values "
            "worse than dead are usually bounded at -1 first.",
        )


def _of_priors(study: Study, model: Model) -> Iterator[tuple[str, str]]:
    survey = study.survey
    if (study.answers > 1).sum() < _FEW:
        yield (
            "tau_decided_by_prior",
            f"Fewer than {_FEW} respondents valued several states, so the prior largely decides "
            "how much respondents differ (tau), and with it the intervals.",
        )
    if model.gp and len(study.valued) - len(model.trend.names()) < _FEW:
        yield (
            "sigma_gp_decided_by_prior",
            "Hardly more states are valued than the trend has terms, so the prior largely decides "
            "how far unvalued states may lie from it (sigma_gp).",
        )
    if terms := model.trend.undetermined(study.valued):
        yield (
            "utilities_decided_by_prior",
            f"The {len(study.valued)} fitted states do not determine the decrements {terms}, so "
            "the prior decides the utilities that are marked decided_by_prior.",
        )
        return
    system = study.system
    short = model.trend.worst_valued(study.valued) + 1 < system.levels
    if dimensions := np.array(system.dimensions)[short].tolist():
        yield (
            "utilities_decided_by_prior",
            f"No fitted state has the worst level of {dimensions}, "
            "so the utilities marked decided_by_prior are extrapolated. Check `system`.",
        )
    for at, name in enumerate(survey.countries if len(survey.countries) > 1 else ()):
        states = distinct(survey.state[study.used & (survey.country == at)[survey.respondent]])
        if terms := model.trend.undetermined(states):
            yield (
                "country_decided_by_prior",
                f"The states valued in {name!r} do not determine its decrements {terms}. They come "
                "from the other countries, through priors.country_shift.",
            )
