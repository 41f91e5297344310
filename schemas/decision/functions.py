"""What expressions can compute. Whatever is undefined gives NaN, and NaN always carries on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import special

from schemas.decision.hazards import FAMILIES
from schemas.results import Floats

MANY = 100


@dataclass(frozen=True)
class Function:
    apply: Callable[..., Floats]
    least: int = 1
    most: int = 1
    """How many arguments it takes."""


def _test(compare: np.ufunc) -> Function:
    """1 for true and 0 for false. Numbers that differ only by rounding are equal."""

    def test(a: Floats, b: Floats) -> Floats:
        equal = abs(a - b) <= 1e-13 * np.minimum(abs(a), abs(b))
        return np.where(np.isnan(a) | np.isnan(b), np.nan, compare(np.where(equal, b, a), b))

    return Function(test, 2, 2)


def _ifelse(test: Floats, if_true: Floats, if_false: Floats) -> Floats:
    chosen = np.where(test != 0, if_true, if_false)
    undefined = np.isnan(test)
    return np.where(undefined, np.nan, chosen) if undefined.any() else chosen


def _rate_to_prob(rate: Floats, time: Floats | float = 1.0) -> Floats:
    return -np.expm1(rate * -time)


def _prob_to_rate(probability: Floats, time: Floats | float = 1.0) -> Floats:
    return np.log1p(-probability) / -time


FUNCTIONS: dict[str, Function] = {
    "exp": Function(np.exp),
    "log": Function(np.log),
    "sqrt": Function(np.sqrt),
    "abs": Function(np.abs),
    "floor": Function(np.floor),
    "ceil": Function(np.ceil),
    "logit": Function(special.logit),
    "invlogit": Function(lambda x: 1 / (1 + np.exp(-x))),
    "pnorm": Function(special.ndtr),
    "qnorm": Function(special.ndtri),
    "mod": Function(np.mod, 2, 2),
    "min": Function(lambda *values: reduce(np.minimum, values), 2, MANY),
    "max": Function(lambda *values: reduce(np.maximum, values), 2, MANY),
    "ifelse": Function(_ifelse, 3, 3),
    "rate_to_prob": Function(_rate_to_prob, 1, 2),
    "prob_to_rate": Function(_prob_to_rate, 1, 2),
    **{
        f"{name}_survival": Function(family.survival, *[len(family.coefficients) + 1] * 2)
        for name, family in FAMILIES.items()
    },
}
OPERATIONS: dict[str, Function] = {
    "+": Function(np.add, 2, 2),
    "-": Function(np.subtract, 2, 2),
    "*": Function(np.multiply, 2, 2),
    "/": Function(np.divide, 2, 2),
    "**": Function(np.power, 2, 2),
    "<minus>": Function(np.negative),
    "<": _test(np.less),
    "<=": _test(np.less_equal),
    ">": _test(np.greater),
    ">=": _test(np.greater_equal),
    "==": _test(np.equal),
    "!=": _test(np.not_equal),
    "and": Function(lambda a, b: _ifelse(a, np.sign(abs(b)), np.zeros(())), 2, 2),
    "or": Function(lambda a, b: _ifelse(a, np.ones(()), np.sign(abs(b))), 2, 2),
    "not": Function(lambda a: 1 - np.sign(abs(a))),
    **FUNCTIONS,
}
