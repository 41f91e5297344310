"""Formulas as factors: one of time and one of draws are far smaller than their product."""

import math
from functools import reduce

import numpy as np

from models.decision.kernel import SMALL_HAZARD
from schemas.decision.expression import NAME, Formula, Term, parse
from schemas.decision.scope import Scope
from schemas.results import Floats

MINUS = np.array(-1.0)


def product(parts: list[Floats]) -> Floats:
    return reduce(np.multiply, sorted(parts, key=np.size))


def factors(scope: Scope, formula: Formula) -> list[Floats]:
    """Arrays whose product is the formula's value."""
    return _split(scope, _behind(scope, parse(formula).root))


def chance(scope: Scope, formula: Formula) -> tuple[list[Floats], bool]:
    """The factors of a probability; or, with True, of a small hazard h that gives 1 - exp(-h)."""
    term, parts = _behind(scope, parse(formula).root), []
    if term.op == "rate_to_prob":
        parts = [part for arg in term.args for part in _split(scope, _behind(scope, arg))]
    elif term.op == "-" and term.args[0].number == 1 and term.args[1].op == "exp":
        parts = [MINUS, *_split(scope, _behind(scope, term.args[1].args[0]))]
    if not parts:
        return _split(scope, term), False
    changing = any(part.ndim == 3 for part in parts)
    if changing and math.prod(abs(part).max() for part in parts) <= SMALL_HAZARD:
        return parts, True
    return [MINUS, np.expm1(product([MINUS, *parts]))], False


def _behind(scope: Scope, term: Term) -> Term:
    while term.op == NAME and term.name not in scope.given:
        term = parse(scope.definitions.formulas[term.name]).root
    return term


def _split(scope: Scope, term: Term) -> list[Floats]:
    if term.op == "*":
        return [part for arg in term.args for part in _split(scope, arg)]
    if term.op == "/":
        return [*_split(scope, term.args[0]), 1 / scope.compute(term.args[1])]
    if term.op == "<minus>":
        return [MINUS, *_split(scope, term.args[0])]
    return [scope.compute(term)]
