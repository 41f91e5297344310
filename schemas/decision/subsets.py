"""The model that the `study` summary fits to some of a source's studies alone."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from schemas.decision.covariates import Covariates
from schemas.faults import InvalidSpec
from schemas.meta_analysis.covariates import as_category
from schemas.meta_analysis.evidence import Evidence
from schemas.meta_analysis.options import BASELINE_RISK, Classes, Covariate, MetaAnalysisOptions


def treatments_in(evidence: Evidence, studies: Collection[str]) -> set[str]:
    """Those that the studies observed, which an arm added for its baseline was not."""
    network = evidence.network
    arms = np.isin(network.studies, list(studies))[network.study] & network.outcomes.observed
    return {network.treatments[code] for code in network.treatment[arms]}


def subset_model(
    evidence: Evidence, studies: Sequence[str], random: bool, at: Covariates | None
) -> MetaAnalysisOptions:
    """Class effects and exchangeable baselines go, as a few studies cannot estimate their SDs.

    Without `at` the studies are the setting, so covariates go too. With it, each in turn stays if
    these studies can identify it.
    """
    options, present = evidence.options, treatments_in(evidence, studies)
    restricted = evidence.restricted(studies)
    anchored = options.baselines == "exchangeable" or any(
        each.is_baseline_risk for each in evidence.regressors
    )
    priors: dict[str, Any] = dict.fromkeys(("beta", "class_mean", "class_sd", "baseline_sd"))
    priors |= {"tau": options.priors.tau if random else None}
    priors |= {"baseline": None} if anchored else {}
    priors |= {"treatments": {t: p for t, p in options.priors.treatments.items() if t in present}}
    plain = restricted.model_copy(
        update={
            "effects": "random" if random else "fixed",
            "reference": options.reference if options.reference in present else None,
            "priors": options.priors.model_copy(update=priors),
            "covariates": [],
            **dict.fromkeys(("name", "classes", "baselines")),
        }
    )
    if at is None or plain.reference is None:
        return plain

    members: dict[str, list[str]] = {}
    for name in sorted(present & evidence.class_of.keys()):
        members.setdefault(evidence.class_of[name], []).append(name)
    model = plain
    for covariate in options.covariates:
        modified = [name for name in covariate.treatments or () if name in present]
        # Two studies fit any slope on their own baselines exactly.
        if not modified or (covariate.column == BASELINE_RISK and len(studies) < 3):
            continue
        kept: Covariate = covariate.model_copy(update={"treatments": modified, "centre": None})
        update: dict[str, Any] = {"covariates": [*model.covariates, kept]}
        if covariate.interaction == "class":
            update["classes"] = Classes(members=members, effects="independent")
        larger = model.model_copy(update=update)
        with suppress(InvalidSpec):
            if _covers(larger.check(lambda _: None).data, at):
                model = larger
    return model


def _covers(evidence: Evidence, at: Covariates) -> bool:
    """Whether the studies have every category that the setting has."""
    return all(
        as_category(value) in each.categories
        for each in evidence.regressors
        if each.categories
        for value in at.extremes(each.covariate.column)
    )
