"""The inputs of the two compiled trial models; `model.py` and `likelihood.py` show their use."""

from dataclasses import dataclass

from models.inference.density import Family
from models.inference.pointers import indices, reals
from schemas.results import Floats, Ints

_SOURCES = (
    __name__,
    "models.trial_cea.model",
    "models.trial_cea.likelihood",
    "models.inference.spread",
)
NORMAL = Family("models.trial_cea.normal_family", _SOURCES)
GENERAL = Family("models.trial_cea.general_family", _SOURCES)

HYPER = 3
"""z and the kept values both start with tau_effect, tau_cost and the slope between centres."""


@dataclass(frozen=True)
class NormalData:
    # The priors.
    prior_mean: Floats = reals()
    prior_sd: Floats = reals()
    tau_shape: Floats = reals(2)
    slope_prior: Floats = reals()

    # A sparse matrix from the coefficients to the predictors, and its number of rows.
    target: Ints = indices()
    source: Ints = indices()
    weight: Floats = reals()
    targets: Ints = indices()

    # Rows of data; see `rows.py`.
    groups: Ints = indices()
    group: Ints = indices()
    patients: Floats = reals()
    effect: Floats = reals()
    cost: Floats = reals()
    has_effect: Floats = reals()
    has_cost: Floats = reals()
    effect_integrated: Floats = reals()

    # The change of variables; see `approximation.py`.
    tau_start: Ints = indices()
    tau_value: Floats = reals()
    tau_log_slope: Floats = reals()
    tau_bend: Floats = reals()
    effect_precision: Floats = reals()
    effect_pull: Floats = reals()
    link: Floats = reals()
    link_precision: Floats = reals()
    link_pull: Floats = reals()
    slope_variance: Floats = reals()
    effect_axes: Floats = reals(2)
    cost_precision: Floats = reals()
    cost_pull: Floats = reals()
    cost_axes: Floats = reals(2)
    fixed_mode: Floats = reals()
    fixed_axes: Floats = reals(2)


@dataclass(frozen=True)
class GeneralData(NormalData):
    # Each row's covariates, and which of its centre's and arm's slopes multiplies each.
    x: Floats = reals()
    picks: Ints = indices()
    predictor_shape: Ints = indices()

    # How many rows each distribution has: all or none.
    effect_rows: Ints = indices()
    cost_rows: Ints = indices()
    hurdle_rows: Ints = indices()
    positive: Floats = reals()
    log_constant: Floats = reals()

    # Missing continuous values.
    latent_mean: Floats = reals()
    latent_sd: Floats = reals()
    latent_is_effect: Floats = reals()
    x_gap: Ints = indices()
    x_gap_latent: Ints = indices()
    effect_gap: Ints = indices()
    effect_gap_latent: Ints = indices()

    # The regressions of incomplete covariates.
    normal_row: Ints = indices()
    normal_x: Ints = indices()
    normal_predictor: Ints = indices()
    normal_log_sd: Ints = indices()
    binary_row: Ints = indices()
    binary_value: Floats = reals()
    binary_predictor: Ints = indices()

    # A patient with a missing discrete value has a row for each that it might take.
    certain: Floats = reals()
    alternatives: Ints = indices()
    padding: Floats = reals(2)
