"""Fits the change of variables of `model.py` to one request, which gives the compiled density."""

from collections.abc import Callable

import numpy as np

from models.inference.density import Density
from models.inference.quantile_map import linear_pieces
from models.multi_outcome.approximation import MIDDLE, Approximation
from models.multi_outcome.data import FAMILY, Data
from models.multi_outcome.design import Design
from schemas.results import Floats


def _table(at_knots: Floats) -> Floats:
    """Each piece's value and then its slope, flat."""
    pieces = np.stack(linear_pieces(at_knots.reshape(len(at_knots), -1)), axis=1)
    return pieces.reshape(2 * len(pieces), -1)


def _roots(precision: Floats) -> Floats:
    """Lower triangular roots of the covariances. Rounding may have left a precision singular."""
    scale = np.abs(np.diagonal(precision, axis1=1, axis2=2))[:, :, None] ** -0.5
    values, axes = np.linalg.eigh(precision * scale * scale.mT)
    return scale * np.linalg.cholesky(axes / np.maximum(values, 1e-10)[:, None] @ axes.mT)


def transported_density(design: Design, between: Callable[[], None]) -> Density:
    """The density of z, which keeps tau, cv, the mappings, the effects and each arm's level."""
    near = Approximation(design, between)
    linear, trials = near.linear, design.trials
    level = np.ones(len(near.tau_knots))
    mean_by_tau, precision_by_tau, _ = near.given(near.tau_knots, near.cv * level)
    mean_by_cv, precision_by_cv, _ = near.given(near.tau * level, near.cv_knots)
    root_by_cv = _roots(precision_by_cv)
    own = linear.own(near.cv_knots)

    # A mapping that its studies' own mappings blur is skewed upwards, as a ratio is.
    sd = np.linalg.norm(root_by_cv[:, : design.mappings], axis=2)
    blurred = np.maximum(1 - (sd[0] / sd[MIDDLE]) ** 2, 1e-3)
    bend = blurred * near.softness / near.mappings
    scale = near.softness / bend
    softplus = np.log1p(near.mappings / scale) / bend
    logistic = -np.expm1(-softplus)
    slope = 1 / ((scale + near.mappings) * bend * logistic)
    data = Data(
        **design.blocks._asdict(),
        outcome=design.outcome,
        arm=trials.arm,
        versus=trials.versus,
        arm_effect=design.arm_effect,
        random=np.array([design.random_effects, design.random_mappings], np.float64),
        tau_shape=design.tau_shape,
        cv_shape=design.cv_shape,
        mapping_shape=design.mapping_shape,
        effect_prior=design.effect_prior,
        weight_arm=linear.weight_arm,
        weight_contrast=linear.weight_contrast,
        weight=linear.weights[linear.weight_arm, linear.weight_place],
        tau_map=near.tau_map,
        cv_map=near.cv_map,
        mean_by_tau=_table(mean_by_tau),
        mean_by_cv=_table(mean_by_cv - mean_by_cv[MIDDLE]),
        root_by_tau=_table(_roots(precision_by_tau)),
        root_by_cv=_table(np.tril(np.linalg.solve(root_by_cv[MIDDLE], root_by_cv))),
        diagonal=np.arange(linear.size) * (linear.size + 1),
        mapping_scale=scale,
        mapping_bend=bend,
        mapping_offset=softplus + np.log(logistic) - slope * near.mappings,
        mapping_slope=slope,
        information_by_cv=_table(own.information),
        pull_by_cv=_table(own.pull),
        cross_by_cv=_table(own.cross),
        cross_contrast=linear.cross_contrast,
        cross_common=linear.cross_common,
    )
    common = 2 + linear.size
    return Density(
        FAMILY, data, size=common + linear.contrasts, kept=common + len(design.arm_effect)
    )
