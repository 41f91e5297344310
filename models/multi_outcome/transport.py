"""Fits the change of variables of `change.py` to one request, which gives the compiled density."""

from collections.abc import Callable

import numpy as np

from models.inference.density import Density
from models.inference.quantile_map import linear_pieces
from models.multi_outcome.approximation import MIDDLE, Approximation
from models.multi_outcome.data import FAMILY, Data
from models.multi_outcome.design import Design
from schemas.results import Floats


def _table(*at_knots: Floats) -> Floats:
    """Each piece's values and then its slopes, with these parts side by side."""
    flat = np.hstack([part.reshape(len(part), -1) for part in at_knots])
    return np.stack(linear_pieces(flat), axis=1).reshape(-1, flat.shape[1])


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

    # A mapping that its studies' own mappings blur is skewed upwards, as a ratio is.
    sd = np.linalg.norm(root_by_cv[:, : design.mappings], axis=2)
    blurred = np.maximum(1 - (sd[0] / sd[MIDDLE]) ** 2, 1e-3)
    above = near.mappings - design.floors
    # A bend of 1 is a log scale, which suits a mapping that a lognormal prior decides.
    prior_share = 2 * design.mapping_shape[3] * (near.softness / above) ** 2
    bend = np.maximum(blurred * near.softness / above, np.minimum(np.sqrt(prior_share), 1))
    scale = near.softness / bend
    softplus = np.log1p(above / scale) / bend
    logistic = -np.expm1(-softplus)
    slope = 1 / ((scale + above) * bend * logistic)
    offset = softplus + np.log(logistic) - slope * near.mappings
    data = Data(
        **design.blocks._asdict(),
        outcome=design.outcome,
        arm=trials.arm,
        versus=trials.versus,
        arm_effect=design.arm_effect,
        counts=np.array([design.effects, linear.contrasts]),
        random=np.array([design.random_effects, design.random_mappings], np.float64),
        spread_shapes=np.column_stack([design.tau_shape, design.cv_shape]),
        mapping_shape=design.mapping_shape,
        effect_prior=design.effect_prior,
        weight_arm=linear.weight_arm,
        weight_contrast=linear.weight_contrast,
        weight=linear.weights[linear.weight_arm, linear.weight_place],
        spread_maps=np.stack([near.tau_map.T, near.cv_map.T], axis=1).reshape(-1, 3),
        by_tau=_table(mean_by_tau, _roots(precision_by_tau)),
        by_cv=_table(
            mean_by_cv - mean_by_cv[MIDDLE],
            np.linalg.solve(root_by_cv[MIDDLE], root_by_cv),
            *linear.own(near.cv_knots),
        ),
        bending=np.column_stack([design.floors, scale, bend, offset, slope]),
        cross=np.column_stack([linear.cross_contrast, linear.cross_common]),
    )
    common = 2 + linear.size
    return Density(
        FAMILY, data, size=common + linear.contrasts, kept=common + len(design.arm_effect)
    )
