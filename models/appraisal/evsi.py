"""The expected value of sample information, as a curve in the size of the study.

Data tell of outcomes only through the parameters that they measure. So the outcomes expected given
those parameters, already fitted for EVPPI and free of other noise, are regressed on simulated data
to find the decision that each study would lead to. That decision is then valued by the first fit,
and so cannot be worth more than knowing the parameters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, log

import numpy as np

from models.appraisal.batches import Batches
from models.appraisal.decision import Decision, Estimate
from models.appraisal.evppi import Partial
from models.appraisal.information import gains
from models.appraisal.regression import Regression, varies
from models.appraisal.simulation import summaries, true_arms
from schemas.appraisal.studies import AnyStudy
from schemas.results import Floats, Ints

MIN_STUDIES = 20_000
STEP = 1.8
"""The greatest ratio of one simulated size to the last."""
SMOOTH_FROM = 12
"""In smaller studies each event counts, so that the curve has corners."""


@dataclass(frozen=True)
class Curve:
    sizes: Ints
    estimate: Estimate
    """`[size, threshold]`; it never falls with size."""
    steady: bool = True
    """Whether making it so moved no estimate by more than chance would."""

    def at(self, sizes: Ints) -> Estimate:
        known, wanted = np.log(self.sizes), np.log(sizes)
        value, se = (_monotone_cubic(known, y, wanted) for y in self.estimate)
        return Estimate(np.clip(value, self.estimate.value[0], self.estimate.value[-1]), abs(se))


def sample_information(
    decision: Decision,
    label: str,
    study: AnyStudy,
    measured: Partial,
    rng: np.random.Generator,
    tick: Callable[[], None],
) -> Curve | None:
    """`measured` is the EVPPI of the study's parameters. None if the draws are too few for it."""
    draws = len(decision.sample)
    repeats = ceil(MIN_STUDIES / draws)
    arms = true_arms(label, study, decision.sample, repeats, rng)
    regression, ceiling, trust = measured.regression, measured.estimate, measured.trust
    if ceiling is None:
        return None
    if regression is None or trust is None or not regression.fitted.any():
        return Curve(np.array(study.n[:1]), Estimate(ceiling.value[None], ceiling.se[None]))

    least, greatest = study.n[0], study.n[-1]
    steps = ceil(log(greatest / least, STEP))
    ladder = np.geomspace(least, greatest, steps + 1).round()
    sizes = np.union1d(ladder, [n for n in study.n if n < SMOOTH_FROM]).astype(np.int64)
    back, principal = _principal(regression.fitted)
    targets, batches = np.tile(principal, repeats), Batches(repeats * draws)
    value, se = np.zeros((2, len(sizes), len(decision.thresholds)))
    for place, data in enumerate(summaries(study, arms, sizes.tolist(), rng)):
        inputs = [each.ravel() for each in data if varies(each.ravel())]
        if not inputs:
            continue
        posterior = Regression(inputs, targets, batches, tick, look_at=7000, least_gain=3e-4)
        expected = (back @ posterior.fitted).reshape(-1, repeats, draws)
        found = gains(decision, regression, expected, tick)
        value[place], se[place] = found.estimate(trust, decision.batches)

    rising = (np.maximum.accumulate(value) + np.minimum.accumulate(value[::-1])[::-1]) / 2
    rising = np.where(rising > decision.rounding, np.minimum(rising, ceiling.value), 0)
    allowed = 3 * np.maximum(se, ceiling.se) + 0.02 * ceiling.value + decision.rounding
    return Curve(sizes, Estimate(rising, se), bool((abs(rising - value) <= allowed).all()))


def _principal(fitted: Floats) -> tuple[Floats, Floats]:
    """The fitted scores as a matrix times uncorrelated ones, of unit variance unless slight."""
    variances, axes = np.linalg.eigh(fitted @ fitted.T / fitted.shape[1])
    real = variances > 1e-8 * variances[-1]
    scale = np.sqrt(np.maximum(variances[real], 0.05 * variances[-1]))
    return axes[:, real] * scale, (axes[:, real] / scale).T @ fitted


def _monotone_cubic(x: Floats, y: Floats, wanted: Floats) -> Floats:
    """Hermite interpolation of `y[point, curve]` that does not overshoot. SciPy's would add a
    quarter of a second of imports to every command.
    """
    if len(x) == 1:
        return np.repeat(y, len(wanted), axis=0)
    width = np.diff(x)[:, None]
    secant = np.diff(y, axis=0) / width
    before, after = np.vstack([secant[:1], secant]), np.vstack([secant, secant[-1:]])
    slope = np.gradient(y, x, axis=0, edge_order=2 if len(x) > 2 else 1)
    limit = 3 * np.minimum(abs(before), abs(after))
    slope = np.where((before * after > 0) & (slope * after > 0), np.clip(slope, -limit, limit), 0)
    left = np.clip(np.searchsorted(x, wanted) - 1, 0, len(x) - 2)
    t = (wanted - x[left])[:, None] / width[left]
    bend = (1 - t) * (slope[left] - secant[left]) - t * (slope[left + 1] - secant[left])
    return y[left] + width[left] * t * (secant[left] + (1 - t) * bend)
