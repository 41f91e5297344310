"""The `meta_analysis` job: reading its table, and resolving its spec against the data."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from schemas.base import Checked, FindJob
from schemas.faults import Faults, InvalidSpec
from schemas.frame import read_table
from schemas.meta_analysis.classes import read_classes
from schemas.meta_analysis.columns import Columns
from schemas.meta_analysis.combinations import check_combinations
from schemas.meta_analysis.covariates import Regressor, check_columns, read_covariate
from schemas.meta_analysis.evidence import Evidence
from schemas.meta_analysis.identification import check_model, model_warnings
from schemas.meta_analysis.network import Network
from schemas.meta_analysis.options import BASELINE_RISK, Covariate, MetaAnalysisOptions, Priors
from schemas.meta_analysis.priors import priors_shown, resolved_priors, with_slope_priors
from schemas.meta_analysis.reading import by_evidence, read_network
from schemas.meta_analysis.scale import crude_predictors_of_arms, unit_of, with_scale
from schemas.meta_analysis.terms import MAX_COEFFICIENTS, TooManyCoefficients, pooled_classes
from schemas.reading.wide import as_arms


class MetaAnalysisSpec(MetaAnalysisOptions):
    """A pairwise or network meta-analysis, or a synthesis of baselines."""

    kind: Literal["meta_analysis"]

    def check(self, find_job: FindJob) -> "Checked[MetaAnalysisSpec, Evidence]":
        faults = Faults()
        headers = {str(role): header for role, header in self.columns.items()}
        frame = read_table(self.data, ("data",), faults, partial(as_arms, named=headers))
        columns = None if frame is None else Columns(frame, headers)
        spec = with_scale(self, columns, faults)
        check_combinations(spec, faults)
        if frame is not None:
            check_columns(spec.covariates, frame)
        network = None if columns is None else read_network(spec, columns)
        if columns is None or network is None or not columns.frame.intact:
            raise InvalidSpec(faults.found)

        evidence = _evidence(spec, columns, network, faults)
        check_model(evidence, faults)
        _check_absolute(evidence, columns, faults)
        faults.raise_if_any()
        assert isinstance(evidence.options, MetaAnalysisSpec)
        read, warnings = _read(evidence), model_warnings(evidence)
        return Checked(evidence.options, evidence, read, warnings, studies=network.studies)

    def of_baselines(self) -> "MetaAnalysisSpec":
        """A synthesis of the reference's arms in the same data."""
        shared = {"kind", "seed", "sampling", "data", "columns", "likelihood", "link", "measure"}
        shared |= {"reference", "groups", "exclude_studies"}
        kept = {name: getattr(self, name) for name in shared}
        return MetaAnalysisSpec(synthesis="baseline", priors=Priors(), **kept)


def _evidence(
    spec: MetaAnalysisSpec, columns: Columns, network: Network, faults: Faults
) -> Evidence:
    """With every default of the spec settled. Raises unless there is a model to check further."""
    settled: dict[str, Any] = {"baselines": _baselines(spec, network, faults)}
    if spec.synthesis == "effects":
        settled["reference"] = network.treatments[0]
    if spec.consistency != "assume":
        settled["treatment_order"] = _treatment_order(spec, network, faults)
    spec = spec.model_copy(update=settled)
    if spec.baselines == "exchangeable" or _on_baseline_risk(spec):
        network = network.with_reference_arms()

    unit = unit_of(spec, network)
    class_of = {} if spec.classes is None else read_classes(spec.classes, columns, network)
    pooled = bool(pooled_classes(spec.classes, class_of))
    priors = resolved_priors(spec, network, unit, pooled=pooled, faults=faults)
    crude = crude_predictors_of_arms(spec, network)[network.first_arms]
    regressors: list[Regressor] = []
    for at, covariate in enumerate(spec.covariates):
        loc = ("covariates", at)
        read = read_covariate(covariate, loc, columns, network, crude, class_of)
        if read:  # The categories of one covariate share their priors.
            covariate = with_slope_priors(read[0], priors, unit, loc, faults)
            regressors += [replace(each, covariate=covariate) for each in read]
        if len(regressors) > MAX_COEFFICIENTS:
            break
    faults.raise_if_any()

    covariates = list({each.covariate.column: _centred(each) for each in regressors}.values())
    spec = spec.model_copy(update={"priors": priors, "covariates": covariates})
    evidence = Evidence(spec, network, unit, tuple(regressors), class_of)
    try:
        evidence.builder()
    except TooManyCoefficients:
        faults.add(
            (), f"The model has too many effects and slopes; the limit is {MAX_COEFFICIENTS}."
        )
        faults.raise_if_any()
    return evidence


