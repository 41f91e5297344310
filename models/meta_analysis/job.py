"""The `meta_analysis` job: from checked evidence to its tables and draws."""

from collections.abc import Container, Mapping

from models.control import Control
from models.inference.sampling import sampling_warnings
from models.inference.target import CHAINS
from models.meta_analysis.absolute import absolute_rows, pooled_baseline_rows
from models.meta_analysis.deviance import deviance_tables
from models.meta_analysis.effects import comparison_rows, comparisons, sums_of
from models.meta_analysis.fit import Fit, fit
from models.meta_analysis.prior_influence import decided_by_prior, prior_warnings
from models.meta_analysis.ranks import rank_tables
from models.meta_analysis.refits import Refits
from models.meta_analysis.studies import slope_rows, study_rows
from schemas.base import Checked
from schemas.meta_analysis.evidence import Evidence
from schemas.meta_analysis.spec import MetaAnalysisSpec
from schemas.results import Draws, Outcome, Provenance, Result, Row


def run(
    checked: Checked[MetaAnalysisSpec, Evidence], needed: Mapping[str, Outcome], control: Control
) -> Outcome:
    spec, evidence = checked.spec, checked.data
    wanted = comparisons(evidence)
    whole = fit(evidence, sums_of(wanted), control)
    posterior, by_prior = whole.posterior, decided_by_prior(whole)
    tables = {
        name: comparison_rows(whole, each, predictive=name != "contrasts")
        for name, each in wanted.items()
    }
    tables |= {"parameters": _parameters(whole, by_prior), "studies": study_rows(whole)}
    tables |= deviance_tables(whole)
    if evidence.regressors:
        tables["slopes"] = slope_rows(evidence)
    if spec.better is not None and not evidence.why_no_ranks:
        effects = evidence.terms.effects[1:] @ whole.stored[whole.layout.coefficients]
        tables |= rank_tables(evidence.network.treatments, effects, spec.better)

    refits = Refits(control)
    if spec.consistency == "node_split":
        tables["node_splits"] = refits.node_splits(whole)
    if spec.leave_one_out:
        tables["leave_one_out"] = refits.leave_one_out(evidence)
    if spec.absolute is not None:
        tables["absolute"] = absolute_rows(whole, spec.absolute, refits)
    elif evidence.pools_baselines:
        tables["absolute"] = pooled_baseline_rows(whole)

    result = Result(
        kind=spec.kind,
        converged=posterior.converged and refits.converged,
        tables=tables,
        warnings=[
            *sampling_warnings(posterior),
            *prior_warnings(by_prior),
            *refits.warnings,
        ],
        provenance=Provenance(
            seed=spec.seed,
            draws=posterior.draws,
            sampler=posterior.sampler,
            divergences=posterior.divergences,
            priors=checked.read["priors"],
        ),
    )
    return Outcome(result, Draws(posterior.target.names[: len(whole.stored)], whole.stored, CHAINS))


def _parameters(whole: Fit, by_prior: Container[str]) -> list[Row]:
    """Every stored quantity but the studies' own effects."""
    names = whole.posterior.target.names[: whole.layout.baselines.stop]
    return [
        {"name": name, **summary, "decided_by_prior": free or name in by_prior}
        for name, summary, free in zip(names, whole.summaries, whole.unbounded, strict=False)
    ]


def warm() -> None:
    """A tiny fit of each compiled family, as most compiling happens on first use."""
    import models.inference.nuts  # noqa: F401  Slow to import, and needed without notice.

    arms = (
        "study,treatment,events,n\n1,A,12,80\n1,B,7,82\n2,A,20,110\n2,B,13,108\n3,A,3,9\n3,C,0,9\n"
    )
    for baselines in ("independent", "exchangeable"):
        options = {"data": {"csv": arms}, "reference": "A", "baselines": baselines}
        sampling = {"ess": 100, "rhat": 1.1, "allow_unconverged": True}
        spec = MetaAnalysisSpec.model_validate(
            {"kind": "meta_analysis", "sampling": sampling, **options}
        )
        run(spec.check(lambda _: None), {}, Control(spec.sampling.max_seconds))
