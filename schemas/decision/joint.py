"""Distributions of several numbers. Expressions name each as `parameter.component`."""

from typing import Annotated, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, PositiveFloat, model_validator
from scipy import special

from schemas.base import Strict
from schemas.decision.expression import Name
from schemas.distributions import TAILS
from schemas.results import Floats

MAX_COMPONENTS = 100
ROUNDING = 1e-6

type Matrix = Annotated[
    list[Annotated[list[float], Field(max_length=MAX_COMPONENTS)]], Field(max_length=MAX_COMPONENTS)
]


class Dirichlet(Strict):
    dist: Literal["dirichlet"]
    alpha: dict[Name, Annotated[float, Field(ge=0, le=1e15)]] = Field(
        min_length=2, max_length=MAX_COMPONENTS
    )
    """The count of each outcome. One with a count of 0 never happens."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if not any(self.alpha.values()):
            raise ValueError("At least one count must be above 0.")
        return self

    def expected(self) -> dict[str, float]:
        total = sum(sorted(self.alpha.values()))
        return {name: count / total for name, count in self.alpha.items()}

    def central(self, component: str) -> Floats:
        own = self.alpha[component]
        others = sum(self.alpha.values()) - own
        if own == 0 or others == 0:
            return np.full(2, float(others == 0))
        return special.betaincinv(own, others, TAILS)

    def draw(self, rng: Generator, size: int) -> dict[str, Floats]:
        possible = sorted(name for name, count in self.alpha.items() if count)
        shares = rng.dirichlet([self.alpha[name] for name in possible], size).T.copy()
        return dict.fromkeys(self.alpha, np.zeros(size)) | dict(zip(possible, shares, strict=True))


class MultivariateNormal(Strict):
    dist: Literal["multivariate_normal"]
    names: list[Name] = Field(min_length=1, max_length=MAX_COMPONENTS)
    """The components, in the order of `mean` and of the matrix."""
    mean: list[float]
    covariance: Matrix | None = None
    sd: list[PositiveFloat] | None = None
    correlation: Matrix | None = None
    """With `sd`, in place of `covariance`."""

    @model_validator(mode="after")
    def _well_defined(self) -> Self:
        size = len(self.names)
        if len(set(self.names)) < size:
            raise ValueError("The names must differ.")
        by_correlation = self.covariance is None
        if (self.sd is not None, self.correlation is not None) != (by_correlation,) * 2:
            raise ValueError("Give either covariance, or sd and correlation.")
        matrix = self.covariance or self.correlation or []
        lists: list[list] = [self.mean, matrix, *matrix, *([] if self.sd is None else [self.sd])]
        if any(len(each) != size for each in lists):
            raise ValueError(f"There are {size} names, so each list and row needs {size} entries.")
        if by_correlation and (np.diag(matrix) != 1).any():
            raise ValueError("A correlation matrix has ones on its diagonal.")
        if (np.diag(matrix) <= 0).any():
            raise ValueError("The variances, on the diagonal, must be above 0.")
        correlation = self._standardised()[1]
        if not np.isfinite(correlation).all() or abs(correlation - correlation.T).max() > ROUNDING:
            raise ValueError("The matrix must be symmetric. Give it whole, not a Cholesky factor.")
        if np.linalg.eigvalsh(correlation)[0] < -1e-10:
            raise ValueError(
                "The matrix is not positive semi-definite, so no distribution has it. If its "
                "entries were rounded, give more digits."
            )
        return self

    def _standardised(self) -> tuple[Floats, Floats]:
        if self.covariance is None:
            return np.array(self.sd), np.array(self.correlation)
        sd = np.sqrt(np.diag(self.covariance))
        with np.errstate(all="ignore"):
            return sd, np.array(self.covariance) / sd / sd[:, None]

    def expected(self) -> dict[str, float]:
        return dict(zip(self.names, self.mean, strict=True))

    def central(self, component: str) -> Floats:
        place = self.names.index(component)
        return self.mean[place] + self._standardised()[0][place] * special.ndtri(TAILS)

    def draw(self, rng: Generator, size: int) -> dict[str, Floats]:
        sd, correlation = self._standardised()
        # The symmetric square root is unique, and exists for singular matrices too.
        variances, axes = np.linalg.eigh(correlation)
        root = (axes * np.sqrt(variances.clip(0))) @ axes.T
        standard = root @ rng.standard_normal((len(sd), size))
        return dict(zip(self.names, (self.mean + sd * standard.T).T.copy(), strict=True))


type Joint = Dirichlet | MultivariateNormal
