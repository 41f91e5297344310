"""The `multi_outcome` job: from checked trials to their tables and draws."""

from collections.abc import Mapping
from functools import partial

from models.control import Control
from models.inference.diagnostics import summary_rows
from models.inference.sampling import sampling_warnings
from models.inference.target import CHAINS
from models.multi_outcome.cautions import mark_ratios, prior_warnings
from models.multi_outcome.deviance import deviance_tables
from models.multi_outcome.fit import fit
from models.multi_outcome.tables import summary_tables
from schemas.base import Checked
from schemas.multi_outcome.spec import Evidence, MultiOutcomeSpec
from schemas.results import Draws, Notice, Outcome, Provenance, Result, Row

type Job = Checked[MultiOutcomeSpec, Evidence]


def run(checked: Job, needed: Mapping[str, Outcome], control: Control) -> Outcome:
    spec = checked.spec
    outcome = _analyse(checked, spec.correlation_scale, control)
    if not spec.sensitivity:
        return outcome
    result = outcome.result
    results = {
        scale: (
            outcome if scale == spec.correlation_scale else _analyse(checked, scale, control)
        ).result
        for scale in sorted({spec.correlation_scale, *spec.sensitivity})
    }

    def stacked(table: str) -> list[Row]:
        return [
            {"correlation_scale": scale, **row}
            for scale, each in results.items()
            for row in each.tables[table]
        ]

    unconverged = [
        Notice(code="not_converged", message=f"The fit with correlations × {scale:g} fell short.")
        for scale, each in results.items()
        if each is not result and not each.converged
    ]
    tables = {"sensitivity": stacked("parameters"), "sensitivity_fit": stacked("fit")}
    update = {
        "tables": result.tables | tables,
        "converged": result.converged and not unconverged,
        "warnings": result.warnings + unconverged,
    }
    return Outcome(result.model_copy(update=update), outcome.draws)


def _analyse(checked: Job, correlation_scale: float, control: Control) -> Outcome:
    spec, quantities = checked.spec, checked.data.quantities
    design, posterior = fit(spec, checked.data, correlation_scale, control)
    draws = Draws(quantities.stored, posterior.stored.reshape(len(posterior.stored), -1), CHAINS)
    summary = dict(zip(posterior.target.names, summary_rows(posterior.summaries), strict=True))
    # The time limit is not checked here: it may be why an unconverged fit is being returned.
    between = partial(control.report, "deviance", 1.0) if posterior.converged else lambda: None
    tables = summary_tables(quantities, summary) | deviance_tables(
        design, quantities, draws, between
    )
    by_prior = prior_warnings(design, spec.priors, summary)
    for row in tables["parameters"]:
        row["decided_by_prior"] = row["name"] in by_prior
    provenance = Provenance(
        seed=spec.seed,
        draws=posterior.draws,
        sampler=posterior.sampler,
        divergences=posterior.divergences,
        priors=checked.read["priors"],
    )
    warnings = [*by_prior.values(), *mark_ratios(tables["mappings"], spec.priors)]
    result = Result(
        kind=spec.kind,
        converged=posterior.converged,
        tables=tables,
        warnings=sampling_warnings(posterior) + warnings,
        provenance=provenance,
    )
    return Outcome(result, draws)


def warm() -> None:
    """A tiny fit, as most compiling happens on first use."""
    import models.inference.nuts  # noqa: F401  Slow to import, and needed without notice.

    rows = "1,T,A,2,.2\n1,T,B,1,.1\n2,T,A,2.4,.2\n2,T,B,1.1,.1\n3,T,A,1.8,.2\n3,T,B,1,.1\n"
    document = {
        "kind": "multi_outcome",
        "data": {"csv": f"study,treatment,outcome,diff,se\n{rows}"},
        "correlations": {"csv": "outcome,A,B\nA,1,0.5\nB,0.5,1\n"},
        "baseline_outcome": "A",
        "mapping": "fixed",
    }
    spec = MultiOutcomeSpec.model_validate(document)
    run(spec.check(lambda _: None), {}, Control(spec.sampling.max_seconds))
