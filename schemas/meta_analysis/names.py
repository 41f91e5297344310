"""Names of a meta-analysis's quantities, in its `parameters` table and its draws."""

import json

TAU = "tau"


def effect(treatment: str) -> str:
    """Against the reference, which has no column of its own."""
    return f"d[{treatment}]"


def baseline(study: str) -> str:
    return f"mu[{study}]"


def study_effect(study: str, treatment: str, repeat: int) -> str:
    """`repeat` counts the study's earlier arms of this treatment."""
    # Labels are quoted where a comma could make two names collide.
    labels = [
        json.dumps(label, ensure_ascii=False) if "," in label or '"' in label else label
        for label in (study, treatment)
    ]
    return f"delta[{', '.join([*labels, str(repeat + 1)] if repeat else labels)}]"
