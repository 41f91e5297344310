"""The inputs of the compiled synthesis; `model.py` shows what each does."""

from dataclasses import dataclass

from models.inference.density import Family
from models.inference.pointers import indices, reals
from schemas.results import Floats, Ints

FAMILY = Family(
    "models.multi_outcome.model",
    (__name__, "models.multi_outcome.likelihood", "models.inference.spread"),
)


@dataclass(frozen=True)
class Data:
    # The differences; see `likelihood.Blocks` and `design.Design`.
    bounds: Ints = indices(2)
    slot: Ints = indices()
    varies: Floats = reals()
    observed: Floats = reals()
    precision: Floats = reals()
    outcome: Ints = indices()
    arm: Ints = indices()
    versus: Ints = indices()
    arm_effect: Ints = indices()

    # The priors. `random` is 1 or 0, for the effects and for the mappings.
    random: Floats = reals()
    tau_shape: Floats = reals()
    cv_shape: Floats = reals()
    mapping_shape: Floats = reals(2)
    effect_prior: Floats = reals()

    # Each arm's weight in each contrast of its study.
    weight_arm: Ints = indices()
    weight_contrast: Ints = indices()
    weight: Floats = reals()

    # The change of variables. Tables hold a value and a slope for each piece of a quantile map.
    tau_map: Floats = reals(2)
    cv_map: Floats = reals(2)
    mean_by_tau: Floats = reals(2)
    mean_by_cv: Floats = reals(2)
    root_by_tau: Floats = reals(2)
    root_by_cv: Floats = reals(2)
    diagonal: Ints = indices()
    mapping_scale: Floats = reals()
    mapping_bend: Floats = reals()
    mapping_offset: Floats = reals()
    mapping_slope: Floats = reals()
    information_by_cv: Floats = reals(2)
    pull_by_cv: Floats = reals(2)
    cross_by_cv: Floats = reals(2)
    cross_contrast: Ints = indices()
    cross_common: Ints = indices()
