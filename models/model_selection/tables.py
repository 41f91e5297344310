"""A selection's tables: every model, the paper's Tables 1 and 2, and the best models' effects."""

from dataclasses import replace

from models.model_selection.fits import Fit
from models.model_selection.steps import FIXED, Search
from schemas.model_selection.family import Model
from schemas.results import Row


def selection_tables(
    found: Search, best: list[Model], borderline: set[Model], clear: dict[Model, bool]
) -> dict[str, list[Row]]:
    fits = found.fits.done
    lowest = min(fit.dic for fit in fits.values())
    models = [
        {
            "step": fit.step,
            "label": model.label,
            "effects": model.effects,
            "grouping": model.grouping,
            "covariates": model.terms,
            **fit.result.tables["fit"][0],
            "dic_above_best": fit.dic - lowest,
            "tau": fit.tau,
            "key": replace(model, effects="fixed") in found.key,
            "beyond_chance": clear.get(replace(model, effects="random")),
            "best": model in best,
            "borderline": model in borderline,
            "converged": fit.result.converged,
            "job": fit.job,
        }
        for model, fit in sorted(fits.items(), key=lambda pair: pair[1].step)
    ]
    return {
        "models": models,
        "single_candidates": _single_rows(found, clear),
        "combinations": _combination_rows(found, best),
        "effects": [row for model in best for row in _effect_rows(model, fits[model])],
        "networks": _network_rows(fits),
        "not_fitted": [
            {"label": model.label, "grouping": model.grouping, "covariates": model.terms}
            | {"reason": reason}
            for model, reason in found.fits.refused.items()
        ],
    }


def _network_rows(fits: dict[Model, Fit]) -> list[Row]:
    """Each study's comparisons under each grouping."""
    return [
        {"grouping": grouping} | {key: row[key] for key in ("study", "treatment", "versus")}
        for grouping, fit in {model.grouping: fit for model, fit in fits.items()}.items()
        for row in fit.result.tables["studies"]
    ]


def _measures(fit: Fit | None, before: str = "", after: str = "") -> Row:
    row = fit.result.tables["fit"][0] if fit else {}
    return {before + name + after: row.get(name) for name in ("resdev", "dic")}


def _single_rows(found: Search, clear: dict[Model, bool]) -> list[Row]:
    rows = []
    for model, fit in found.fits.done.items():
        if model.effects == "fixed" and fit.step < 3:
            random = found.fits.done.get(replace(model, effects="random"))
            kind = "none" if model == FIXED else "covariate" if model.covariates else "grouping"
            rows.append(
                {"type": kind, "candidate": next(iter(model.covariates), model.grouping)}
                | _measures(fit, "fixed_")
                | _measures(random, "random_")
                | {"tau": random and random.tau, "key": model in found.key}
                | {"beyond_chance": clear.get(replace(model, effects="random"))}
            )
    return rows


def _combination_rows(found: Search, best: list[Model]) -> list[Row]:
    """Fixed effects, under the spec's own groups and under any key grouping."""
    fits = found.fits.done
    combined = [model for model, fit in fits.items() if fit.step == 3]
    groupings = [None, *(model.grouping for model in found.key if not model.covariates)]
    rows = []
    for names in {model.covariates: None for model in combined and (*found.key, *combined)}:
        row: Row = {"covariates": Model("fixed", None, names).terms}
        for grouping in groupings:
            model = Model("fixed", grouping, names)
            under = "" if grouping is None else f"[{grouping}]"
            row |= _measures(fits.get(model), after=under) | {f"best{under}": model in best}
        rows.append(row)
    return rows


def _effect_rows(model: Model, fit: Fit) -> list[Row]:
    tables = fit.result.tables
    rows = tables.get("predictions") or tables["effects"]
    return [{"label": model.label, **row, "job": fit.job} for row in rows]
