"""The `trial_cea` job: from a checked trial to its tables and draws."""

from collections.abc import Mapping

from models.control import Control
from models.inference.diagnostics import COLUMNS, summary_rows
from models.inference.sampling import sampling_warnings
from models.inference.target import CHAINS
from models.trial_cea.cautions import cautions, decided_by_prior
from models.trial_cea.coefficients import NUISANCE_SD
from models.trial_cea.fit import fit
from models.trial_cea.shrinkage import shrinkage_table
from models.trial_cea.value import labels_of, value_tables
from schemas.base import Checked
from schemas.results import Draws, Outcome, Provenance, Result, Row
from schemas.trial_cea.spec import Analysis, TrialCeaSpec


def run(
    checked: Checked[TrialCeaSpec, Analysis], needed: Mapping[str, Outcome], control: Control
) -> Outcome:
    spec, analysis = checked.spec, checked.data
    fitted = fit(analysis, control)
    posterior, design = fitted.posterior, analysis.design
    names = posterior.target.names
    draws = Draws(names, posterior.stored.reshape(len(names), -1), CHAINS)
    summaries = dict(zip(names, summary_rows(posterior.summaries), strict=True))
    by_prior = decided_by_prior(fitted.coefficients, summaries)

    with control.timing("appraising"):
        tables = {
            "increments": _increments(analysis, summaries),
            **value_tables(analysis, draws, control),
            "parameters": [
                {"name": name, **summaries[name], "decided_by_prior": name in by_prior}
                for name in names[len(analysis.increment_names()) :]
            ],
            "fit": [fitted.deviance],
        }
        if design.random_differences:
            tables["shrinkage"] = shrinkage_table(analysis, draws)

    priors = dict(checked.read["priors"])
    if design.hurdle or design.trial.incomplete:
        priors["nuisance"] = {
            name: {"dist": "normal", "mean": 0.0, "sd": sd} for name, sd in NUISANCE_SD.items()
        }
    provenance = Provenance(
        seed=spec.seed,
        draws=posterior.draws,
        sampler=posterior.sampler,
        divergences=posterior.divergences,
        priors=priors,
    )
    result = Result(
        kind=spec.kind,
        converged=posterior.converged,
        tables=tables,
        warnings=sampling_warnings(posterior) + cautions(analysis, by_prior, fitted.centre_means),
        provenance=provenance,
    )
    return Outcome(result, draws)


def _increments(analysis: Analysis, summaries: dict[str, Row]) -> list[Row]:
    """A difference that a centre cannot estimate has a row of nulls."""
    return [
        labels_of(scope)
        | {"arm": arm, "quantity": quantity}
        | summaries.get(scope.name(quantity, arm), dict.fromkeys(COLUMNS))
        for scope in analysis.scopes
        for arm in analysis.design.trial.arms[1:]
        for quantity in ("cost", "effect")
    ]


def warm() -> None:
    """A tiny fit of each family, as most compiling happens on first use."""
    import models.inference.nuts  # noqa: F401  Slow to import, and needed without notice.

    patients = [
        {"arm": at % 2, "cost": 10 + at * 7 % 11, "effect": at * 5 % 13} for at in range(40)
    ]
    for distribution in ("normal", "gamma"):
        spec = TrialCeaSpec.model_validate(
            {"kind": "trial_cea", "data": patients, "control": 0, "cost_distribution": distribution}
        )
        run(spec.check(lambda _: None), {}, Control(spec.sampling.max_seconds))
