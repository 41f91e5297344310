"""A network whose arms have normal likelihoods, reduced to independent observations.

A study of m arms has m - 1 orthonormal contrasts, here rotated so that their precisions are
diagonal once the baseline is integrated out. Random effects are isotropic in any such basis,
with variance tau² / 2.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from models.meta_analysis.design import Design
from schemas.results import Floats, Ints


class Parabolas(NamedTuple):
    """A log likelihood as `pull * x - information * x**2 / 2`."""

    information: Floats
    pull: Floats


@dataclass(frozen=True)
class Point:
    """Where the model is made linear, and the priors that depend on other parameters are taken."""

    coefficients: Floats
    baselines: Floats
    spreads: Floats


@dataclass(frozen=True)
class Contrasts:
    """An arm's predictor adds `loading` times its baseline, `shift`, and weighted contrasts."""

    study: Ints
    arm: Ints
    contrast: Ints
    weight: Floats
    """With `arm` and `contrast`, the entries of a sparse matrix."""
    predictors: Floats
    per_baseline: Floats
    """Both `[contrast, coefficient]`."""
    precision: Floats
    pull: Floats
    """Each contrast's observed value times its `precision`."""
    baseline: Floats
    baseline_precision: Floats
    lean: Floats
    """Given the contrasts, a baseline's mean is `baseline` less each one times its `lean`."""
    loading: Floats
    shift: Floats
    pooled: Parabolas
    """What the reference's arms say of exchangeable baselines; empty for independent ones."""

    def offsets(self, values: Floats) -> Floats:
        return np.bincount(self.arm, self.weight * values[self.contrast])

    def baselines(self, values: Floats) -> Floats:
        return self.baseline - np.bincount(self.study, self.lean * values)

    def arm_variances(self, study: Ints, variance: float) -> Floats:
        """Of the arms' predictors, given the coefficients and the random effects' `variance`."""
        own = (variance / (1 + variance * self.precision))[self.contrast]
        net = self.weight - self.loading[self.arm] * self.lean[self.contrast]
        return (
            np.bincount(self.arm, net**2 * own) + self.loading**2 / self.baseline_precision[study]
        )


@cache
def _helmert(arms: int) -> Floats:
    """`[arm, contrast]`: an orthonormal basis of the vectors that sum to 0."""
    return np.linalg.qr(np.eye(arms)[:, :-1] - 1 / arms)[0]


def _basis(design: Design, studies: Ints, size: int) -> tuple[Floats, Floats]:
    """From contrasts with isotropic random effects to the arms' offsets, and back."""
    if design.independent_of is None:
        return _helmert(size) - design.baselines.anchored * _helmert(size)[0], _helmert(size).T
    base = (design.independent_of - design.network.first_arms)[studies, None]
    others = np.eye(size)[np.arange(size - 1) + (np.arange(size - 1) >= base)]
    return np.sqrt(2) * (others - 1 / size).mT, (others - np.eye(size)[base]) / np.sqrt(2)


def collapse(design: Design, parabolas: Parabolas, point: Point) -> Contrasts:
    network, baselines = design.network, design.baselines
    slope, at = design.per_baseline @ point.coefficients, point.baselines[network.study]
    loading, shift = baselines.loading + slope, -at * slope
    predictors = design.predictors + (at - baselines.centre)[:, None] * design.per_baseline
    prior_mean, prior_precision = baselines.mean, baselines.precision
    pooled_arms = network.first_arms[:0]
    if baselines.pooled_sd is not None:
        prior_mean = baselines.pooled_mean @ point.coefficients
        prior_precision = point.spreads[baselines.pooled_sd] ** -2
        pooled_arms = network.first_arms
    prior_mean = np.where(design.leading, point.baselines, prior_mean)
    prior_precision = np.where(design.leading, 1e12, prior_precision)

    information, pull = parabolas.information, parabolas.pull - parabolas.information * shift
    baseline_precision = network.by_study(information * loading**2) + prior_precision
    baseline = (
        network.by_study(pull * loading) + prior_mean * prior_precision
    ) / baseline_precision

    sizes = np.bincount(network.study)
    parts, count = [], 0
    for size in np.unique(sizes).tolist():
        studies = np.flatnonzero(sizes == size)
        arms = network.first_arms[studies, None] + np.arange(size)
        cross, total = (information * loading)[arms], baseline_precision[studies, None]
        joint = (
            information[arms, None] * np.eye(size) - cross[:, :, None] * (cross / total)[:, None]
        )
        unrotated, from_arms = _basis(design, studies, size)
        precision, rotation = np.linalg.eigh(unrotated.mT @ joint @ unrotated)
        basis, from_arms = unrotated @ rotation, rotation.mT @ from_arms
        numbers = count + np.arange(precision.size).reshape(precision.shape)
        count += precision.size
        parts.append(
            {
                "study": np.repeat(studies, size - 1),
                "arm": np.repeat(arms, size - 1),
                "contrast": np.repeat(numbers, size, axis=0).ravel(),
                "weight": basis.ravel(),
                "predictors": (from_arms @ predictors[arms]).reshape(precision.size, -1),
                "per_baseline": (from_arms @ design.per_baseline[arms]).reshape(precision.size, -1),
                "precision": np.maximum(precision, 0).ravel(),
                "pull": np.vecmat(pull[arms] - cross * baseline[studies, None], basis).ravel(),
                "lean": np.vecmat(cross / total, basis).ravel(),
            }
        )
    return Contrasts(
        baseline=baseline,
        baseline_precision=baseline_precision,
        loading=loading,
        shift=shift,
        pooled=Parabolas(*(part[pooled_arms] for part in parabolas)),
        **{name: np.concatenate([part[name] for part in parts]) for name in parts[0]},
    )


def coefficients_given(
    design: Design, contrasts: Contrasts, spreads: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each row of `spreads`: the mean and precision of the coefficients over their prior SDs,
    and the log marginal likelihood."""
    observed = [
        (
            contrasts.precision,
            contrasts.pull,
            contrasts.predictors,
            design.random * spreads[:, :1] ** 2 / 2,
        )
    ]
    if design.baselines.pooled_sd is not None:
        rows = np.tile(design.baselines.pooled_mean, (len(contrasts.baseline), 1))
        observed.append(
            (*contrasts.pooled, rows, spreads[:, design.baselines.pooled_sd, None] ** 2)
        )
    sd = prior_sds(design, spreads)
    precision, pull, evidence = np.eye(sd.shape[1]), design.prior_mean, np.zeros(len(sd))
    for information, observed_pull, x, variance in observed:
        kept = 1 / (1 + variance * information)
        products = np.array([(x.T * weight) @ x for weight in kept * information])
        precision = precision + products * sd[:, None] * sd[:, :, None]
        pull = pull + (kept * observed_pull) @ x * sd
        evidence += (np.log(kept) + variance * kept * observed_pull**2).sum(axis=1)
    mean = np.linalg.solve(precision, pull[..., None])[..., 0]
    evidence += (mean * pull).sum(axis=1) - np.linalg.slogdet(precision)[1]
    return mean, precision, evidence / 2


def prior_sds(design: Design, spreads: Floats) -> Floats:
    return np.where(design.scaled_by < 0, 1.0, spreads[..., design.scaled_by])
