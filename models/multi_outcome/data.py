"""The inputs of the compiled synthesis; `model.py` shows what each does."""

from dataclasses import dataclass

from models.inference.density import Family
from models.inference.pointers import indices, reals
from schemas.results import Floats, Ints

FAMILY = Family(
    "models.multi_outcome.model",
    (
        __name__,
        "models.multi_outcome.change",
        "models.multi_outcome.likelihood",
        "models.multi_outcome.operations",
        "models.inference.spread",
    ),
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
    counts: Ints = indices()
    """Of the effects, and of the studies' contrasts."""

    # The priors. `random` is 1 or 0, for the effects and for the mappings.
    random: Floats = reals()
    spread_shapes: Floats = reals(2)
    mapping_shape: Floats = reals(2)
    effect_prior: Floats = reals()

    # Each arm's weight in each contrast of its study.
    weight_arm: Ints = indices()
    weight_contrast: Ints = indices()
    weight: Floats = reals()

    # The change of variables; see `change.py`.
    spread_maps: Floats = reals(2)
    """The pieces of the quantile maps of tau and of cv, by turns."""
    by_tau: Floats = reals(2)
    by_cv: Floats = reals(2)
    bending: Floats = reals(2)
    cross: Ints = indices(2)
