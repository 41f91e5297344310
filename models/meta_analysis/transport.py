"""Fits the change of variables of `model.py` to one request, which gives the compiled density."""

from typing import Any

import numpy as np

from models.inference.density import Density
from models.inference.quantile_map import KNOTS, fit_quantile_maps, linear_pieces
from models.meta_analysis.approximation import (
    Contrasts,
    approximate,
    coefficients_given,
    variance_at,
)
from models.meta_analysis.data import FAMILY, Data
from models.meta_analysis.design import Design
from models.meta_analysis.skewed import skewed_baselines
from schemas.results import Floats, Ints


def transported_density(design: Design) -> tuple[Density, Ints]:
    """The density of z, which keeps tau, the coefficients and the arms' log odds; and its walls."""
    approximation = approximate(design)
    contrasts = approximation.contrasts
    tau_map = np.vstack(
        fit_quantile_maps(approximation.tau_grid[None], approximation.tau_log_density[None])
    )
    data = Data(
        study=design.study,
        events=design.events,
        n=design.n,
        prior_mean=design.prior_mean,
        prior_root=design.prior_root,
        baseline_prior=np.array([design.baseline_mean, design.baseline_sd]),
        tau_shape=design.tau_shape,
        random=np.array([float(design.random)]),
        contrast_study=contrasts.study,
        arm=contrasts.arm,
        contrast=contrasts.contrast,
        weight=contrasts.weight,
        predictors=contrasts.predictors,
        precision=contrasts.precision,
        pull=contrasts.pull,
        baseline=np.where(design.walls.studies, 0, contrasts.baseline),
        baseline_sd=contrasts.baseline_precision**-0.5,
        lean=contrasts.lean,
        tau_map=tau_map,
        **_effects_by_tau(design, contrasts, variance_at(design, tau_map[0, 1:])),
        **skewed_baselines(design, approximation),
    )
    size = 1 + len(design.prior_mean) + len(design.study)
    walled = np.concatenate(
        [
            1 + np.arange(design.walls.directions.shape[1]),
            size - len(design.first_arms) + np.flatnonzero(design.walls.studies),
        ]
    )
    return Density(FAMILY, data, size=size, kept=size), walled


def _effects_by_tau(design: Design, contrasts: Contrasts, variance: Floats) -> dict[str, Any]:
    """The coefficients' axes, walled ones first, and their mean and SD at each of tau's knots."""
    mean, precision, _ = coefficients_given(design, contrasts, variance)
    directions = design.walls.directions
    free = np.linalg.qr(directions, mode="complete")[0][:, directions.shape[1] :]
    # These axes are independent at both a low and a high tau, and so nearly in between.
    low, high = free.T @ precision[np.searchsorted(KNOTS, [-1.5, 1.5])] @ free
    whiten = np.linalg.inv(np.linalg.cholesky(high)).T
    axes = np.hstack([directions, free @ whiten @ np.linalg.eigh(whiten.T @ low @ whiten)[1]])

    along = np.linalg.solve(axes, mean.T).T
    along[:, : directions.shape[1]] = 0
    log_sd = -np.log(((precision @ axes) * axes).sum(axis=1)) / 2
    return dict(
        zip(
            ("effect_mean", "effect_mean_slope", "effect_log_sd", "effect_log_sd_slope"),
            (*linear_pieces(along), *linear_pieces(log_sd)),
            strict=True,
        ),
        effect_axes=axes,
    )
