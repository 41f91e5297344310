"""From a table of arms to a connected network."""

from collections import Counter
from dataclasses import fields, replace

import numpy as np

from schemas.faults import shown
from schemas.meta_analysis.columns import Columns
from schemas.meta_analysis.counts import read_counts, unplaced_cutpoints
from schemas.meta_analysis.measurements import read_contrasts, read_means
from schemas.meta_analysis.network import ZERO, Network
from schemas.meta_analysis.options import MetaAnalysisOptions
from schemas.meta_analysis.outcomes import RATIOS, Outcomes
from schemas.results import Bools, Floats, Ints

MAX_ARMS = 10_000
MAX_ARMS_IN_A_STUDY = 50
MAX_TREATMENTS = 100


def read_network(options: MetaAnalysisOptions, columns: Columns) -> Network | None:
    """None if the table's faults leave no network."""
    frame = columns.frame
    if len(frame) > MAX_ARMS:
        frame.faults.add(frame.loc, f"There are {len(frame):,} arms; the limit is {MAX_ARMS:,}.")
        return None
    earlier_faults = len(frame.faults.found)
    if not columns.require("study", "treatment"):
        if not _contrasted(options, columns, [""] * len(frame)).any():  # They need their studies.
            _read_outcomes(options, columns, [""] * len(frame))
        return None
    studies, given = (_labels(columns, role) for role in ("study", "treatment"))
    _exclude(options, columns, studies)
    treatments, reference = _grouped(options, columns, given)
    if options.synthesis == "effects":
        _check_studies(columns, studies)
    elif reference is None:  # `check_combinations` asks for it.
        return None
    elif reference in treatments:
        has_arm = _in_arms(options, columns) | ~_contrasted(options, columns, studies)
        columns.used &= has_arm & (np.array(treatments) == reference)
        if not columns.used.any():
            frame.faults.add(
                frame.loc, f"No study gives an arm's own outcome on {shown(reference)}."
            )
            return None
    outcomes = _read_outcomes(options, columns, studies)
    rows = np.flatnonzero(columns.used)
    studies, treatments = [studies[row] for row in rows], [treatments[row] for row in rows]
    if not _usable(options, columns, studies, treatments, reference):
        return None
    network = _sorted(studies, treatments, reference, outcomes or Outcomes.blank(len(frame)), rows)
    if options.synthesis == "effects":
        _check_connected(columns, network)
    if outcomes is None or len(frame.faults.found) > earlier_faults:
        return None
    _check_informative(options, columns, network.outcomes)
    if options.synthesis == "baseline":
        network = _as_baselines(network)
    return network if len(frame.faults.found) == earlier_faults else None


def _labels(columns: Columns, role: str) -> list[str]:
    """Labels that differ only by case or spacing are more likely a slip than two things."""
    labels = columns.labels(columns.header(role))
    first_spelling: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        other = first_spelling.setdefault(" ".join(label.casefold().split()), label)
        if other != label:
            columns.fault(
                np.arange(len(labels)) == labels.index(label),
                role,
                f"has both {shown(other)} and {shown(label)}, which differ only by case or "
                "spacing. Spell them alike, or give them clearly different names.",
            )
    return labels


def _exclude(options: MetaAnalysisOptions, columns: Columns, studies: list[str]) -> None:
    known, excluded = set(studies), set(options.exclude_studies)
    for at, name in enumerate(options.exclude_studies):
        if name not in known:
            columns.frame.faults.add(("exclude_studies", at), f"There is no study {shown(name)}.")
    columns.used &= np.array([study not in excluded for study in studies])


