"""Reading and checking arms of counts: binomial, Poisson and ordered."""

from dataclasses import replace

import numpy as np

from schemas.meta_analysis.columns import Columns
from schemas.meta_analysis.options import MetaAnalysisOptions
from schemas.meta_analysis.outcomes import Outcomes
from schemas.results import Bools, Floats

MAX_COUNT = 10**9


def read_counts(options: MetaAnalysisOptions, columns: Columns, rows: Bools) -> Outcomes | None:
    """The marked rows' counts; None if a column is missing."""
    if options.likelihood == "ordered":
        return _read_ordered(options, columns, rows)
    poisson = options.likelihood == "poisson"
    timed = options.link == "cloglog" and columns.has("time")
    if not columns.require("events", "exposure" if poisson else "n"):
        return None
    outcomes = replace(Outcomes.blank(len(rows)), events=_count(columns, "events", rows))
    if poisson or timed:
        role = "exposure" if poisson else "time"
        outcomes.time[:] = columns.numbers(role, rows)
        columns.fault(outcomes.time <= 0, role, "must be above 0.")
    elif options.link == "cloglog":
        outcomes.time[rows] = 1.0
    if not poisson:
        outcomes.n[:] = read_patients(columns, rows)
        too_many = (outcomes.events > outcomes.n) & (outcomes.n > 0)
        columns.fault(too_many, "events", f"cannot be above {columns.header('n')}.")
    return outcomes


def read_patients(columns: Columns, rows: Bools) -> Floats:
    n = _whole(columns, "n", columns.numbers("n", rows))
    columns.fault(n <= 0, "n", "must be at least 1, not zero or negative.")
    return n


def _count(columns: Columns, role: str, rows: Bools, *, optional: bool = False) -> Floats:
    counts = _whole(columns, role, columns.numbers(role, rows, optional=optional))
    columns.fault(counts < 0, role, "cannot be negative.")
    return counts


def _whole(columns: Columns, role: str, counts: Floats) -> Floats:
    columns.fault(
        counts % 1 > 0,
        role,
        "must be a whole number. Give the counts as observed: zero cells need no continuity "
        "correction.",
    )
    columns.fault(counts > MAX_COUNT, role, f"is above the limit of {MAX_COUNT:,}.")
    return counts


def _read_ordered(options: MetaAnalysisOptions, columns: Columns, rows: Bools) -> Outcomes | None:
    categories, cumulative = options.categories or [], options.counts == "cumulative"
    if (
        not categories
        or not options.counts
        or not columns.require(*categories, *["n"] * cumulative)
    ):
        return None
    counts = np.column_stack(
        [_count(columns, name, rows, optional=cumulative) for name in categories]
    )
    if cumulative:
        n = read_patients(columns, rows)
        columns.fault(rows & np.isnan(counts).all(axis=1), None, f"None of {categories} is given.")
        least_so_far = np.fmin.accumulate(np.column_stack([n, counts]), axis=1)
        for at, name in enumerate(categories):
            columns.fault(
                counts[:, at] > least_so_far[:, at],
                name,
                "counts the patients at or above its category, so it cannot be above n or the "
                'count of a lower category. If each counts one category, set "counts" to '
                '"exclusive".',
            )
    else:
        n, counts = counts.sum(axis=1), np.cumsum(counts[:, :0:-1], axis=1)[:, ::-1]
        columns.fault(n == 0, None, "The arm has no patients.")
        if columns.has("n"):
            differs = np.abs(columns.numbers("n", rows, optional=True) - n) > 0
            columns.fault(differs, "n", "is not the sum of the categories. Is the lowest left out?")
    return replace(Outcomes.blank(len(rows)), n=n, at_least=counts)


def cutpoint_names(options: MetaAnalysisOptions) -> list[str]:
    """Each cutpoint is named after the category above it."""
    return (options.categories or [])[options.counts == "exclusive" :]


def unplaced_cutpoints(options: MetaAnalysisOptions, outcomes: Outcomes) -> list[str]:
    """Cutpoints that no arm ties to the first, by having patients on both sides of both."""
    split = (outcomes.at_least > 0) & (outcomes.at_least < outcomes.n[:, None])
    together = split.T @ split
    tied = np.linalg.matrix_power(together, len(together))[0] if len(together) else []
    return [
        name for name, is_tied in zip(cutpoint_names(options), tied, strict=True) if not is_tied
    ]
