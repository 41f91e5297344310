"""Every check of a valuation, and filling in its defaults."""

from dataclasses import dataclass, replace

import numpy as np

from schemas.base import MAX_STORED_VALUES, Checked
from schemas.faults import Faults, shown
from schemas.frame import read_table
from schemas.reading.labels import clean_label, label_of
from schemas.valuation.cautions import cautions
from schemas.valuation.effects import MAX_TERMS, Effects
from schemas.valuation.spec import ValuationSpec
from schemas.valuation.states import listed_states
from schemas.valuation.study import Model, Study
from schemas.valuation.survey import Survey, read_survey
from schemas.valuation.systems import FULL_HEALTH, System, system_of

MAX_VALUED_STATES = 1000
MAX_COEFFICIENTS = 1500
MAX_UTILITY_ROWS = 400_000
RESIDUALS_BY_DEFAULT = 200_000


@dataclass(frozen=True)
class Valuation:
    study: Study
    model: Model
    comparator: Model | None
    """The other method, if there are held-out states and the rest determine it."""


def check_valuation(spec: ValuationSpec) -> Checked[ValuationSpec, Valuation]:
    faults, system = Faults(), system_of(spec.system)
    _check_options(spec, system, faults)
    held_out = listed_states(system, spec.holdout, ("holdout",), faults)
    chosen = spec.states and listed_states(system, spec.states, ("states",), faults)
    frame = read_table(spec.data, ("data",), faults)
    survey = None if frame is None else read_survey(frame, system, spec.columns, spec.covariates)
    if survey is not None:
        if survey.countries == (None,):
            survey = replace(survey, countries=(spec.reference_country,))
        reference = _reference(spec, survey, faults)
        profiles = _profiles(spec, survey, faults)
        study = Study(system, survey, reference, held_out, chosen, profiles)  # type: ignore[arg-type]
        _check_coverage(study, faults)
        _check_covariates(spec, survey, faults)
    faults.raise_if_any()
    assert frame is not None

    model = study.model(spec, gp=spec.method == "gp")
    _check_priors(spec, model, faults)
    _check_size(spec, study, model, faults)
    faults.raise_if_any()
    comparator = study.model(spec, gp=not model.gp) if len(held_out) else None
    if comparator is not None and comparator.trend.decided_by_prior(study.valued, held_out).any():
        comparator = None
    valuation = Valuation(study, model, comparator)
    resolved = _resolved(spec, valuation)
    read = {
        "valuations": int(study.used.sum()),
        "respondents": len(study.survey.respondents),
        "countries": [name for name in study.survey.countries if name is not None],
        "reference_country": resolved.reference_country,
        "states_valued": len(study.valued),
        "states_reported": len(study.reported) + 1,
        "held_out": system.labels(held_out),
        "covariates": model.effects.reported(study.reference)[0],
        "priors": model.priors.model_dump(exclude_none=True),
    }
    return Checked(resolved, valuation, read, cautions(spec, frame, study, model, comparator))


def _resolved(spec: ValuationSpec, valuation: Valuation) -> ValuationSpec:
    study, traits = valuation.study, valuation.study.survey.traits
    update: dict[str, object] = {
        "reference_country": study.survey.countries[study.reference],
        "priors": valuation.model.priors,
        "covariates": [
            each.model_copy(
                update={"type": "category" if traits[each.column].categories else "number"}
            )
            for each in spec.covariates
        ],
    }
    if spec.residuals is None:
        update["residuals"] = bool(study.used.sum() <= RESIDUALS_BY_DEFAULT)
    for model in filter(None, (valuation.model, valuation.comparator)):
        if model.roughness is None:
            update["n3"] = model.trend.n3
        else:
            update["error_sd"] = spec.error_sd or "by_respondent"
            update["trend"] = "bent" if model.trend.levels else "linear"
            update["roughness"] = list(model.roughness)
    return spec.model_copy(update=update)


def _check_options(spec: ValuationSpec, system: System, faults: Faults) -> None:
    # With held-out states both methods are fitted, so the options of both apply.
    foreign = ("n3",) if spec.method == "gp" else ("error_sd", "trend", "roughness")
    for name in () if spec.holdout else foreign:
        if getattr(spec, name) is not None:
            faults.add((name,), f"The {spec.method} method has no {name}. Remove one or the other.")
    if spec.roughness is not None and len(spec.roughness) != len(system.levels):
        faults.add(("roughness",), f"Give one for each of {list(system.dimensions)}.")


def _reference(spec: ValuationSpec, survey: Survey, faults: Faults) -> int:
    if spec.reference_country is None:
        return int(np.bincount(survey.country).argmax())
    for name in (spec.reference_country, clean_label(spec.reference_country)):
        if name in survey.countries:
            return survey.countries.index(name)
    faults.add(
        ("reference_country",),
        f"{shown(spec.reference_country)} is not among the countries: {list(survey.countries)}.",
    )
    return 0


def _profiles(spec: ValuationSpec, survey: Survey, faults: Faults) -> dict[str, dict[str, float]]:
    profiles: dict[str, dict[str, float]] = {}
    for name, given in sorted(spec.profiles.items()):
        values = profiles[name] = {}
        if not given:
            faults.add(("profiles", name), "A profile gives the value of at least one covariate.")
        for column, value in given.items():
            loc, trait = ("profiles", name, column), survey.traits.get(column)
            if trait is None:
                faults.add(loc, f"{shown(column)} is not among the covariates: {[*survey.traits]}.")
            elif trait.categories is not None:
                if label_of(value) in trait.categories:
                    values[column] = trait.categories.index(label_of(value))
                else:
                    faults.add(loc, f"{column} must be one of {list(trait.categories)}.")
            elif isinstance(value, str):
                faults.add(loc, f"{column} must be a number, not {shown(value)}.")
            else:
                low, high = trait.values.min(), trait.values.max()
                if not low - (high - low) / 2 <= value <= high + (high - low) / 2:
                    faults.add(loc, f"{value:g} is far outside the survey's {low:g} to {high:g}.")
                values[column] = value
    return profiles