def _grouped(
    options: MetaAnalysisOptions, columns: Columns, given: list[str]
) -> tuple[list[str], str | None]:
    """Each row's treatment, and the reference, under their groups' names."""
    known, grouped = set(given), {name for each in options.groups.values() for name in each}
    group_of: dict[str, str] = {}
    for group, members in options.groups.items():
        problems = [
            f"There is no treatment {shown(name)}." for name in members if name not in known
        ]
        problems += [f"{shown(name)} is in two groups." for name in members if name in group_of]
        if not group or not members:
            problems.append("A group needs a name and at least one treatment.")
        elif group in known and group not in grouped:
            problems.append(f"{shown(group)} also names a treatment that is not in the group.")
        for problem in problems:
            columns.frame.faults.add(("groups", group), problem)
        group_of |= dict.fromkeys(members, group)
    reference = options.reference
    if reference is not None and reference not in options.groups:
        reference = group_of.get(reference, reference)
    return [group_of.get(name, name) for name in given], reference


def _check_studies(columns: Columns, studies: list[str]) -> None:
    rows: dict[str, list[int]] = {}
    for row in np.flatnonzero(columns.used).tolist():
        rows.setdefault(studies[row], []).append(row)
    rows.pop("", None)
    for study, arms in rows.items():
        if len(arms) > MAX_ARMS_IN_A_STUDY:
            problem = f"has {len(arms):,} arms; the limit is {MAX_ARMS_IN_A_STUDY}."
        elif len(arms) == 1:
            problem = "has one arm, so it compares nothing. Add its other arms or leave it out."
        else:
            continue
        columns.fault(np.arange(len(studies)) == arms[0], "study", f"{shown(study)} {problem}")


def _in_arms(options: MetaAnalysisOptions, columns: Columns) -> Bools:
    return columns.given("mean" if options.likelihood == "normal" else "events")


def _contrasted(options: MetaAnalysisOptions, columns: Columns, studies: list[str]) -> Bools:
    """The rows of the studies that give a contrast in place of some arm's own outcome."""
    if options.likelihood == "ordered":
        return np.zeros(len(studies), bool)
    study = np.unique(studies, return_inverse=True)[1]
    contrast = (columns.given("diff") | columns.given("ratio")) & ~_in_arms(options, columns)
    return columns.used & (np.bincount(study, contrast) > 0)[study]


def _read_outcomes(
    options: MetaAnalysisOptions, columns: Columns, studies: list[str]
) -> Outcomes | None:
    """A study gives either arms or contrasts, and a table may hold both kinds of study."""
    study = np.unique(studies, return_inverse=True)[1]
    contrasted = _contrasted(options, columns, studies)
    arms = columns.used & ~contrasted
    parts = []
    if contrasted.any():
        both = contrasted & _in_arms(options, columns)
        columns.fault(both, None, "A study gives either arms or contrasts, not both.")
        if options.measure not in RATIOS and (columns.given("ratio") & contrasted).any():
            fix = f"Say which kind: one of {list(RATIOS)}."
            if options.likelihood != "normal":
                fix = "An effect on the probit link is not one."
            columns.frame.faults.add(("measure",), f"The table has ratios. {fix}")
        parts.append(read_contrasts(columns, contrasted, study, studies, options.measure in RATIOS))
    if options.likelihood != "normal" and arms.any():
        parts.append(read_counts(options, columns, arms))
    elif arms.any():
        parts.append(read_means(columns, arms, study, standardise=options.measure == "smd"))
    if not parts or any(part is None for part in parts):
        return None
    first, last = parts[0], parts[-1]
    assert first is not None and last is not None
    for field in fields(last):
        getattr(last, field.name)[contrasted] = getattr(first, field.name)[contrasted]
    return last


def _usable(
    options: MetaAnalysisOptions,
    columns: Columns,
    studies: list[str],
    treatments: list[str],
    reference: str | None,
) -> bool:
    faults, names = columns.frame.faults, sorted(set(treatments) - {""})
    if len(names) > MAX_TREATMENTS:
        faults.add(
            columns.frame.loc,
            f"There are {len(names):,} treatments; the limit is {MAX_TREATMENTS}.",
        )
    elif reference is not None and reference not in names:
        among = f" The treatments are {names}." if names else ""
        faults.add(("reference",), f"No arm has the treatment {shown(reference)}.{among}")
    elif not studies:
        faults.add(("exclude_studies",), "No study is left.")
    elif len(names) == 1 and options.synthesis == "effects" and all(treatments):
        faults.add(columns.frame.loc, f"Every arm is of {shown(names[0])}, so nothing is compared.")
    else:
        return all(studies) and all(treatments)  # An empty label may be a missing link.
    return False


