"""A model without one of its studies, whose effects mean what the whole model's do."""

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
    """A class may lose its last treatment, or have only one left and so nothing to pool."""
    if (classes := options.classes) is None:
        return options
    class_of = {name: group for name, group in whole.class_of.items() if name in present}
    if isinstance(classes.sd, list):
        sharing = [[name for name in each if name in class_of.values()] for each in classes.sd]
        classes = classes.model_copy(update={"sd": sharing})
    if not pooled_classes(classes, class_of):
        options = _without_priors(options, "class_mean", "class_sd")
    return options.model_copy(update={"classes": classes})


def _centred_as(whole: Evidence, regressor: Regressor) -> Regressor:
    """A spec can hold any centre but a mix of categories, which fewer studies would shift."""
    column = regressor.covariate.column
    if not regressor.categories or regressor.covariate.centre is not None:
        return regressor
    before = [each for each in whole.regressors if each.covariate.column == column]
    if lost := sorted(set(before[0].categories) - set(regressor.categories)):
        message = f"No other study has {lost} as its {shown(column)}."
        raise InvalidSpec([Fault(loc=("covariates",), message=message)])
    shares = {each.category: each.centre for each in before}
    return replace(regressor, centre=shares.get(regressor.category, 1 - sum(shares.values())))
