"""The tables of effects and mappings."""

from collections.abc import Mapping

from schemas.multi_outcome import names
from schemas.results import Row


def summary_tables(
    quantities: names.Quantities, summary: Mapping[str, Row]
) -> dict[str, list[Row]]:
    """`summary` is by each quantity's name."""
    trials, outcomes = quantities.trials, quantities.trials.outcomes
    effects = _effects(quantities, summary)
    listed = [
        *[names.TAU] * quantities.random_effects,
        *[names.CV] * quantities.random_mappings,
        *(names.effect(row["treatment"], row["outcome"]) for row in effects),
        *(names.mapping(outcomes[0], other) for other in outcomes[1:]),
    ]
    pairs = [(outcomes[a], outcomes[b]) for a, b in quantities.outcome_pairs]
    tables = {
        "effects": effects,
        "mappings": [{"from": a, "to": b, **summary[names.mapping(a, b)]} for a, b in pairs],
        "parameters": [{"name": name, **summary[name]} for name in listed],
    }
    if quantities.predicts:
        tables["predictive"] = [
            {key: row[key] for key in ("treatment", "versus", "outcome")}
            | summary[names.predictive(row["treatment"], row["outcome"])]
            for row in effects
        ]
    if quantities.random_effects:
        tables["heterogeneity"] = [{"outcome": at, **summary[names.tau(at)]} for at in outcomes]
        tables["studies"] = _studies(quantities, summary)
    if not quantities.pooled:
        active = trials.treatments[1:]
        tables["contrasts"] = [
            {key: value for key, value in row.items() if not key.startswith("pred_")}
            for row in effects
        ] + [
            {"treatment": active[b], "versus": active[a], "outcome": outcome}
            | summary[names.contrast(active[b], active[a], outcome)]
            for a, b in quantities.treatment_pairs
            for outcome in outcomes
        ]
    return tables


def _effects(quantities: names.Quantities, summary: Mapping[str, Row]) -> list[Row]:
    trials, rows = quantities.trials, []
    for treatment in quantities.treatments:
        for outcome in trials.outcomes:
            new = summary.get(names.predictive(treatment, outcome), {})
            rows.append(
                {"treatment": treatment, "versus": trials.treatments[0], "outcome": outcome}
                | summary[names.effect(treatment, outcome)]
                | {"pred_lower": new.get("lower"), "pred_upper": new.get("upper")}
            )
    return rows


def _studies(quantities: names.Quantities, summary: Mapping[str, Row]) -> list[Row]:
    trials, rows = quantities.trials, []
    for arm in quantities.later_arms.tolist():
        study = trials.studies[trials.arm_study[arm]]
        treatment = trials.treatments[trials.arm_treatment[arm]]
        versus = trials.treatments[trials.arm_treatment[trials.arm_bounds[trials.arm_study[arm]]]]
        rows.append(
            {"study": study, "treatment": treatment, "versus": versus}
            | {"outcome": trials.outcomes[0], **summary[names.study_effect(study, treatment)]}
        )
    return rows
