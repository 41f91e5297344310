"""The true probability, mean or rate in each arm of a proposed study."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from schemas.appraisal.studies import AnyStudy
from schemas.results import Floats

MAX_EVENTS = 1e15


class Impossible(NamedTuple):
    role: str
    draw: int
    """The first in which it is."""
    message: str


def _second_arm(role: str, baseline: Floats, effect: Floats) -> Floats:
    with np.errstate(all="ignore"):
        if role == "log_odds_ratio":
            return expit(logit(baseline) + effect)
        if role == "log_hazard_ratio":
            return -np.expm1(np.log1p(-baseline) * np.exp(effect))
        if role in ("log_risk_ratio", "log_rate_ratio"):
            return baseline * np.exp(effect)
    return effect if role == "treated" else baseline + effect


def arm_means(study: AnyStudy, parameters: Mapping[str, Floats]) -> dict[str, Floats]:
    """By the role that gives each. An arm is left out if a parameter behind it is."""
    first, measured = study.roles[0], study.measured()
    given = {role: parameters[name] for role, name in measured.items() if name in parameters}
    if given and first not in measured:
        (effect,) = given.values()
        given = {first: np.full(effect.shape, getattr(study, first) or 0.0)} | given
    if first not in given:
        return {role: each for role, each in given.items() if role == "treated"}
    return {
        role: each if role == first else _second_arm(role, given[first], each)
        for role, each in given.items()
    }


def impossible_arm(study: AnyStudy, arms: Mapping[str, Floats]) -> Impossible | None:
    """The last axis of each arm is the draw."""
    if study.likelihood == "normal":
        return None
    what, greatest = "a probability", 1.0
    if study.likelihood == "poisson":
        what, greatest = "a rate", MAX_EVENTS / (study.n[-1] * getattr(study, "exposure", 1))
    for role, means in arms.items():
        outside = ~((means >= 0) & (means <= greatest))
        draws = np.flatnonzero(np.atleast_2d(outside).any(axis=0))
        if draws.size:
            arm = role if role in (study.roles[0], "treated") else f"the second arm, from {role},"
            message = (
                f"{arm} must be {what}, but it is out of range in {draws.size:,} of "
                f"{means.shape[-1]:,} draws, such as {means[outside][0]:g}. Check the scale of "
                f"{study.measured().get(role, role)}."
            )
            return Impossible(role, int(draws[0]), message)
    return None
