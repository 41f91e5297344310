"""Checks that labels are distinct, and that the trials link every instrument and treatment."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from schemas.faults import MAX_ALIKE, Faults, shown
from schemas.graphs import components
from schemas.multi_outcome.comparisons import DATA
from schemas.multi_outcome.reports import Report
from schemas.multi_outcome.trials import Trials
from schemas.results import Notice

MAX_STUDIES, MAX_OUTCOMES, MAX_TREATMENTS, MAX_CONTRASTS = 2000, 30, 60, 12_000


def check_labels(reports: list[Report], reference: str | None, faults: Faults) -> None:
    first_line: dict[tuple[object, ...], int] = {}
    repeats = [row for row in reports if first_line.setdefault(row[:3], row.line) != row.line]
    for row in repeats[:MAX_ALIKE]:
        faults.add(
            DATA,
            f"Study {shown(row.study)} already has {shown(row.outcome)} for {shown(row.treatment)}"
            f" in row {first_line[row[:3]]}. Keep one time point, and give each arm its own name.",
            row=row.line,
        )
    treatments = [(name, row.line) for row in reports for name in (row.treatment, row.versus)]
    _check_spelling(((row.study, row.line) for row in reports), faults)
    _check_spelling(((row.outcome, row.line) for row in reports), faults)
    _check_spelling([*treatments, (reference, None)], faults)


def _check_spelling(labels: Iterable[tuple[str | None, int | None]], faults: Faults) -> None:
    """Labels that differ only by case or spacing are more likely a slip than two things."""
    first_spelling: dict[str, str] = {}
    seen: set[str | None] = {None}
    for label, line in labels:
        if label is None or label in seen:
            continue
        seen.add(label)
        other = first_spelling.setdefault("".join(label.casefold().split()), label)
        if other != label:
            faults.add(
                DATA if line else ("reference",),
                f"{shown(label)} and {shown(other)} differ only by case or spacing. Spell them "
                "alike, or give them clearly different names.",
                row=line,
            )


def check_size(trials: Trials, faults: Faults, *, pooled: bool) -> None:
    treatments, outcomes = len(trials.treatments), len(trials.outcomes)
    counts = [
        ("studies", len(trials.studies), MAX_STUDIES),
        ("instruments", outcomes, MAX_OUTCOMES),
    ]
    if not pooled:
        contrasts = outcomes * treatments * (treatments - 1) // 2
        counts += [
            ("treatments", treatments, MAX_TREATMENTS),
            ("pairs of treatments times instruments", contrasts, MAX_CONTRASTS),
        ]
    for what, count, limit in counts:
        if count > limit:
            faults.add(DATA, f"There are {count:,} {what}; the limit is {limit:,}.")
    if outcomes == 1:
        faults.add(DATA, "There is one instrument, so nothing to map. Use a meta_analysis job.")


def _parts(names: Sequence[str], edges: Iterable[Sequence[int]]) -> list[list[str]]:
    """The connected parts, the first name's first."""
    parts: dict[int, list[str]] = defaultdict(list)
    for name, part in zip(names, components(len(names), list(edges)).tolist(), strict=True):
        parts[part].append(name)
    return list(parts.values())


def check_links(trials: Trials, faults: Faults) -> None:
    reported = np.zeros((len(trials.arm_study), len(trials.outcomes)))
    reported[trials.arm, trials.outcome] = reported[trials.versus, trials.outcome] = 1
    in_two_arms = sum(arms.T @ arms >= 2 for arms in np.split(reported, trials.arm_bounds[1:-1]))
    linked, *apart = _parts(trials.outcomes, np.argwhere(in_two_arms).tolist())
    for part in apart:
        faults.add(
            DATA,
            f"No trial links {', '.join(map(repr, part))} to the other instruments, "
            f"{', '.join(map(repr, linked))}, so no mapping can be estimated. Add a trial that "
            "reports one of each for the same arms, or leave these rows out.",
        )
    pairs = trials.arm_treatment[np.column_stack([trials.arm, trials.versus])]
    linked, *apart = _parts(trials.treatments, set(map(tuple, pairs.tolist())))
    if len(linked) == 1:
        others = shown(list(trials.treatments[1:]))
        faults.add(("reference",), f"{shown(linked[0])} is not among the treatments: {others}.")
    elif apart:
        faults.add(
            DATA,
            f"The network is unconnected: no trial links {shown(apart)} to the reference, "
            f"{shown(linked[0])}. Add a study that links them, or analyse each part alone.",
        )


def pooling_warnings(trials: Trials) -> list[Notice]:
    controlled = set(trials.arm_study[trials.arm_treatment == 0].tolist())
    apart = [name for study, name in enumerate(trials.studies) if study not in controlled]
    if not apart:
        return []
    message = (
        f"{len(apart)} of the studies have no arm of {shown(trials.treatments[0])}: "
        f"{shown(apart)}. Pooling takes all their arms to be equally active on average. If one "
        'is a control, give it the reference\'s name; or set "treatments": "separate".'
    )
    return [Notice(code="study_without_reference", message=message)]
