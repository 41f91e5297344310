"""The `valuation` job: from a checked survey to its tables and draws."""

from collections.abc import Mapping

import numpy as np

from models.control import Control
from models.inference.diagnostics import COLUMNS, summary_rows
from models.inference.sampling import sampling_warnings
from models.inference.target import CHAINS
from models.valuation.checks import Observed, accuracy, misfit_warnings, observed_against_predicted
from models.valuation.deviance import valuation_tables
from models.valuation.fit import Fit, fit
from models.valuation.layout import Layout
from models.valuation.ordering import illogical_pairs
from schemas.base import Checked
from schemas.results import Draws, Notice, Outcome, Provenance, Result, Row
from schemas.valuation import names
from schemas.valuation.check import Valuation
from schemas.valuation.spec import ValuationSpec
from schemas.valuation.systems import FULL_HEALTH

_LIKELY_REVERSED = 0.95


def run(
    checked: Checked[ValuationSpec, Valuation], needed: Mapping[str, Outcome], control: Control
) -> Outcome:
    spec, study, other = checked.spec, checked.data.study, checked.data.comparator
    own = fit(Layout(study, checked.data.model, study.reported), spec.sampling, spec.seed, control)
    fits, priors = [own], checked.read["priors"]
    if other is not None:
        sampling = spec.sampling.model_copy(update={"min_draws": 0})
        states = np.union1d(study.valued, study.held_out)
        fits.append(fit(Layout(study, other, states), sampling, spec.seed, control))
        priors = priors | {"comparator": other.priors.model_dump(exclude_none=True)}

    def between() -> None:
        # The time limit may be why an unconverged fit is being returned.
        if converged:
            control.report("tabulating", 1.0)

    converged = all(each.posterior.converged for each in fits)
    with control.timing("tabulating"):
        tables = {
            **_utility_tables(own),
            "parameters": _parameters(own),
            **_agreement_tables(fits),
            "illogical_pairs": illogical_pairs(own, between),
            **valuation_tables(own, bool(spec.residuals), between),
        }
    warnings = [notice for each in fits for notice in sampling_warnings(each.posterior)]
    warnings += misfit_warnings(tables["fitted"]) if own.layout.model.gp else []
    result = Result(
        kind=spec.kind,
        converged=converged,
        tables=tables,
        warnings=warnings + _order_warnings(tables["illogical_pairs"]),
        provenance=Provenance(
            seed=spec.seed,
            draws=own.posterior.draws,
            sampler=own.posterior.sampler,
            divergences=own.posterior.divergences,
            priors=priors,
        ),
    )
    return Outcome(result, _draws(own))


def _utility_tables(own: Fit) -> dict[str, list[Row]]:
    layout, study = own.layout, own.layout.study
    countries, states = study.survey.countries, np.r_[FULL_HEALTH, layout.states]
    labels = study.system.labels(states)
    by_prior = layout.model.trend.decided_by_prior(study.valued, states).tolist()

    def rows(column: int, keys: Row, full_health: float) -> list[Row]:
        exact = dict.fromkeys(("mean", "median", "lower", "upper"), full_health)
        first = dict.fromkeys(COLUMNS) | exact | {"sd": 0.0, "mcse": 0.0}
        summaries = [first, *summary_rows(own.by_state[:, column])]
        return [
            {**keys, "state": label, **summary, "decided_by_prior": flag}
            for label, summary, flag in zip(labels, summaries, by_prior, strict=True)
        ]

    tables: dict[str, list[Row]] = {"utilities": [], "differences": []}
    for column, (country, profile) in enumerate(study.groups):
        keys = {"country": countries[country]} | ({"profile": profile} if profile else {})
        tables.setdefault("profiles" if profile else "utilities", []).extend(
            rows(column, keys, 1.0)
        )
    for column, country in enumerate(layout.compared, len(study.groups)):
        keys = {"country": countries[country], "versus": countries[study.reference]}
        tables["differences"] += rows(column, keys, 0.0)
    return tables


def _parameters(own: Fit) -> list[Row]:
    layout = own.layout
    end = layout.place["deviations"].start + len(layout.study.valued) * layout.model.gp
    summaries = summary_rows(own.posterior.summaries[:end])
    return [{"name": n, **row} for n, row in zip(layout.stored_names, summaries, strict=False)]


def _agreement_tables(fits: list[Fit]) -> dict[str, list[Row]]:
    own, comparator = fits[0], fits[1] if len(fits) > 1 else None
    study = own.layout.study
    tables: dict[str, list[Row]] = {"fitted": [], "holdout": [], "accuracy": []}
    held_out = np.isin(study.survey.state, study.held_out)
    for scope, rows in (("fitted", study.used), ("holdout", held_out)):
        if (counted := rows & (study.survey.weight[study.survey.respondent] > 0)).any():
            observed = Observed.of(study, counted)
            tables[scope] = observed_against_predicted(observed, own, comparator)
            tables["accuracy"] += [accuracy(scope, observed, each) for each in fits]
    return tables


def _order_warnings(pairs: list[Row]) -> list[Notice]:
    likely = [pair for pair in pairs if pair["probability"] > _LIKELY_REVERSED]
    if not likely:
        return []
    message = (
        f"In {len(likely):,} of the pairs in illogical_pairs, the worse state has the higher "
        f"utility with probability above {_LIKELY_REVERSED}, such as {likely[0]['worse']} over "
        f"{likely[0]['better']}."
    )
    return [Notice(code="illogical_order", message=message)]


def _draws(own: Fit) -> Draws:
    layout, study = own.layout, own.layout.study
    end, states = layout.place["noise"].start, np.sort(study.stored)
    utilities = layout.value_set(own.stored).utilities(states, 0.0)
    columns = [
        names.utility(study.survey.countries[country], profile, state)
        for state in study.system.labels(states)
        for country, profile in study.groups
    ]
    values = np.vstack([own.stored[:end], utilities.reshape(len(columns), -1)])
    return Draws((*layout.stored_names[:end], *columns), values, CHAINS)


def warm() -> None:
    """A tiny fit by both methods, as most compiling happens on first use."""
    import models.inference.nuts  # noqa: F401  Slow to import, and needed without notice.

    rng = np.random.default_rng(1)
    rows = [
        {
            "respondent": who,
            "state": f"{a}{b}",
            "value": 1 - scale * (a + b) / 8 + rng.normal(0, 0.1),
        }
        for who, scale in enumerate(rng.lognormal(0, 0.3, 30).tolist())
        for a, b in ((1, 2), (1, 3), (2, 1), (2, 2), (2, 3), (3, 1), (3, 2), (3, 3))
    ]
    spec = ValuationSpec.model_validate(
        {"kind": "valuation", "data": rows, "system": {"levels": [3, 3]}, "holdout": ["22"]}
    )
    run(spec.check(lambda _: None), {}, Control(spec.sampling.max_seconds))
