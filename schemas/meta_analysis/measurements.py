"""Reading and checking normal data: arms' means, and contrasts between arms."""

from dataclasses import replace

import numpy as np

from schemas.meta_analysis.columns import Columns
from schemas.meta_analysis.counts import read_patients
from schemas.meta_analysis.outcomes import Outcomes
from schemas.results import Bools, Floats, Ints

_WIDTH_OF_95 = 2 * 1.959963984540054
_RANGE = 1e15
_INTERVAL, _LOPSIDED = ("lower", "diff", "upper"), 0.05
_NEAREST_END = 0.2
"""As a share of an interval. Rounding and exact limits seldom put an estimate nearer; slips do."""


def read_means(columns: Columns, rows: Bools, study: Ints, *, standardise: bool) -> Outcomes | None:
    """Each row has `mean` with `se`, or with `sd` and `n`."""
    by_sd = standardise or (columns.has("sd") and not columns.has("se"))
    if not columns.require("mean", *(("sd", "n") if by_sd else ("se",))):
        return None
    mean = _bounded(columns, "mean", columns.numbers("mean", rows))
    # Beside a diff, the se may as well be that of the diff.
    has_se = columns.given("se")
    own_se = has_se & ~columns.given("diff")
    from_sd = rows & (by_sd | (columns.given("sd") & ~own_se))
    columns.fault(
        rows & ~from_sd & has_se & ~own_se,
        "se",
        "could be that of the mean or of the diff. Give only one of them, or give sd and n.",
    )
    if from_sd.any() and not columns.require("n"):
        return None
    n, sd = read_patients(columns, from_sd), _positive(columns, "sd", from_sd)
    with np.errstate(all="ignore"):  # A faulty n is reported, not used.
        se = np.where(from_sd, sd / np.sqrt(n), _positive(columns, "se", rows & ~from_sd))
        if standardise:
            columns.fault(n < 2, "n", "must be at least 2 for an SD.")
            mean, se = _standardised(mean, sd, n, study)
    return replace(Outcomes.blank(len(rows)), n=n, mean=mean, se=se, relative=rows & standardise)


def _standardised(mean: Floats, sd: Floats, n: Floats, study: Ints) -> tuple[Floats, Floats]:
    """Hedges' g, on the SD pooled over all of a study's arms.

    The pooled SD's own error is shared out by each arm's distance from the study's mean, which
    for two arms gives the usual variance, 1/n1 + 1/n2 + g² / 2N.
    """

    def total(values: Floats) -> Floats:
        return np.bincount(study, np.nan_to_num(values))[study]

    freedom = total(n - 1)
    correction = 1 - 3 / (4 * freedom - 1)
    centred = mean - total(mean) / total(np.isfinite(mean).astype(float))
    g = correction * centred / np.sqrt(total((n - 1) * sd**2) / freedom)
    return g, np.sqrt(1 / n + g**2 / total(n))


def read_contrasts(
    columns: Columns, rows: Bools, study: Ints, labels: list[str], in_logs: bool
) -> Outcomes | None:
    """Each study has one row with no contrast: its baseline arm. See `Outcomes.relative`."""
    as_ratio = columns.given("ratio") & rows
    as_diff = columns.given("diff") & rows
    columns.fault(as_ratio & as_diff, "ratio", "is given beside a diff. Give one or the other.")
    by_interval = as_ratio | (as_diff & ~columns.given("se") & columns.given("lower"))
    needed = [
        *("lower", "upper") * int(by_interval.any()),
        *["se"] * int((as_diff & ~by_interval).any()),
    ]
    if not columns.require(*needed):
        return None
    diff, se = _from_intervals(columns, by_interval, as_ratio)
    if in_logs:
        _refuse_ratios_as_diffs(columns, by_interval & ~as_ratio)
    plain = as_diff & ~by_interval
    diff[plain] = _bounded(columns, "diff", columns.numbers("diff", plain))[plain]
    se[plain] = _positive(columns, "se", plain)[plain]

    baseline = rows & ~as_ratio & ~as_diff
    own_se = columns.numbers("se", baseline, optional=True)
    variance = np.full(len(rows), np.nan)
    for number in np.unique(study[rows]).tolist():
        arms = np.flatnonzero(study == number)
        problem, shared = _shared_variance(baseline[arms], se[arms], own_se[arms])
        if problem:
            at = arms[baseline[arms].argmax()]
            columns.fault(np.arange(len(rows)) == at, None, f"Study {labels[at]!r} {problem}")
        variance[arms] = np.where(baseline[arms], shared, se[arms] ** 2 - shared)
    mean = np.where(baseline, 0.0, diff)
    return replace(Outcomes.blank(len(rows)), mean=mean, se=np.sqrt(variance), relative=rows)


