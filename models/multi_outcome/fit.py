"""Samples a synthesis, and turns its draws back into the instruments' own units."""

from functools import partial

import numpy as np

from models.control import Control
from models.inference.convergence import Posterior
from models.inference.density import compiled
from models.inference.derived import weighted_sums
from models.inference.sampling import sample
from models.inference.target import Target
from models.multi_outcome.data import FAMILY
from models.multi_outcome.design import Design, design_of
from models.multi_outcome.transport import transported_density
from schemas.multi_outcome import names
from schemas.multi_outcome.spec import Evidence, MultiOutcomeSpec
from schemas.results import Floats

ADVICE = (
    "Mappings are ratios of effects, so weak effects leave them ill defined: informative "
    "priors.mappings or priors.cv, fixed mappings or fewer instruments may help."
)
_VISITS_AN_ENTRY = 4
"""Of the studies' precision matrices, in one gradient."""


def fit(
    spec: MultiOutcomeSpec, evidence: Evidence, correlation_scale: float, control: Control
) -> tuple[Design, Posterior]:
    with control.compiling():
        compiled(FAMILY)
    quantities = evidence.quantities
    with control.timing("approximating"):
        design = design_of(spec, evidence, correlation_scale)
        density = transported_density(design, partial(control.report, "approximating", 0.0))
    contrasts, weights = _contrasts(quantities)
    report = partial(_report, design, quantities, np.random.default_rng([spec.seed, 1]))
    visits = _VISITS_AN_ENTRY * len(design.blocks.precision)
    every_name = (*quantities.stored, *contrasts)
    target = Target(density, report, every_name, weighted_sums(weights), advice=ADVICE, rows=visits)
    return design, sample(target, spec.sampling, spec.seed, control)


def _contrasts(quantities: names.Quantities) -> tuple[list[str], Floats]:
    """Between active treatments, as combinations of the effects."""
    treatments, outcomes = quantities.trials.treatments[1:], quantities.trials.outcomes
    pairs = np.array(quantities.treatment_pairs, np.int64).reshape(-1, 2)
    each = np.eye(len(quantities.treatments))
    labels = [
        names.contrast(treatments[treatment], treatments[versus], outcome)
        for versus, treatment in pairs
        for outcome in outcomes
    ]
    weights = np.kron(each[pairs[:, 1]] - each[pairs[:, 0]], np.eye(len(outcomes)))
    return labels, np.asarray(weights, np.float64)


def _report(
    design: Design, quantities: names.Quantities, rng: np.random.Generator, kept: Floats
) -> Floats:
    """`quantities.stored`, from what the density keeps."""
    trials, draws = design.trials, kept.shape[1]
    (tau, cv), mappings, d, level = np.split(kept, np.cumsum([2, design.mappings, design.effects]))
    # What one standard unit on the anchor is on each instrument.
    loading = np.vstack([np.ones(draws), mappings])[design.place] * design.units[:, None]
    parts = [d[:, None] * loading]
    if design.random_effects:
        spreads = tau * np.abs(loading)
        parts += [spreads[:1], spreads]
    if design.random_mappings:
        parts.append(cv)
    if quantities.predicts:
        arms = rng.standard_normal((1 + len(d), draws)) * (tau * design.random_effects / np.sqrt(2))
        varied = rng.standard_normal(loading.shape) * (cv * design.random_mappings)
        varied[0] = 0
        parts.append((d + arms[1:] - arms[0])[:, None] * (loading * (1 + varied)))
    source, target = np.transpose(quantities.outcome_pairs)
    parts.append(loading[target] / loading[source])
    later = quantities.later_arms
    parts.append((level[later] - level[trials.arm_bounds[trials.arm_study[later]]]) * loading[0])
    return np.concatenate([part.reshape(-1, draws) for part in parts])