def _check_coverage(study: Study, faults: Faults) -> None:
    survey, system = study.survey, study.system
    if FULL_HEALTH in study.held_out:
        faults.add(("holdout",), "Full health is 1 by definition, so it cannot be held out.")
    for state in system.labels(
        np.setdiff1d(study.held_out, np.r_[FULL_HEALTH, survey.state[~study.used]])
    ):
        faults.add(("holdout",), f"Nobody valued {state}, so there is nothing to hold out.")
    for at, name in enumerate(survey.countries):
        where = "The survey" if name is None else shown(name)
        if np.count_nonzero(study.answers[survey.country == at]) < 2:
            faults.add(
                ("data",),
                f"{where} needs at least two respondents who valued a state that is neither full "
                "health nor held out.",
            )
        if not survey.weight[survey.country == at].any():
            faults.add(("columns", "weight"), f"{where} has no weight above 0.")
    if study.used.any() and np.ptp(survey.value[study.used]) == 0:
        faults.add(("data",), "Every value is the same, so the states cannot be told apart.")
    if len(study.valued) > MAX_VALUED_STATES:
        faults.add(
            ("data",),
            f"{len(study.valued):,} different states are valued; the limit is "
            f"{MAX_VALUED_STATES:,}.",
        )


def _check_covariates(spec: ValuationSpec, survey: Survey, faults: Faults) -> None:
    earlier_faults = len(faults.found)
    countries = range(len(survey.countries))
    if not spec.covariates and any(np.ptp(survey.weight[survey.country == c]) for c in countries):
        faults.add(
            ("columns", "weight"),
            "Weights act by averaging over covariates, so without any they would change nothing. "
            "List the columns that the weights were made from in covariates, or the weight itself.",
        )
    seen = set()
    for place, covariate in enumerate(spec.covariates):
        trait, loc, name = survey.traits[covariate.column], ("covariates", place), covariate.column
        kind = "category" if trait.categories else "number"
        if np.ptp(trait.values) == 0:
            faults.add(loc, f"{name} is the same for every respondent. Leave it out.")
        elif np.abs(trait.values).max() > 1e30:
            faults.add(loc, f"{name} has values beyond 1e30. Rescale it.")
        elif covariate.type not in (None, kind):
            faults.add(loc, f"{name} cannot be both a number and a category.")
        elif trait.categories and covariate.power > 1:
            faults.add(loc, f"{name} holds categories, which have no powers.")
        elif (name, covariate.power) in seen:
            faults.add(loc, f"{name} is listed twice. by_country includes the common effect.")
        seen.add((name, covariate.power))
    if len(faults.found) > earlier_faults or not spec.covariates:
        return
    effects = Effects(survey, spec.covariates, country_effect=True)
    if effects.size > MAX_TERMS:
        faults.add(("covariates",), f"These have {effects.size} terms; the limit is {MAX_TERMS}.")
        return
    matrix = effects.matrix()
    values, vectors = np.linalg.eigh(matrix.T @ matrix / len(matrix))
    names, weights = effects.reported(0)
    weights /= np.abs(weights).max(axis=1, keepdims=True)
    tied = np.square(weights @ vectors[:, values < 1e-10]).sum(axis=1) > 1e-8
    if tied.any():
        faults.add(
            ("covariates",),
            f"The survey cannot tell apart the effects of {np.array(names)[tied].tolist()}: one "
            "follows from the others, or does not vary in a country. Leave one out.",
        )


def _check_priors(spec: ValuationSpec, model: Model, faults: Faults) -> None:
    for name, prior in spec.priors:
        if prior is not None and getattr(model.priors, name) is None:
            faults.add(("priors", name), f"This model has no {name}, so it takes no prior for it.")


def _check_size(spec: ValuationSpec, study: Study, model: Model, faults: Faults) -> None:
    countries = len(study.survey.countries)
    states = study.system.size if study.chosen is None else len(study.reported) + 1
    rows = states * (len(study.groups) + countries - 1)
    if rows > MAX_UTILITY_ROWS:
        faults.add(
            ("states",),
            f"{states:,} states would give {rows:,} utilities and differences; the limit is "
            f"{MAX_UTILITY_ROWS:,}. List the states to report in states.",
        )
        return
    coefficients = countries * len(model.trend.names())
    if coefficients > MAX_COEFFICIENTS:
        message = f"The countries have {coefficients:,} decrements between them; the limit is "
        faults.add(("data",), f"{message}{MAX_COEFFICIENTS:,}.")
    columns = coefficients + model.effects.size + (len(study.stored) + 1) * (len(study.groups) + 1)
    draws = max(spec.sampling.min_draws, 2 * spec.sampling.ess)
    if columns * draws > MAX_STORED_VALUES:
        faults.add(
            ("sampling",),
            f"About {draws:,} draws of {columns:,} quantities pass the limit of "
            f"{MAX_STORED_VALUES:,} stored values. Ask for fewer draws, states or profiles.",
        )
