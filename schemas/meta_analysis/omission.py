"""A model without one of its studies, whose effects mean what the whole model's do."""

from collections import defaultdict
from dataclasses import replace

from schemas.faults import Fault, InvalidSpec, shown
from schemas.meta_analysis.covariates import Regressor
from schemas.meta_analysis.evidence import Evidence
from schemas.meta_analysis.options import MetaAnalysisOptions
from schemas.meta_analysis.terms import pooled_classes


def without_study(whole: Evidence, study: str) -> Evidence:
    """Raises `InvalidSpec` if the other studies cannot fit the model."""
    network = whole.network
    kept = [name != study for name in network.studies]
    present = {network.treatments[t] for t in network.holds[kept].any(axis=0).nonzero()[0]}
    options = whole.restricted(set(network.studies) - {study})
    # A covariate whose treatments have all gone must not pass to the others.
    covariates = [each for each in options.covariates if each.treatments]
    # Slopes, and so their priors, stay against the same category, though it is no longer commonest.
    bases = {it.covariate.column: it.categories[0] for it in whole.regressors if it.categories}
    covariates = [
        each.model_copy(update={"centre": bases.get(each.column, each.centre)})
        for each in covariates
    ]
    options = options.model_copy(update={"covariates": covariates})
    if not covariates:
        options = _without_priors(options, "beta")
    rest: Evidence = _with_classes_left(options, whole, present).check(lambda _: None).data
    return replace(rest, regressors=tuple(_centred_as(whole, each) for each in rest.regressors))


def _without_priors(options: MetaAnalysisOptions, *names: str) -> MetaAnalysisOptions:
    priors = options.priors.model_copy(update=dict.fromkeys(names))
    return options.model_copy(update={"priors": priors})


def _with_classes_left(
    options: MetaAnalysisOptions, whole: Evidence, present: set[str]
) -> MetaAnalysisOptions:
    """A class stays pooled, with the SD that it had, until it loses its last treatment."""
    if (classes := options.classes) is None:
        return options
    class_of = {name: group for name, group in whole.class_of.items() if name in present}
    sharing = defaultdict(list)
    for name, sd in pooled_classes(classes, whole.class_of).items():
        if name in class_of.values():
            sharing[sd].append(name)
    classes = classes.model_copy(update={"sd": list(sharing.values())})
    if not pooled_classes(classes, class_of):
        options = _without_priors(options, "class_mean", "class_sd")
    return options.model_copy(update={"classes": classes})


def _centred_as(whole: Evidence, regressor: Regressor) -> Regressor:
    """A spec can hold any centre but a mix of categories, which fewer studies would shift."""
    column = regressor.covariate.column
    before = [each for each in whole.regressors if each.covariate.column == column]
    if not regressor.categories or before[0].covariate.centre is not None:
        return regressor
    if lost := sorted(set(before[0].categories) - set(regressor.categories)):
        message = f"No other study has {lost} as its {shown(column)}."
        raise InvalidSpec([Fault(loc=("covariates",), message=message)])
    (centre,) = (each.centre for each in before if each.category == regressor.category)
    return replace(regressor, centre=centre)
