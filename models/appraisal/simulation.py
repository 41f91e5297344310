"""Simulating the data of a proposed study, one for each draw."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from models.appraisal.sample import Sample
from models.control import ModelFailure
from schemas.appraisal.arms import arm_means, impossible_arm
from schemas.appraisal.studies import AnyStudy
from schemas.results import Floats


def true_arms(
    label: str, study: AnyStudy, sample: Sample, repeats: int, rng: np.random.Generator
) -> list[Floats]:
    """Each arm's true probability, mean or rate, `[repeat, draw]`."""
    truths: dict[str, Floats] = {}
    names = sorted(set(study.measured().values()))
    spreads = {name: sample.heterogeneity[name] for name in names if name in sample.heterogeneity}
    for one, other in combinations(spreads, 2):
        if spreads[one].any() and np.array_equal(spreads[one], spreads[other]):
            raise ModelFailure(
                "invalid_study",
                f"The study {label!r} measures {one} and {other}, which vary together between "
                "settings. Make the contrast between its arms a parameter, and measure that.",
            )
    for name in names:
        truths[name] = np.broadcast_to(sample.parameters[name], (repeats, len(sample)))
        if name in spreads:
            truths[name] = rng.normal(truths[name], spreads[name])
    arms = arm_means(study, truths)
    if found := impossible_arm(study, arms):
        raise ModelFailure("invalid_study", f"In the study {label!r}, {found.message}")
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
