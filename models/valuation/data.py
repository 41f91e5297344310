"""What the compiled density of a valuation is given. Both methods share it."""

from dataclasses import dataclass

from models.inference.density import Family
from models.inference.pointers import indices, reals
from schemas.results import Floats, Ints

FAMILY = Family(
    "models.valuation.model",
    (
        __name__,
        "models.valuation.additive",
        "models.valuation.likelihood",
        "models.valuation.multiplicative",
        "models.inference.spread",
    ),
)
SCALARS = ("sigma_gp", "sigma", "tau", "kappa")
"""They come first among the kept values; theta, the decrements and the process follow."""


@dataclass(frozen=True)
class Data:
    """A part that a model lacks keeps one coordinate, which touches nothing but its own prior."""

    starts: Ints = indices()
    cell: Ints = indices()
    loss: Floats = reals()
    """See `likelihood.py`."""
    switches: Floats = reals()
    """1 or 0: whether respondents' effects multiply, and whether kappa counts."""
    covariates: Floats = reals(2)
    """`[respondent, coefficient]`."""
    trend: Floats = reals(2)
    """`[valued state, term]`, each term between 0 and 1."""
    root: Floats = reals(2)
    """A square root of the correlation between valued states."""

    spread_shapes: Floats = reals(2)
    """The priors of sigma_gp, sigma and tau."""
    kappa_prior: Floats = reals()
    theta_sd: Floats = reals()
    decrement_prior: Floats = reals(2)
    """`[3, term]`: the mean and SD of the average over countries, and the SD of a difference."""

    # The change of variables; see `transport.py`.
    country_means: Floats = reals(2)
    absorbed: Floats = reals(2)
    sigma_gp_map: Floats = reals(2)
    axes: Floats = reals(2)
    centre: Floats = reals()
    firm: Floats = reals()
    loose: Floats = reals()
