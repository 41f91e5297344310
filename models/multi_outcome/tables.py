"""The tables of effects and mappings."""

from collections.abc import Mapping

from schemas.multi_outcome import names
from schemas.results import Row

NEAR_ZERO = 0.35
"""A mapping whose interval reaches this share of its median has real density at 0."""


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
    mappings = [_mapping(outcomes[a], outcomes[b], summary) for a, b in quantities.outcome_pairs]
    tables = {
        "effects": effects,
        "mappings": mappings,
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


def _mapping(source: str, target: str, summary: Mapping[str, Row]) -> Row:
    """A ratio has no mean if its denominator may be 0, however many draws there are."""
    row = {"from": source, "to": target, **summary[names.mapping(source, target)]}
    inverse = summary[names.mapping(target, source)]
    nearest = min(abs(inverse["lower"]), abs(inverse["upper"]))
    if nearest < NEAR_ZERO * abs(inverse["median"]):
        row |= {"mean": None, "sd": None, "mcse": None}
    return row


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
