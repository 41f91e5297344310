"""Warnings about what the priors, rather than the data, decide."""

from collections.abc import Iterator, Mapping

import numpy as np

from models.inference.spread import prior_share_below
from models.multi_outcome.design import Design
from schemas.faults import shown
from schemas.multi_outcome import names
from schemas.multi_outcome.priors import HalfNormalMapping, Priors
from schemas.results import Floats, Notice, Row

FEWEST_SPARE = 4
"""With fewer spare comparisons, a flat prior's upper bound sets the variance of the effects."""
NEAR_ZERO = 0.35
"""A mapping whose interval reaches this share of its median has real density near 0."""


def _why_prior_decides(lower: float, upper: float) -> str | None:
    """From the prior's shares below the two ends of the 95% interval."""
    if upper - lower > 0.5:
        return "its 95% interval still covers most of the prior"
    if upper > 0.95 and lower > 0.25:
        return "the data press against the prior's upper end"
    return None


def _why_spread(row: Row, unit: float, shape: Floats, spare: int) -> str | None:
    if spare < FEWEST_SPARE:
        return f"the trials have {spare} comparison(s) to spare for it"
    lower, upper = prior_share_below(np.array([row["lower"], row["upper"]]) / unit, shape)
    if lower < 0.02 and shape[0] > 0:
        return "the data press against the prior's lower bound"
    return _why_prior_decides(lower, upper)


def _reasons(
    design: Design, priors: Priors, summary: Mapping[str, Row]
) -> Iterator[tuple[str, str, str | None]]:
    """A quantity's name, the field of its prior, and why that decides it, if it does."""
    trials, anchor = design.trials, priors.outcome
    assert anchor is not None
    if design.random_effects:
        spare = len(trials.arm_study) - len(trials.studies) - design.effects
        row, unit = summary[names.tau(anchor)], design.units[trials.outcomes.index(anchor)]
        yield names.TAU, "tau", _why_spread(row, unit, design.tau_shape, spare)
    if design.random_mappings:
        spare = int(design.blocks.bounds[-1, 2]) - len(trials.studies) - design.mappings
        yield names.CV, "cv", _why_spread(summary[names.CV], 1, design.cv_shape, spare)
    for other, prior in priors.mappings.items():
        name = names.mapping(anchor, other)
        ends = sorted(abs(summary[name][end]) for end in ("lower", "upper"))
        yield name, "mappings", _why_prior_decides(*map(prior.share_below, ends))


def prior_warnings(design: Design, priors: Priors, summary: Mapping[str, Row]) -> dict[str, Notice]:
    """By the name of each quantity that its prior decides."""
    return {
        name: Notice(
            code=f"{field.removesuffix('s')}_decided_by_prior",
            message=(
                f"The prior on {name}, more than the data, decides it: {reason}. The effects "
                f"depend on it, so choose priors.{field} with care and try others."
            ),
        )
        for name, field, reason in _reasons(design, priors, summary)
        if reason is not None
    }


def mark_ratios(mappings: list[Row], priors: Priors) -> list[Notice]:
    """Marks each mapping whose denominator may be near 0. Its mean and SD then depend on how near
    the prior allows, and do not exist if that is 0 itself."""
    by_pair = {(row["from"], row["to"]): row for row in mappings}
    for row in mappings:
        inverse = by_pair[row["to"], row["from"]]
        nearest = min(abs(inverse["lower"]), abs(inverse["upper"]))
        row["long_tailed"] = nearest < NEAR_ZERO * abs(inverse["median"])
        prior = priors.mappings.get(row["from"])
        if row["long_tailed"] and isinstance(prior, HalfNormalMapping) and not prior.lower:
            row |= {"mean": None, "sd": None, "mcse": None}
    sources = list(dict.fromkeys(row["from"] for row in mappings if row["long_tailed"]))
    if not sources:
        return []
    message = (
        f"The effect on {', '.join(map(shown, sources))} may be near 0 beside another's, so some "
        "mappings from there are long_tailed: their means and SDs depend on the prior. Quote their "
        "medians and intervals, and give a decision the effects, or the mappings the other way."
    )
    return [Notice(code="mapping_long_tailed", message=message)]
