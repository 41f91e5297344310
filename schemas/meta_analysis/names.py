"""Names of a meta-analysis's quantities, in its `parameters` table and its draws."""

import json

TAU = "tau"


def indexed(stem: str, *labels: str) -> str:
    """Among several labels, one is quoted where a comma could make two names collide."""
    quoted = [
        json.dumps(label, ensure_ascii=False)
        if len(labels) > 1 and set(label) & set(',"')
        else label
        for label in labels
    ]
    return f"{stem}[{', '.join(quoted)}]"


def effect(treatment: str) -> str:
    """Against the reference, which has no column of its own."""
    return indexed("d", treatment)


def baseline(study: str) -> str:
    return indexed("mu", study)


def study_effect(study: str, treatment: str, repeat: int) -> str:
    """`repeat` counts the study's earlier arms of this treatment."""
    return indexed("delta", study, treatment, *[str(repeat + 1)] * bool(repeat))
