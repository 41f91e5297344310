"""From a table of binomial arms to a connected network."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from schemas.frame import Frame
from schemas.graphs import strong_components
from schemas.meta_analysis.network import Network
from schemas.results import Floats

ROLES = ("study", "treatment", "events", "n")
MAX_ARMS = 10_000
MAX_TREATMENTS = 100
MAX_PATIENTS = 10**9


def read_network(frame: Frame, columns: Mapping[str, str], reference: str | None) -> Network | None:
    """None if the frame's faults leave no network."""
    if len(frame) > MAX_ARMS:
        frame.faults.add(frame.loc, f"There are {len(frame):,} arms; the limit is {MAX_ARMS:,}.")
        return None
    earlier_faults = len(frame.faults.found)
    header = frame.roles(ROLES, columns)
    if header is None:
        return None
    studies, treatments = frame.labels(header["study"]), frame.labels(header["treatment"])
    events, n = frame.numbers(header["events"]), frame.numbers(header["n"])
    _check_counts(frame, header, events, n)
    _check_spelling(frame, header["study"], studies)
    _check_spelling(frame, header["treatment"], treatments)
    _check_studies(frame, header["study"], studies, treatments)
    _check_treatments(frame, studies, treatments, reference)
    if len(frame.faults.found) > earlier_faults or np.isnan(events + n).any():
        return None

    reference = reference or _most_studied(treatments, n)
    study_names = tuple(sorted(set(studies)))
    treatment_names = (reference, *sorted(set(treatments) - {reference}))
    study, treatment = _codes(studies, study_names), _codes(treatments, treatment_names)
    order = np.lexsort((events, n, treatment, study))
    by_arm = (column[order].astype(np.int64) for column in (study, treatment, events, n))
    return Network(study_names, treatment_names, *by_arm)


def _codes(labels: list[str], names: tuple[str, ...]) -> np.ndarray:
    code = {name: position for position, name in enumerate(names)}
    return np.array([code[label] for label in labels])


def _most_studied(treatments: list[str], n: Floats) -> str:
    """The treatment with most arms, then most patients: a choice that ignores the rows' order."""
    arms = Counter(treatments)
    patients: dict[str, float] = defaultdict(float)
    for treatment, size in zip(treatments, n.tolist(), strict=True):
        patients[treatment] += size
    return min(arms, key=lambda treatment: (-arms[treatment], -patients[treatment], treatment))


def _check_counts(frame: Frame, header: Mapping[str, str], events: Floats, n: Floats) -> None:
    of_events, of_n = header["events"], header["n"]
    for column, counts in ((of_events, events), (of_n, n)):
        frame.fault(
            counts % 1 > 0,
            column,
            f"{column} must be a whole number of patients. Give the counts as observed: zero "
            "cells need no continuity correction.",
        )
    frame.fault(events < 0, of_events, f"{of_events} cannot be negative.")
    frame.fault(n <= 0, of_n, f"{of_n} must be at least 1, not zero or negative.")
    frame.fault(n > MAX_PATIENTS, of_n, f"{of_n} is above the limit of {MAX_PATIENTS:,}.")
    frame.fault((events > n) & (n > 0), of_events, f"{of_events} cannot be above {of_n}.")
    if (events == 0).all() or (events == n).all():
        nothing = "No arm has any events" if (events == 0).all() else "Every patient had the event"
        frame.faults.add(frame.loc, f"{nothing}, so the data say nothing about any effect.")


def _check_spelling(frame: Frame, column: str, labels: list[str]) -> None:
    """Labels that differ only by case or spacing are more likely a slip than two things."""
    first_spelling: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        other = first_spelling.setdefault(" ".join(label.casefold().split()), label)
        if other != label:
            frame.faults.add(
                frame.loc,
                f"{label!r} and {other!r} differ only by case or spacing. Spell them alike, or "
                "give them clearly different names.",
                row=int(frame.lines[labels.index(label)]),
                column=column,
            )


def _check_studies(frame: Frame, column: str, studies: list[str], treatments: list[str]) -> None:
    rows: dict[str, list[int]] = defaultdict(list)
    for row, study in enumerate(studies):
        rows[study].append(row)
    for study, arms in rows.items():
        compared = {treatments[arm] for arm in arms}
        if study and len(compared) == 1 and "" not in compared:
            has = "one arm" if len(arms) == 1 else f"only arms of {treatments[arms[0]]!r}"
            frame.faults.add(
                frame.loc,
                f"Study {study!r} has {has}, so it compares nothing. Add its other arms or "
                "leave it out.",
                row=int(frame.lines[arms[0]]),
                column=column,
            )


def _check_treatments(
    frame: Frame, studies: list[str], treatments: list[str], reference: str | None
) -> None:
    names = sorted(set(treatments) - {""})
    if len(names) > MAX_TREATMENTS:
        frame.faults.add(
            frame.loc, f"There are {len(names):,} treatments; the limit is {MAX_TREATMENTS}."
        )
        return
    if reference is not None and reference not in names:
        frame.faults.add(("reference",), f"{reference!r} is not among the treatments: {names}.")
    if not all(studies) or not all(treatments):
        return  # An empty label may be the missing link.
    first_in: dict[str, int] = {}
    edges = []
    for study, code in zip(studies, _codes(treatments, tuple(names)).tolist(), strict=True):
        other = first_in.setdefault(study, code)
        edges += [(other, code), (code, other)]
    parts: dict[int, list[str]] = defaultdict(list)
    for name, part in zip(names, strong_components(len(names), edges).tolist(), strict=True):
        parts[part].append(name)
    if len(parts) > 1:
        listed = " and ".join(f"({', '.join(part)})" for part in parts.values())
        frame.faults.add(
            frame.loc,
            f"The network is in {len(parts)} unconnected parts: {listed}. Add a study that "
            "links them, or analyse each part alone.",
        )
