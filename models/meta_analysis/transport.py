"""Fits the change of variables to one request, which gives the compiled density."""

from typing import Any

import numpy as np

from models.inference.density import Density, Family
from models.inference.quantile_map import KNOTS, fit_quantile_maps, linear_pieces
from models.inference.spread import from_line
from models.meta_analysis import links
from models.meta_analysis.approximation import Approximation, approximate
from models.meta_analysis.contrasts import coefficients_given
from models.meta_analysis.data import EXTENDED, PLAIN, ExtendedData, PlainData
from models.meta_analysis.design import Design
from models.meta_analysis.likelihood import Likelihood, cutpoints
from models.meta_analysis.skewed import skewed_baselines
from schemas.results import Floats, Ints


def family_of(design: Design) -> Family:
    return EXTENDED if design.extended else PLAIN


def transported_density(design: Design) -> tuple[Density, Ints]:
    """The density of z, which keeps the spreads, coefficients and arms' predictors; its walls."""
    approximation = approximate(design)
    maps = [
        np.vstack(fit_quantile_maps(x[None], density[None])) for x, density in approximation.spreads
    ]
    core = _core(design, approximation)
    data: PlainData | ExtendedData
    if design.extended:
        data = ExtendedData(**core | _extended(design, approximation, maps, core["skewed"]))
    else:
        data = PlainData(**core | _plain(design, approximation, maps[0]))
    size = len(maps) + len(design.prior_mean) + len(design.network.study)
    walled = np.concatenate(
        [
            len(maps) + np.arange(design.walls.directions.shape[1]),
            size - len(design.network.studies) + np.flatnonzero(design.walls.studies),
        ]
    )
    return Density(family_of(design), data, size=size, kept=size), walled


def _observations(likelihood: Likelihood) -> dict[str, Any]:
    outcomes, arms = likelihood.outcomes, likelihood.counted
    events = outcomes.events[arms]
    table = np.array([events, outcomes.n[arms] - events, likelihood.log_time])
    in_use = likelihood.link if likelihood.family == "binomial" else likelihood.family
    fields: dict[str, Any] = {}
    for name in (*links.BINOMIAL, "poisson"):
        count = len(arms) * (name == in_use)
        fields |= {f"{name}_arms": arms[:count], name: table[:, :count]}
    arms, mean, precision = likelihood.measured
    return fields | {"normal_arms": arms, "normal": np.array([mean, precision])}


def _core(design: Design, approximation: Approximation) -> dict[str, Any]:
    contrasts, baselines, walled = approximation.contrasts, design.baselines, design.walls.studies
    prior_sd = np.maximum(baselines.precision, 1e-12) ** -0.5
    return {
        **_observations(design.likelihood),
        **skewed_baselines(design, approximation),
        "study": design.network.study,
        "prior_mean": design.prior_mean,
        "baseline_prior_mean": baselines.mean,
        "baseline_prior_precision": baselines.precision,
        "random": np.array([float(design.random)]),
        "loading": np.array([baselines.loading]),
        "contrast_study": contrasts.study,
        "arm": contrasts.arm,
        "contrast": contrasts.contrast,
        "weight": contrasts.weight,
        "predictors": contrasts.predictors,
        "precision": contrasts.precision,
        "pull": contrasts.pull,
        "baseline": np.where(walled, design.crude[design.network.first_arms], contrasts.baseline),
        "baseline_sd": np.where(walled, prior_sd, contrasts.baseline_precision**-0.5),
    }


def _plain(design: Design, approximation: Approximation, tau_map: Floats) -> dict[str, Any]:
    """The coefficients' axes, walled ones first, and their mean and SD at each of tau's knots."""
    contrasts, directions = approximation.contrasts, design.walls.directions
    tau = from_line(tau_map[0, 1:], design.shapes[0])[0]
    mean, precision, _ = coefficients_given(design, contrasts, tau[:, None])
    free = _complement(directions)
    # These axes are independent at both a low and a high tau, and so nearly in between.
    low, high = free.T @ precision[np.searchsorted(KNOTS, [-1.5, 1.5])] @ free
    whiten = np.linalg.inv(np.linalg.cholesky(high)).T
    axes = np.hstack([directions, free @ whiten @ np.linalg.eigh(whiten.T @ low @ whiten)[1]])

    along = np.linalg.solve(axes, mean.T).T
    along[:, : directions.shape[1]] = 0
    log_sd = -np.log(((precision @ axes) * axes).sum(axis=1)) / 2
    tables = (*linear_pieces(along), *linear_pieces(log_sd))
    names = ("axis_mean", "axis_mean_slope", "axis_log_sd", "axis_log_sd_slope")
    fields = {"axes": axes, "lean": contrasts.lean}
    fields |= {"tau_shape": design.shapes[0], "tau_map": tau_map}
    return fields | dict(zip(names, tables, strict=True))