def _shared_variance(is_baseline: Bools, se: Floats, own_se: Floats) -> tuple[str | None, float]:
    """The covariance of one study's contrasts, or what is wrong with them."""
    if is_baseline.sum() != 1:
        return (
            f"has {is_baseline.sum()} rows with an empty diff or ratio. It needs exactly one, "
            "for the baseline arm with which the others are compared.",
            np.nan,
        )
    contrasts, own = se[~is_baseline], own_se[is_baseline][0]
    if len(contrasts) <= 1:  # Any split of a lone contrast's variance gives the same likelihood.
        return None, (contrasts**2).sum() / 2
    if np.isnan(own):
        return (
            "has more than two arms, so its contrasts are correlated. Give the baseline arm's "
            "own se in its row.",
            np.nan,
        )
    if own <= 0 or (own >= contrasts).any():
        return (
            "needs a baseline se that is above 0 and below the se of each of its contrasts.",
            np.nan,
        )
    return None, own**2


def _from_intervals(columns: Columns, rows: Bools, as_ratio: Bools) -> tuple[Floats, Floats]:
    """Estimates and standard errors from 95% intervals; ratios go to the log scale."""
    lower, upper = (
        _bounded(columns, role, columns.numbers(role, rows)) for role in ("lower", "upper")
    )
    estimate = np.where(
        as_ratio, _positive(columns, "ratio", as_ratio), columns.numbers("diff", rows & ~as_ratio)
    )
    columns.fault(as_ratio & (lower <= 0), "lower", "must be above 0 for a ratio.")
    outside = (estimate < lower) | (estimate > upper) | (lower >= upper)
    columns.fault(outside, None, "The estimate must lie inside its interval, lower to upper.")
    unusable = outside | (as_ratio & (lower <= 0))
    estimate, lower, upper = (np.where(unusable, np.nan, x) for x in (estimate, lower, upper))
    for values in (estimate, lower, upper):
        values[as_ratio] = np.log(values[as_ratio])
    width = upper - lower
    columns.fault(width < 1 / _RANGE, None, "The interval is too narrow. Use a smaller unit.")
    columns.fault(
        np.minimum(estimate - lower, upper - estimate) < _NEAREST_END * width,
        None,
        "The estimate is far from the middle of its interval (for a ratio, on the log scale), so "
        "the interval gives no standard error. Check the three numbers, or give diff and se.",
    )
    return estimate, width / _WIDTH_OF_95


def _refuse_ratios_as_diffs(columns: Columns, rows: Bools) -> None:
    """A log ratio lies in the middle of its interval, and a ratio in the middle of its log."""
    three = np.array([columns.numbers(role, rows, optional=True) for role in _INTERVAL])[:, rows]
    if not rows.any() or not (np.diff(three, axis=0, prepend=0) > 0).all():
        return
    plain, logged = (
        np.mean(abs(lower + upper - 2 * estimate) / (upper - lower))
        for lower, estimate, upper in (three, np.log(three))
    )
    if plain > max(_LOPSIDED, 3 * logged):
        first = np.arange(len(rows)) == rows.argmax()
        columns.fault(first, "diff", "takes the log of a ratio. If these are ratios, use ratio.")


def _bounded(columns: Columns, role: str, values: Floats) -> Floats:
    beyond = np.abs(values) > _RANGE
    columns.fault(beyond, role, f"is beyond the limit of {_RANGE:g}. Use a larger unit.")
    return np.where(beyond, np.nan, values)


def _positive(columns: Columns, role: str, rows: Bools) -> Floats:
    values = _bounded(columns, role, columns.numbers(role, rows))
    columns.fault(values < 1 / _RANGE, role, "must be above 0.")
    return np.where(values < 1 / _RANGE, np.nan, values)
