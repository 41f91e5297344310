"""Distributions as a spec writes them: by SD, never by precision."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self, get_args

import numpy as np
from numpy.random import Generator
from pydantic import Field, PositiveFloat, model_validator
from scipy import special

from schemas.base import Strict
from schemas.results import Floats

TAILS = np.array([0.025, 0.975])
Z = float(special.ndtri(0.975))

type Share = Annotated[float, Field(gt=0, lt=1)]


class Distribution(Strict):
    """Of one number."""

    forms: ClassVar[tuple[tuple[str, ...], ...]]
    """The sets of fields by which it can be given."""

    dist: str
    base: float | None = None
    """The value in the deterministic base case. By default the mean."""

    @model_validator(mode="after")
    def _well_defined(self) -> Self:
        given = {name for form in self.forms for name in form if getattr(self, name) is not None}
        if given not in map(set, self.forms):
            ways = "; or by ".join(" and ".join(form) for form in self.forms)
            raise ValueError(f"Give a {self.dist} distribution by {ways}.")
        ends = getattr(self, "interval", None)
        if ends and ends[0] >= ends[1]:
            raise ValueError("A 95% interval is [lower, upper], with lower below upper.")
        try:
            with np.errstate(all="ignore"):
                finite = all(map(math.isfinite, [self.expected(), *self.central()]))
        except ArithmeticError:
            finite = False
        if not finite:
            raise ValueError("The distribution's values are too large or small to compute with.")
        return self

    @abstractmethod
    def expected(self) -> float: ...

    @abstractmethod
    def quantile(self, share: Floats) -> Floats: ...

    def central(self) -> Floats:
        """The ends of the central 95%."""
        return self.quantile(TAILS)

    @abstractmethod
    def draw(self, rng: Generator, size: int) -> Floats: ...


def _root(rising: Callable[[float], float]) -> float:
    """The positive number at which a monotone function is zero."""
    from scipy.optimize import brentq  # Slow to import, and seldom needed.

    try:
        return math.exp(brentq(lambda log: rising(math.exp(log)), -5, 25, xtol=1e-12))
    except ValueError:
        raise ValueError("The interval is too wide or too narrow for this distribution.") from None


class Normal(Distribution):
    forms = (("mean", "sd"), ("interval",))

    dist: Literal["normal"]
    mean: float | None = None
    sd: PositiveFloat | None = None
    interval: tuple[float, float] | None = None
    """The central 95%."""

    @property
    def _sd(self) -> float:
        return (self.interval[1] - self.interval[0]) / (2 * Z) if self.interval else self.sd or 0

    def expected(self) -> float:
        return sum(self.interval) / 2 if self.interval else self.mean or 0.0

    def quantile(self, share: Floats) -> Floats:
        return self.expected() + self._sd * special.ndtri(share)

    def draw(self, rng: Generator, size: int) -> Floats:
        return rng.normal(self.expected(), self._sd, size)


class HalfNormal(Distribution):
    forms = (("sd",),)

    dist: Literal["half_normal"]
    sd: PositiveFloat

    def expected(self) -> float:
        return self.sd * math.sqrt(2 / math.pi)

    def quantile(self, share: Floats) -> Floats:
        return self.sd * special.ndtri((1 + share) / 2)

    def draw(self, rng: Generator, size: int) -> Floats:
        return abs(rng.normal(0, self.sd, size))


class LogNormal(Distribution):
    forms = (("meanlog", "sdlog"), ("median", "sdlog"), ("mean", "sd"), ("interval",))

    dist: Literal["lognormal"]
    meanlog: float | None = None
    sdlog: PositiveFloat | None = None
    median: PositiveFloat | None = None
    mean: PositiveFloat | None = None
    sd: PositiveFloat | None = None
    interval: tuple[PositiveFloat, PositiveFloat] | None = None
    """The central 95%."""

    @property
    def _of_log(self) -> tuple[float, float]:
        if self.interval:
            lower, upper = map(math.log, self.interval)
            return (lower + upper) / 2, (upper - lower) / (2 * Z)
        if self.mean and self.sd:
            variance = math.log1p((self.sd / self.mean) ** 2)
            return math.log(self.mean) - variance / 2, math.sqrt(variance)
        return math.log(self.median) if self.median else self.meanlog or 0.0, self.sdlog or 0.0

    def expected(self) -> float:
        meanlog, sdlog = self._of_log
        return self.mean or math.exp(meanlog + sdlog**2 / 2)

    def quantile(self, share: Floats) -> Floats:
        meanlog, sdlog = self._of_log
        return np.exp(meanlog + sdlog * special.ndtri(share))

    def draw(self, rng: Generator, size: int) -> Floats:
        return rng.lognormal(*self._of_log, size)


class Beta(Distribution):
    forms = (("alpha", "beta"), ("mean", "sd"), ("interval",))

    dist: Literal["beta"]
    alpha: PositiveFloat | None = None
    beta: PositiveFloat | None = None
    mean: Share | None = None
    sd: PositiveFloat | None = None
    interval: tuple[Share, Share] | None = None
    """The central 95%."""

    @cached_property
    def _shapes(self) -> tuple[float, float]:
        if self.interval:
            lower, upper = self.interval

            def beta_for(alpha: float) -> float:
                return float(special.btdtrib(alpha, TAILS[0], lower))

            alpha = _root(lambda a: special.betainc(a, beta_for(a), upper) - TAILS[1])
            return alpha, beta_for(alpha)
        if self.mean and self.sd:
            widest = math.sqrt(self.mean * (1 - self.mean))
            if self.sd >= widest:
                raise ValueError(f"A beta with mean {self.mean:g} has an sd below {widest:.4g}.")
            size = (widest / self.sd) ** 2 - 1
            return self.mean * size, (1 - self.mean) * size
        return self.alpha or 0.0, self.beta or 0.0

    def expected(self) -> float:
        return self.mean or self._shapes[0] / sum(self._shapes)

    def quantile(self, share: Floats) -> Floats:
        return special.betaincinv(*self._shapes, share)

    def draw(self, rng: Generator, size: int) -> Floats:
        return rng.beta(*self._shapes, size)


class Gamma(Distribution):
    forms = (("shape", "rate"), ("shape", "scale"), ("mean", "sd"), ("interval",))

    dist: Literal["gamma"]
    shape: PositiveFloat | None = None
    rate: PositiveFloat | None = None
    scale: PositiveFloat | None = None
    mean: PositiveFloat | None = None
    sd: PositiveFloat | None = None
    interval: tuple[PositiveFloat, PositiveFloat] | None = None
    """The central 95%."""

    @cached_property
    def _shape_and_scale(self) -> tuple[float, float]:
        if self.interval:
            lower, upper = self.interval
            shape = _root(
                lambda a: np.divide(*special.gammaincinv(a, TAILS)) - lower / upper,
            )
            return shape, upper / float(special.gammaincinv(shape, TAILS[1]))
        if self.mean and self.sd:
            return (self.mean / self.sd) ** 2, self.sd**2 / self.mean
        return self.shape or 0.0, 1 / self.rate if self.rate else self.scale or 0.0

    def expected(self) -> float:
        return self.mean or math.prod(self._shape_and_scale)

    def quantile(self, share: Floats) -> Floats:
        shape, scale = self._shape_and_scale
        return scale * special.gammaincinv(shape, share)

    def draw(self, rng: Generator, size: int) -> Floats:
        return rng.gamma(*self._shape_and_scale, size)


class Exponential(Distribution):
    forms = (("rate",), ("mean",))

    dist: Literal["exponential"]
    rate: PositiveFloat | None = None
    mean: PositiveFloat | None = None

    def expected(self) -> float:
        return 1 / self.rate if self.rate else self.mean or 0.0

    def quantile(self, share: Floats) -> Floats:
        return -self.expected() * np.log1p(-share)

    def draw(self, rng: Generator, size: int) -> Floats:
        return rng.exponential(self.expected(), size)


class Uniform(Distribution):
    forms = (("lower", "upper"),)

    dist: Literal["uniform"]
    lower: float
    upper: float

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lower >= self.upper:
            raise ValueError("lower must be below upper.")
        return self

    def expected(self) -> float:
        return (self.lower + self.upper) / 2

    def quantile(self, share: Floats) -> Floats:
        return self.lower + (self.upper - self.lower) * share

    def draw(self, rng: Generator, size: int) -> Floats:
        return rng.uniform(self.lower, self.upper, size)


class Triangular(Distribution):
    forms = (("lower", "mode", "upper"),)

    dist: Literal["triangular"]
    lower: float
    mode: float
    upper: float

    def quantile(self, share: Floats) -> Floats:
        left, right = self.mode - self.lower, self.upper - self.mode
        if min(left, right) < 0 or left + right == 0:
            raise ValueError("lower must be below upper, with the mode between them.")
        return np.where(
            share * (left + right) < left,
            self.lower + np.sqrt(share * left * (left + right)),
            self.upper - np.sqrt((1 - share) * right * (left + right)),
        )

    def expected(self) -> float:
        return (self.lower + self.mode + self.upper) / 3

    def draw(self, rng: Generator, size: int) -> Floats:
        return self.quantile(rng.random(size))


type Univariate = (
    Normal | HalfNormal | LogNormal | Beta | Gamma | Exponential | Uniform | Triangular
)
UNIVARIATE: tuple[type[Distribution], ...] = get_args(Univariate.__value__)


def named[T: Strict](classes: tuple[type[T], ...]) -> dict[str, type[T]]:
    """By their `dist`."""
    return {get_args(each.model_fields["dist"].annotation)[0]: each for each in classes}
