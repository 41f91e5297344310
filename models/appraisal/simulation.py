"""Simulating the data of a proposed study, one for each draw."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit, logit

from models.appraisal.sample import Sample
from models.control import ModelFailure
from schemas.appraisal.studies import BOUNDS, AnyStudy
from schemas.results import Floats

MAX_EVENTS = 1e15


def _second_arm(role: str, baseline: Floats, effect: Floats) -> Floats:
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        if role == "log_odds_ratio":
            return expit(logit(baseline) + effect)
        if role == "log_hazard_ratio":
            return -np.expm1(np.log1p(-baseline) * np.exp(effect))
        if role in ("log_risk_ratio", "log_rate_ratio"):
            return baseline * np.exp(effect)
    return effect if role == "treated" else baseline + effect


def arm_means(
    label: str, study: AnyStudy, sample: Sample, repeats: int, rng: np.random.Generator
) -> list[Floats]:
    """Each arm's true probability, mean or rate, `[repeat, draw]`."""
    shape = (repeats, len(sample))
    truths: dict[str, Floats] = {}
    for name in sorted(set(study.measured().values())):
        truths[name] = np.broadcast_to(sample.parameters[name], shape)
        if name in sample.heterogeneity:
            truths[name] = rng.normal(truths[name], sample.heterogeneity[name].tau)
    given = {role: truths[name] for role, name in study.measured().items()}
    first = study.roles[0]
    arms = {
        first: given.pop(first) if first in given else np.full(shape, getattr(study, first) or 0.0)
    }
    for role, effect in given.items():
        arms[f"second arm, from {role},"] = _second_arm(role, arms[first], effect)

    if (study.likelihood, first) in BOUNDS:
        what, least, greatest = BOUNDS[study.likelihood, first]
        greatest = min(greatest, MAX_EVENTS / (study.n[-1] * getattr(study, "exposure", 1)))
        for role, means in arms.items():
            outside = ~((means >= least) & (means <= greatest))
            if outside.any():
                raise ModelFailure(
                    "invalid_study",
                    f"In the study {label!r}, the {role} must be {what}, but it is out of range in "
                    f"{outside.any(axis=0).sum():,} of {len(sample):,} draws (for example "
                    f"{means[outside][0]:g}). Check the scale of the parameters that it names.",
                )
    return list(arms.values())


def summaries(
    study: AnyStudy, arms: list[Floats], sizes: Sequence[int], rng: np.random.Generator
) -> Iterator[list[Floats]]:
    """Sufficient statistics at each size in turn: the first arm's estimate, and the second's less
    that, on the link scale. Each study adds patients to the one before, so that the difference
    between two sizes is not lost in the noise of separate simulations.
    """
    totals = np.zeros((len(arms), *arms[0].shape))
    for before, n in zip([0, *sizes], sizes, strict=False):
        for total, means in zip(totals, arms, strict=True):
            total += _observe(study, means, n - before, rng)
        if study.likelihood == "binomial":
            estimates = np.log((totals + 0.5) / (n - totals + 0.5))
        else:
            estimates = np.log(totals + 0.5) if study.likelihood == "poisson" else totals / n
        contrast = list(estimates[1:] - estimates[0])
        baseline = getattr(study, study.roles[0])
        if baseline is None:
            yield contrast
        elif isinstance(baseline, str):
            yield [estimates[0], *contrast]
        else:
            yield [estimates[1]]


def _observe(study: AnyStudy, means: Floats, patients: int, rng: np.random.Generator) -> Floats:
    match study.design:
        case "one_arm_normal" | "two_arm_normal":
            return patients * means + study.sd * patients**0.5 * rng.standard_normal(means.shape)
        case "one_arm_poisson" | "two_arm_poisson":
            return rng.poisson(patients * study.exposure * means).astype(float)
    return rng.binomial(patients, means).astype(float)
