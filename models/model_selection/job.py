"""The `model_selection` job: it asks for fits step by step, then reports on them."""

from collections.abc import Mapping

from models.control import Control
from models.model_selection.chance import beyond_chance
from models.model_selection.fits import Fits
from models.model_selection.steps import FIXED, Search, search
from models.model_selection.tables import selection_tables
from schemas.base import Checked
from schemas.model_selection.check import PLAIN, Selection, not_fitted
from schemas.model_selection.family import Model
from schemas.model_selection.spec import ModelSelectionSpec
from schemas.results import NO_DRAWS, Notice, Outcome, Provenance, Result


def run(
    checked: Checked[ModelSelectionSpec, Selection], needed: Mapping[str, Outcome], control: Control
) -> Outcome:
    spec, fits = checked.spec, Fits(checked.data, needed)
    found = search(checked.data, spec.candidates, fits)
    best = sorted(found.within_margin(list(fits.done)), key=lambda model: fits[model].dic)
    borderline = {
        model for model, rival in found.compared if fits[model].near_margin_of(fits[rival])
    }
    clear = beyond_chance(checked.data.family, fits)
    refused = [(m.label, why) for m, why in fits.refused.items() if m not in checked.data.singles]
    results = [fit.result for fit in fits.done.values()]
    result = Result(
        kind=spec.kind,
        converged=all(each.converged for each in results),
        tables=selection_tables(found, best, borderline, clear),
        warnings=[
            *_conclusions(found, borderline, any(clear.values())),
            *(not_fitted(label, why) for label, why in refused),
            *_warnings_of_fits(fits, best),
        ],
        provenance=Provenance(
            seed=spec.seed,
            draws=0,
            divergences=sum(each.provenance.divergences for each in results),
            priors={model.label: fit.result.provenance.priors for model, fit in fits.done.items()},
        ),
    )
    return Outcome(result, NO_DRAWS)


def _conclusions(found: Search, borderline: set[Model], helps: bool) -> list[Notice]:
    fits = found.fits
    plain = fits[PLAIN].dic
    few = any(each.code == "tau_decided_by_prior" for each in fits[PLAIN].result.warnings)
    messages = {
        "no_heterogeneity": not found.heterogeneous
        and (
            f"There is no evidence of heterogeneity: the DIC is {fits[FIXED].dic:.1f} with fixed "
            f"effects and {plain:.1f} with random ones. "
            + (
                "So a key covariate need not explain anything: compare its DIC with these."
                if found.explored
                else 'So selection stopped at step 1. "explore": "always" in candidates goes on.'
            )
        ),
        "no_candidate_helps": found.heterogeneous
        and not helps
        and (
            "None of the candidates helps: none improves on random effects alone by more than "
            "chance would among so many, so the heterogeneity stays unexplained. A key candidate, "
            "or the lowest DIC, is no evidence against that."
            if not few
            else "No candidate can be shown to help: with so few studies the prior decides tau, "
            "and even a strong modifier cannot be told from chance."
        ),
        "model_limit": found.untried
        and (
            f"candidates.max_models left out {found.untried} models, the least promising "
            "first. A better model may be among them."
        ),
        "borderline_marks": borderline
        and (
            "Monte Carlo error could still change the marks of "
            f"{[model.label for model in fits.done if model in borderline]}, whose DICs lie about "
            "3 above another's. Treat them as if they were within 3, or raise sampling.min_draws."
        ),
    }
    return [
        Notice(code=code, message=text) for code, text in messages.items() if isinstance(text, str)
    ]


def _warnings_of_fits(fits: Fits, best: list[Model]) -> list[Notice]:
    """Those of the best models, and of any that did not converge."""
    labels: dict[tuple[str, str], list[str]] = {}
    for model, fit in fits.done.items():
        if model in best or not fit.result.converged:
            for each in fit.result.warnings:
                labels.setdefault((each.code, each.message), []).append(model.label)
    return [
        Notice(code=code, message=f"In {models}: {message}")
        for (code, message), models in labels.items()
    ]


def warm() -> None:
    """It compiles nothing: its fits are `meta_analysis` jobs."""