def _complement(directions: Floats) -> Floats:
    return np.linalg.qr(directions, mode="complete")[0][:, directions.shape[1] :]


def _extended(
    design: Design, approximation: Approximation, maps: list[Floats], skewed: Ints
) -> dict[str, Any]:
    contrasts, baselines, point = approximation.contrasts, design.baselines, approximation.point
    studies, walled = len(design.network.studies), design.walls.directions.shape[1]
    # Each axis lies within the coefficients of one scale, so it has that scale too.
    plain = design.scaled_by < 0
    directions = design.walls.directions[plain]
    order = np.argsort(~plain, kind="stable")
    axes = np.eye(len(plain))[:, order]
    axes[plain, : plain.sum()] = np.hstack([directions, _complement(directions)])
    per_spread = np.zeros((len(design.crude), len(maps)))
    per_spread[:, design.gaps] = approximation.per_gap
    information, pull = approximation.parabolas
    fields = {
        **_ordered(design),
        "shapes": design.shapes.T,
        "spread_start": np.arange(len(maps)) * (len(KNOTS) + 1),
        "spread_maps": np.hstack(maps),
        "scaled_by": np.maximum(design.scaled_by, 0),
        "axis_scaled_by": np.maximum(design.scaled_by, 0)[order],
        "pooled_by": np.full(studies, baselines.pooled_sd or 0),
        "per_baseline": design.per_baseline,
        "expansion": point.baselines,
        "pooled_mean": baselines.pooled_mean,
        "axes": axes,
        "leading": 1.0 * design.leading,
        "contrast_per_baseline": contrasts.per_baseline,
        "pull_per_baseline": np.bincount(
            contrasts.contrast, contrasts.weight * information[contrasts.arm]
        ),
        "axis_predictors": contrasts.predictors @ axes,
        "axis_per_baseline": contrasts.per_baseline @ axes,
        "axis_precision": axes.T @ axes,
        "axis_pull": design.prior_mean @ axes,
        "axis_pooled_mean": baselines.pooled_mean @ axes,
        "axis_free": 1.0 * (np.arange(len(plain)) >= walled),
        "pooled_information": np.zeros(studies),
        "pooled_pull": np.zeros(studies),
        "arm_information": information,
        "arm_pull": pull - information * (per_spread @ point.spreads),
        "per_spread": per_spread,
        "baseline_free": 1.0 * ~(design.walls.studies | np.isin(np.arange(studies), skewed)),
    }
    if baselines.pooled_sd is not None:
        fields["pooled_information"], fields["pooled_pull"] = contrasts.pooled
        fields["baseline_prior_mean"] = np.zeros(studies)
        fields["baseline_prior_precision"] = np.ones(studies)
    return fields


def _ordered(design: Design) -> dict[str, Any]:
    likelihood, at = design.likelihood, design.likelihood.thresholds
    counts = likelihood.cells.count
    beyond = np.zeros((2, len(at.arm)))
    beyond[0, at.last] = counts[at.cell_below[at.last] + 1]
    beyond[1, at.first] = counts[at.cell_below[at.first]]
    later = at.later[counts[at.cell_below[at.later]] > 0]
    parts = {"thresholds": np.array([at.arm, at.cutpoint]), "beyond": beyond, "later": later}
    parts["between"] = counts[at.cell_below[later]]
    return {"cutpoint_weights": cutpoints(np.eye(len(design.shapes))[design.gaps])} | {
        f"{link}_{name}": part if link == likelihood.link else part[..., :0]
        for link in ("logit", "probit")
        for name, part in parts.items()
    }