def _centred(regressor: Regressor) -> Covariate:
    """A categorical covariate's default centre, its categories' shares, is no single value."""
    if regressor.categories:
        return regressor.covariate
    return regressor.covariate.model_copy(update={"centre": regressor.centre})


def _on_baseline_risk(spec: MetaAnalysisSpec) -> bool:
    return any(covariate.column == BASELINE_RISK for covariate in spec.covariates)


def _baselines(spec: MetaAnalysisSpec, network: Network, faults: Faults) -> str:
    """Baselines that the data do not bound must be exchangeable in a regression on them.

    Otherwise each one multiplies the slope's posterior by about 1 / |1 + slope|, and two or more
    pin it at -1 whatever the data say.
    """
    regressed = _on_baseline_risk(spec)
    if (regressed or spec.baselines == "exchangeable") and network.outcomes.relative.any():
        faults.add(
            ("covariates",) if regressed else ("baselines",),
            "Contrasts and standardised differences carry no baseline.",
        )
    repeated = np.bincount(network.study, network.treatment == 0) > 1
    if (
        (regressed or spec.baselines == "exchangeable")
        and repeated.any()
        and spec.effects == "random"
    ):
        faults.add(
            ("data",),
            f"Study {network.studies[repeated.argmax()]!r} has several arms of the reference, and "
            "so under random effects no one baseline. Combine them into one arm.",
        )
    if not regressed:
        return spec.baselines or "independent"
    below, above = network.outcomes.support(spec.likelihood)
    bounded = network.in_any_arm((network.treatment == 0) & (below > 0) & (above > 0))
    if network.holds[:, 0].all() and (~bounded).sum() < 2:
        return spec.baselines or "independent"
    if spec.baselines == "independent":
        studies = [network.studies[s] for s in np.flatnonzero(~bounded)[:10]]
        faults.add(
            ("baselines",),
            f"The reference's arm is missing, or has no events or only events, in {studies}. With "
            'independent baselines the prior would then set the slope: use "exchangeable".',
        )
    return "exchangeable"


def _treatment_order(spec: MetaAnalysisSpec, network: Network, faults: Faults) -> list[str]:
    """Those given, then the reference, then the rest by their evidence."""
    given = spec.treatment_order or []
    if unknown := [name for name in given if name not in network.treatments]:
        faults.add(("treatment_order",), f"The network has no treatments {unknown}.")
    rest = by_evidence([network.treatments[t] for t in network.treatment], network.outcomes.n)
    return list(dict.fromkeys([*given, network.treatments[0], *rest]))


def _check_absolute(evidence: Evidence, columns: Columns, faults: Faults) -> None:
    spec = evidence.options
    assert isinstance(spec, MetaAnalysisSpec)
    if spec.absolute is None:
        return
    baseline = spec.absolute.baseline
    uses_studies_risks = isinstance(baseline, str) or _on_baseline_risk(spec)
    untimed = spec.link == "cloglog" and not columns.has("time")
    if uses_studies_risks and untimed and spec.absolute.time != 1:
        faults.add(
            ("absolute", "time"),
            "The table has no column of follow-up times, so the studies' risks cannot be "
            "carried to another time. Add one, or set this to 1 for their own follow-up.",
        )
    if isinstance(baseline, str):
        try:
            spec.of_baselines().check(lambda _: None)
        except InvalidSpec as error:
            faults.add(("absolute", "baseline"), f"The reference's arms cannot be pooled: {error}")
    elif isinstance(baseline, float):
        low, high = {"identity": (-np.inf, np.inf), "log": (0, np.inf)}.get(str(spec.link), (0, 1))
        if not low < baseline < high:
            faults.add(("absolute", "baseline"), "A risk lies between 0 and 1, and a rate above 0.")


def _read(evidence: Evidence) -> dict[str, Any]:
    spec, network = evidence.options, evidence.network
    outcomes = network.outcomes
    counts = {"patients": outcomes.n, "events": outcomes.events}
    return {
        "studies": len(network.studies),
        "arms": int(outcomes.observed.sum()),
        **{name: int(np.nansum(each)) for name, each in counts.items() if np.isfinite(each).any()},
        "treatments": list(network.treatments[evidence.pools_baselines :]),
        "reference": spec.reference,
        "measure": spec.measure,
        "covariates": [
            each.model_dump(include={"column", "type", "level", "centre"})
            for each in spec.covariates
        ],
        "priors": priors_shown(spec),
    }
