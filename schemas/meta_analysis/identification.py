"""Checks and warnings that need the whole model: what the network can and cannot estimate."""

import numpy as np

from schemas.base import MAX_STORED_VALUES
from schemas.faults import Faults, shown
from schemas.meta_analysis.evidence import Evidence
from schemas.meta_analysis.freedom import freedom_of, ties
from schemas.meta_analysis.terms import pooled_classes
from schemas.results import Notice


def check_model(evidence: Evidence, faults: Faults) -> None:
    options, network = evidence.options, evidence.network
    _check_treatment_priors(evidence, faults)
    with faults.caused_by("unidentified"):
        _check_covariates(evidence, faults)
    for at, setting in enumerate(options.settings if evidence.regressors else []):
        for problem in evidence.setting_faults(setting):
            faults.add(("at", at) if isinstance(options.at, list) else ("at",), problem)
    if options.better is not None and options.consistency != "ume" and not faults.found:
        apart, anchor = evidence.outside(evidence.left_by_priors)
        for name in apart:
            reason = evidence.why_unusable(name, anchor)
            with faults.caused_by("unidentified"):
                faults.add(("better",), f"The treatments cannot be ranked. {reason}")

    quantities = len(evidence.terms.names) + len(network.study) + 1
    most = MAX_STORED_VALUES // quantities
    for field in ("ess", "min_draws"):
        if getattr(options.sampling, field) > most:
            limit = f"With {quantities:,} quantities to store, the limit is {most:,} draws."
            faults.add(("sampling", field), limit)


def _check_treatment_priors(evidence: Evidence, faults: Faults) -> None:
    reference, *others = evidence.network.treatments
    pooled = pooled_classes(evidence.options.classes, evidence.class_of)
    for name in evidence.options.priors.treatments:
        if name not in others:
            faults.add(
                ("priors", "treatments", name),
                f"A prior is for an effect against the reference, {reference!r}, so it must name "
                f"one of {others}.",
            )
        elif evidence.class_of.get(name) in pooled:
            faults.add(("priors", "treatments", name), "Its class gives this treatment its prior.")


def _check_covariates(evidence: Evidence, faults: Faults) -> None:
    if not evidence.regressors:
        return
    terms, observed = evidence.terms, evidence.network.outcomes.observed
    # What would stay free even if every arm were informative.
    freedom = freedom_of(evidence.network, terms, observed, observed, ties(terms))
    columns = [covariate.column for covariate in evidence.options.covariates]
    refused: dict[str, list[str]] = {}
    for regressor, slopes in zip(terms.regressors, terms.slopes, strict=True):
        if (free := freedom.frees(slopes)).any():
            names = [evidence.network.treatments[t] for t in np.flatnonzero(free)]
            refused[regressor.covariate.column] = names
    for column, treatments in refused.items():
        at = columns.index(column)
        separate = evidence.options.covariates[at].interaction in ("independent", "class")
        others = [name for name in refused if name != column]
        faults.add(
            ("covariates", at),
            f"The network cannot identify the covariate {shown(column)}"
            + f" for {treatments}" * separate
            + ": it does not vary enough between the studies of a comparison"
            + f", apart from {others}" * bool(others)
            + ". Leave it out"
            + ", or give it a common interaction" * separate
            + ".",
        )


def model_warnings(evidence: Evidence) -> list[Notice]:
    options, freedom = evidence.options, evidence.left_by_data
    warnings = []
    if options.consistency == "ume":
        loose = freedom.frees(np.eye(len(evidence.terms.names)))
        subjects = [name for name, free in zip(evidence.terms.names, loose, strict=True) if free]
    else:
        apart, anchor = evidence.outside(freedom)
        subjects = [f"the effect of {name!r} against {anchor!r}" for name in apart]
        slopes = zip(evidence.terms.regressors, evidence.terms.slopes, strict=True)
        subjects += [
            f"the slope of {each.name!r}" for each, slope in slopes if freedom.frees(slope).any()
        ]
    warnings += [
        Notice(
            code="effect_decided_by_prior",
            message=(
                f"The prior, not the data, decides the size of {subject}: the arms that inform it "
                "have no events, or only events."
            ),
        )
        for subject in subjects
    ]
    if options.better is not None and (why := evidence.why_no_ranks):
        warnings.append(Notice(code="no_ranks", message=why))
    beyond = [
        sentence
        for setting in ({}, *options.settings)
        for regressor in evidence.regressors
        for sentence in evidence.beyond_data(regressor, regressor.value_at(setting))
    ]
    warnings += [
        Notice(code="extrapolation", message=sentence) for sentence in dict.fromkeys(beyond)
    ]
    if doubled := _doubled_studies(evidence):
        message = (
            f"Each treatment has several arms in {doubled[:20]}, and all are compared as if "
            "randomised together. If those are separate trials or cohorts, name them apart."
        )
        warnings.append(Notice(code="repeated_arms", message=message))
    if options.consistency == "node_split" and not any(evidence.splittable()):
        message = (
            "No comparison has both direct evidence and independent indirect evidence, as the "
            "network has no loop of separate studies. So there is nothing to split."
        )
        warnings.append(Notice(code="nothing_to_split", message=message))
    return warnings


def _doubled_studies(evidence: Evidence) -> list[str]:
    """A factorial trial can look like this, and so do two trials of one name."""
    network, options = evidence.network, evidence.options
    if any(each.level == "arm" for each in options.covariates):
        return []
    arms = np.zeros(network.holds.shape, np.int64)
    np.add.at(arms, (network.study, network.treatment), 1)
    ungrouped = ~np.isin(network.treatments, list(options.groups))
    doubled = ((arms > 1) & ungrouped | (arms == 0)).all(axis=1)
    return [network.studies[at] for at in np.flatnonzero(doubled)]
