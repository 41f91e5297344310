"""The inputs of the two compiled meta-analyses; `model.py` and its users show what each does."""

from dataclasses import dataclass

from models.inference.density import Family
from models.inference.pointers import indices, reals
from schemas.results import Floats, Ints

_SHARED = (
    __name__,
    "models.inference.spread",
    *(f"{__package__}.{name}" for name in ("links", "model", "blocks")),
)
PLAIN = Family(f"{__package__}.plain", _SHARED)
EXTENDED = Family(f"{__package__}.extended", _SHARED)


@dataclass(frozen=True)
class Core:
    # For each likelihood, its arms and a row of each of their numbers. Most are empty.
    logit_arms: Ints = indices()
    logit: Floats = reals(2)
    probit_arms: Ints = indices()
    probit: Floats = reals(2)
    cloglog_arms: Ints = indices()
    cloglog: Floats = reals(2)
    poisson_arms: Ints = indices()
    poisson: Floats = reals(2)
    normal_arms: Ints = indices()
    normal: Floats = reals(2)

    # The structure and the priors; see `design.py`.
    study: Ints = indices()
    prior_mean: Floats = reals()
    baseline_prior_mean: Floats = reals()
    baseline_prior_precision: Floats = reals()
    random: Floats = reals()
    loading: Floats = reals()

    # The studies' contrasts and their normal approximation; see `contrasts.py`.
    contrast_study: Ints = indices()
    arm: Ints = indices()
    contrast: Ints = indices()
    weight: Floats = reals()
    predictors: Floats = reals(2)
    precision: Floats = reals()
    pull: Floats = reals()
    baseline: Floats = reals()
    baseline_sd: Floats = reals()
    axes: Floats = reals(2)

    # Studies with few events or few non-events; see `skewed.py`.
    skewed: Ints = indices()
    skewed_side: Floats = reals()
    skewed_start: Ints = indices()
    skewed_value: Floats = reals()
    skewed_log_slope: Floats = reals()
    skewed_bend: Floats = reals()
    term_arm: Ints = indices()
    term_study: Ints = indices()
    term_side: Floats = reals()
    term_log_weight: Floats = reals()
    term_table: Ints = indices(2)


@dataclass(frozen=True)
class PlainData(Core):
    tau_shape: Floats = reals()
    tau_map: Floats = reals(2)
    lean: Floats = reals()
    # For each piece of tau's quantile map, the coefficients along their axes.
    axis_mean: Floats = reals(2)
    axis_mean_slope: Floats = reals(2)
    axis_log_sd: Floats = reals(2)
    axis_log_sd_slope: Floats = reals(2)


@dataclass(frozen=True)
class ExtendedData(Core):
    # Ordered outcomes; see `likelihood.Thresholds`. Each link has rows of its thresholds' arms and
    # cutpoints, and of the counts beyond an arm's outermost; then the cells between two thresholds.
    logit_thresholds: Ints = indices(2)
    logit_beyond: Floats = reals(2)
    logit_later: Ints = indices()
    logit_between: Floats = reals()
    probit_thresholds: Ints = indices(2)
    probit_beyond: Floats = reals(2)
    probit_later: Ints = indices()
    probit_between: Floats = reals()
    cutpoint_weights: Floats = reals(2)

    # The spreads, tau first. As the place of a scale, 0 stands for an SD of 1.
    shapes: Floats = reals(2)
    spread_start: Ints = indices()
    spread_maps: Floats = reals(2)
    scaled_by: Ints = indices()
    pooled_by: Ints = indices()

    # Baseline risk, and exchangeable baselines.
    per_baseline: Floats = reals(2)
    expansion: Floats = reals()
    pooled_mean: Floats = reals()

    # What the coefficients' and the baselines' conditional normals are worked out from.
    leading: Floats = reals()
    contrast_per_baseline: Floats = reals(2)
    pull_per_baseline: Floats = reals()
    axis_predictors: Floats = reals(2)
    axis_per_baseline: Floats = reals(2)
    axis_precision: Floats = reals(2)
    axis_pull: Floats = reals()
    axis_pooled_mean: Floats = reals()
    axis_scaled_by: Ints = indices()
    axis_free: Floats = reals()
    pooled_information: Floats = reals()
    pooled_pull: Floats = reals()
    arm_information: Floats = reals()
    arm_pull: Floats = reals()
    per_spread: Floats = reals(2)
    baseline_free: Floats = reals()
