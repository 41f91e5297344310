"""The inputs of the compiled meta-analysis; `model.py` shows what each does."""

from dataclasses import dataclass

from models.inference.density import Family
from models.inference.pointers import indices, reals
from schemas.results import Floats, Ints

FAMILY = Family("models.meta_analysis.model", (__name__, "models.inference.spread"))


@dataclass(frozen=True)
class Data:
    # The arms and the priors.
    study: Ints = indices()
    events: Floats = reals()
    n: Floats = reals()
    prior_mean: Floats = reals()
    prior_root: Floats = reals(2)
    baseline_prior: Floats = reals()
    tau_shape: Floats = reals()
    random: Floats = reals()

    # The studies' contrasts and their normal approximation; see `approximation.Contrasts`.
    contrast_study: Ints = indices()
    arm: Ints = indices()
    contrast: Ints = indices()
    weight: Floats = reals()
    predictors: Floats = reals(2)
    precision: Floats = reals()
    pull: Floats = reals()
    baseline: Floats = reals()
    baseline_sd: Floats = reals()
    lean: Floats = reals()

    # Tau's quantile map and, for each piece of it, the effects along their axes.
    tau_map: Floats = reals(2)
    effect_axes: Floats = reals(2)
    effect_mean: Floats = reals(2)
    effect_mean_slope: Floats = reals(2)
    effect_log_sd: Floats = reals(2)
    effect_log_sd_slope: Floats = reals(2)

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
