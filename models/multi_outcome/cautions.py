"""Warnings about what the priors, rather than the data, decide."""

from collections.abc import Iterator, Mapping

import numpy as np

from models.inference.spread import prior_share_below
from models.multi_outcome.design import Design
from schemas.faults import shown
from schemas.multi_outcome import names
from schemas.multi_outcome.priors import Priors
from schemas.results import Floats, Notice, Row

FEWEST_SPARE = 4
"""With fewer spare comparisons, a flat prior's upper bound sets the variance of the effects."""


def _why_prior_decides(row: Row, unit: float, shape: Floats, spare: float) -> str | None:
    lower, upper = prior_share_below(np.array([row["lower"], row["upper"]]) / unit, shape)
    if spare < FEWEST_SPARE:
        return f"the trials have {spare} comparison(s) to spare for it"
    if upper - lower > 0.5:
        return "its 95% interval still covers most of the prior"
    if upper > 0.95 and lower > 0.25:
        return "the data press against the prior's upper end"
    if lower < 0.02 and shape[0] > 0:
        return "the data press against the prior's lower bound"
    return None


def _reasons(
    design: Design, priors: Priors, summary: Mapping[str, Row]
) -> Iterator[tuple[str, str, str | None]]:
    """A quantity's name, the field of its prior, and why that decides it, if it does."""
    trials, anchor = design.trials, priors.outcome
    assert anchor is not None
    unit = dict(zip(trials.outcomes, np.abs(design.units).tolist(), strict=True))
    if design.random_effects:
        spare = len(trials.arm_study) - len(trials.studies) - design.effects
        row = summary[names.tau(anchor)]
        yield names.TAU, "tau", _why_prior_decides(row, unit[anchor], design.tau_shape, spare)
    if design.random_mappings:
        spare = int(design.blocks.bounds[-1, 2]) - len(trials.studies) - design.mappings
        yield names.CV, "cv", _why_prior_decides(summary[names.CV], 1, design.cv_shape, spare)
    others = [name for name in trials.outcomes if name != anchor]
    for other, shape in zip(others, design.mapping_shape.T, strict=True):
        name = names.mapping(anchor, other)
        lower, upper = sorted(abs(summary[name][end]) for end in ("lower", "upper"))
        size = {"lower": lower, "upper": upper}
        ratio = unit[other] / unit[anchor]
        yield name, "mappings", _why_prior_decides(size, ratio, shape, np.inf)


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


def ratio_warnings(mappings: list[Row]) -> list[Notice]:
    sources = list(dict.fromkeys(row["from"] for row in mappings if row["mean"] is None))
    if not sources:
        return []
    message = (
        f"The effect on {', '.join(map(shown, sources))} may be near 0, so mappings from there "
        "divide by about 0. Those with no mean or SD still have a median and an interval. Do not "
        "feed them to a decision: use the effects, or the mappings the other way."
    )
    return [Notice(code="mapping_has_no_mean", message=message)]