def by_evidence(treatments: list[str], patients: Floats) -> list[str]:
    """Most arms first, then most patients: an order that ignores that of the rows."""
    arms = Counter(treatments)
    names, codes = np.unique(treatments, return_inverse=True)
    total = dict(zip(names.tolist(), np.bincount(codes, np.nan_to_num(patients)), strict=True))
    return sorted(arms, key=lambda name: (-arms[name], -total[name], name))


def _sorted(
    studies: list[str], treatments: list[str], reference: str | None, outcomes: Outcomes, rows: Ints
) -> Network:
    def codes(labels: list[str], names: tuple[str, ...]) -> Ints:
        code = {name: position for position, name in enumerate(names)}
        return np.array([code[label] for label in labels])

    outcomes = outcomes.take(rows)
    reference = reference or by_evidence(treatments, outcomes.n)[0]
    study_names = tuple(sorted(set(studies)))
    treatment_names = (reference, *sorted(set(treatments) - {reference}))
    study, treatment = codes(studies, study_names), codes(treatments, treatment_names)
    observed = (outcomes.events, outcomes.mean, *outcomes.at_least.T, outcomes.time, outcomes.n)
    order = np.lexsort((*observed, treatment, study))
    return Network(
        study_names,
        treatment_names,
        study[order],
        treatment[order],
        outcomes.take(order),
        rows[order],
    )


def _check_connected(columns: Columns, network: Network) -> None:
    parts: dict[int, list[str]] = {}
    labels = network.parts(np.ones(len(network.studies), bool)).tolist()
    for name, part in sorted(zip(network.treatments, labels, strict=True)):
        parts.setdefault(part, []).append(name)
    if len(parts) > 1:
        listed = " and ".join(f"({', '.join(part)})" for part in parts.values())
        columns.frame.faults.add(
            columns.frame.loc,
            f"The network is in {len(parts)} unconnected parts: {listed}. Add a study that "
            "links them, or analyse each part alone.",
        )


def _check_informative(options: MetaAnalysisOptions, columns: Columns, outcomes: Outcomes) -> None:
    frame = columns.frame
    below, above = outcomes.support(options.likelihood)
    if not below.any() or not above.any():
        nothing = "Every patient had the event" if below.any() else "No arm has any events"
        frame.faults.add(frame.loc, f"{nothing}, so the data say nothing about any effect.")
    elif unplaced := unplaced_cutpoints(options, outcomes):
        frame.faults.add(
            ("categories",),
            f"The data cannot place {unplaced} on the scale of the other categories: no arm that "
            "reports both has patients above and below each. Merge or leave out categories.",
        )


def _as_baselines(network: Network) -> Network:
    """One pooled arm a study, against `ZERO`."""
    outcomes, total = network.outcomes, network.by_study
    weight = outcomes.se**-2
    pooled = replace(
        outcomes.take(network.first_arms),
        n=total(outcomes.n),
        events=total(outcomes.events),
        mean=total(weight * outcomes.mean) / total(weight),
        se=total(weight) ** -0.5,
    )
    # Exposures add up; a cloglog follow-up is one for all of a study's patients.
    patients = np.nan_to_num(outcomes.n, nan=1.0)
    pooled.time[:] = total(patients * outcomes.time) / np.nan_to_num(pooled.n, nan=1.0)
    study = np.arange(len(network.studies))
    treatments, rows = (ZERO, *network.treatments), network.rows[network.first_arms]
    return Network(
        network.studies, treatments, study, np.ones_like(study), pooled, rows
    ).with_reference_arms()
