"""The `meta_analysis` job: from a checked network to its tables and draws."""

from collections.abc import Mapping

import numpy as np

from models.control import Control
from models.inference.diagnostics import summary_rows
from models.inference.sampling import sampling_warnings
from models.inference.target import CHAINS
from models.meta_analysis.deviance import deviance_tables
from models.meta_analysis.fit import Layout, fit
from models.meta_analysis.heterogeneity import tau_warning
from models.meta_analysis.predictive import predictive_intervals
from models.meta_analysis.ranks import rank_tables
from schemas.base import Checked
from schemas.meta_analysis.spec import Evidence, MetaAnalysisSpec
from schemas.results import Draws, Floats, Outcome, Provenance, Result, Row


def run(
    checked: Checked[MetaAnalysisSpec, Evidence], needed: Mapping[str, Outcome], control: Control
) -> Outcome:
    spec, evidence = checked.spec, checked.data
    layout, posterior = fit(spec, evidence.network, control)
    stored = posterior.stored.reshape(len(posterior.stored), -1)
    names = posterior.target.names[: len(stored)]
    rows = summary_rows(posterior.summaries)
    warnings = sampling_warnings(posterior)

    tau_notice = None
    if layout.design.random:
        tau_notice = tau_warning(layout.network, layout.design, rows[layout.tau.start])
        warnings += [tau_notice] if tau_notice else []
    contrasts = _contrasts(layout, evidence, rows[layout.effects] + rows[len(stored) :])
    by_prior = [row["decided_by_prior"] for row in contrasts[layout.effects]]
    by_prior += [tau_notice is not None] * layout.design.random + _unheld_studies(evidence)
    tables = {
        "effects": _effects(layout, contrasts[layout.effects], stored, spec.seed),
        "contrasts": contrasts,
        "parameters": [
            {"name": name, **row, "decided_by_prior": flag}
            for name, row, flag in zip(names, rows, by_prior, strict=False)
        ],
        **deviance_tables(layout, stored),
    }
    if layout.design.random:
        tables["studies"] = _study_effects(layout, evidence, rows[layout.study_effects])
    if spec.better is not None:
        tables |= rank_tables(layout.network.treatments, stored[layout.effects], spec.better)

    provenance = Provenance(
        seed=spec.seed,
        draws=posterior.draws,
        sampler=posterior.sampler,
        divergences=posterior.divergences,
        priors=checked.read["priors"],
    )
    result = Result(
        kind=spec.kind,
        converged=posterior.converged,
        tables=tables,
        warnings=warnings,
        provenance=provenance,
    )
    return Outcome(result, Draws(names, stored, CHAINS))


def _contrasts(layout: Layout, evidence: Evidence, summaries: list[Row]) -> list[Row]:
    treatments, blocks = layout.network.treatments, evidence.data_blocks
    return [
        {
            "treatment": treatments[treatment],
            "versus": treatments[versus],
            **summary,
            "decided_by_prior": bool(blocks[treatment] != blocks[versus]),
        }
        for versus, treatment, summary in zip(*layout.pairs, summaries, strict=True)
    ]


def _effects(layout: Layout, contrasts: list[Row], stored: Floats, seed: int) -> list[Row]:
    intervals = [[None, None]] * len(contrasts)
    if layout.design.random:
        tau, rng = stored[layout.tau.start], np.random.default_rng(seed)
        intervals = predictive_intervals(stored[layout.effects], tau, rng).tolist()
    return [
        row | {"pred_lower": lower, "pred_upper": upper}
        for row, (lower, upper) in zip(contrasts, intervals, strict=True)
    ]


def _unheld_studies(evidence: Evidence) -> list[bool]:
    """For each study, whether it has an arm whose log odds the data do not bound."""
    network, blocks = evidence.network, evidence.data_blocks
    apart = blocks[network.treatment] != blocks[len(network.treatments) + network.study]
    return np.logical_or.reduceat(apart, network.first_arms).tolist()


def _study_effects(layout: Layout, evidence: Evidence, summaries: list[Row]) -> list[Row]:
    """Each study's own effects, shrunk towards the mean."""
    network, blocks = layout.network, evidence.data_blocks
    study, treatment = network.study[layout.later_arms], network.treatment[layout.later_arms]
    versus = network.treatment[network.first_arms[study]]
    return [
        {
            "study": network.studies[s],
            "treatment": network.treatments[t],
            "versus": network.treatments[v],
            **summary,
            "decided_by_prior": bool(blocks[t] != blocks[v]),
        }
        for s, t, v, summary in zip(study, treatment, versus, summaries, strict=True)
    ]


def warm() -> None:
    """A tiny fit, as most compiling happens on first use."""
    import models.inference.nuts  # noqa: F401  Slow to import, and needed without notice.

    arms = "study,treatment,events,n\n1,A,12,80\n1,B,7,82\n2,A,20,110\n2,B,13,108\n"
    spec = MetaAnalysisSpec.model_validate({"kind": "meta_analysis", "data": {"csv": arms}})
    run(spec.check(lambda _: None), {}, Control(spec.sampling.max_seconds))
