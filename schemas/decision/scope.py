"""Evaluating expressions on arrays, and saying why a value is unsound."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import NoReturn

import numpy as np

from schemas.decision.expression import (
    CLOCKS,
    CYCLE,
    CYCLE_IN_STATE,
    CYCLE_LENGTH,
    NAME,
    NUMBER,
    REST,
    TIME,
    TIME_IN_STATE,
    Expression,
    Formula,
    Term,
    parse,
)
from schemas.decision.functions import OPERATIONS
from schemas.decision.lookups import LookupTable
from schemas.results import Bools, Floats

TOLERANCE = 1e-9
"""How far rounding may take a probability, or a sum of them, from where it belongs."""
LARGEST, POSITIVE = 1e30, 1e-300


class Unsound(Exception):
    """A value that no model can have. The message starts with the cycle, if there is one."""


@dataclass(frozen=True)
class Definitions:
    """What names mean for one strategy."""

    formulas: Mapping[str, Formula]
    lookups: Mapping[str, LookupTable]
    uses: Mapping[str, frozenset[str]]
    """For each defined name: itself, and all that it rests on however indirectly."""

    def reach(self, formulas: Iterable[Formula]) -> frozenset[str]:
        names = {name for formula in formulas for name in parse(formula).names} - {REST}
        return frozenset(names).union(*(self.uses.get(name, ()) for name in names))

    def rests_on(self, term: Term) -> frozenset[str]:
        return self.reach(each.name for each in term.walk() if each.op == NAME)

    def behind(self, formulas: list[Formula]) -> list[Expression]:
        """These formulas, and the definitions on which they rest."""
        names = sorted(self.reach(formulas) & self.formulas.keys())
        return [parse(each) for each in (*formulas, *(self.formulas[name] for name in names))]


@lru_cache(maxsize=64)
def _as_ratio(length: float) -> tuple[float, float]:
    ratio = Fraction(length).limit_denominator(10_000)
    return ratio.as_integer_ratio() if abs(ratio - length) < 1e-15 else (length, 1)


def _years(cycles: Floats, length: float) -> Floats:
    """By division, so that three cycles of 0.1 are 0.3 exactly and `time <= 0.3` holds."""
    numerator, denominator = _as_ratio(length)
    return cycles * numerator / denominator


class Scope:
    """Values of names, which broadcast against each other. Use under `np.errstate`."""

    def __init__(
        self, definitions: Definitions, given: Mapping[str, Floats], outer: "Scope | None" = None
    ) -> None:
        self.definitions = definitions
        self.given: Mapping[str, Floats] = {**outer.given, **given} if outer else given
        self._own = frozenset(given)
        self.outer = outer
        self._known = dict(self.given)

    def with_length(self, length: float) -> "Scope":
        return Scope(self.definitions, {CYCLE_LENGTH: np.array(length)}, self)

    def at_cycles(self, cycles: Floats, length: float, *, midway: bool = False) -> "Scope":
        """With `midway`, the time is that half-way through each of these cycles."""
        time = _years(cycles - 0.5 * midway, length)
        clocks = {CYCLE: cycles, TIME: time, CYCLE_LENGTH: np.array(length)}
        return Scope(self.definitions, clocks, self)

    def in_state_for(self, cycles: Floats) -> "Scope":
        clocks = {
            CYCLE_IN_STATE: cycles,
            TIME_IN_STATE: _years(cycles, float(self.given[CYCLE_LENGTH])),
        }
        return Scope(self.definitions, clocks, self)

    def value(self, formula: Formula) -> Floats:
        return self.compute(parse(formula).root)

    def _named(self, name: str) -> Floats:
        if name not in self._known:
            if self.outer and self._own.isdisjoint(self.definitions.uses[name]):
                return self.outer._named(name)
            self._known[name] = self.compute(parse(self.definitions.formulas[name]).root)
        return self._known[name]

    def compute(self, term: Term) -> Floats:
        if term.op == NAME:
            return self._named(term.name)
        if term.op == NUMBER:
            return np.array(term.number)
        args = [self.compute(arg) for arg in term.args]
        operation = OPERATIONS.get(term.op)
        return operation.apply(*args) if operation else self.definitions.lookups[term.op](*args)

    def number(
        self, formula: Formula, what: str, least: float = -LARGEST, most: float = LARGEST
    ) -> Floats:
        """The value, which is within bounds wherever the cohort can be. Raises `Unsound`."""
        values = self.value(formula)
        if not (values.min() >= least and values.max() <= most):
            point = self.first(~((values >= least) & (values <= most)))
            if point:
                point._refuse_value(formula, what, least, most)
        return values

    def shares(self, formulas: Mapping[str, Formula], what: str) -> dict[str, Floats]:
        """Probabilities that sum to 1, with any `rest` filled in. `what` has a {} for the label."""
        shares = {label: self.value(each) for label, each in formulas.items() if each != REST}
        rest = np.ones(())
        for share in sorted(shares.values(), key=np.size):
            rest = rest - share
        open_ended = len(shares) < len(formulas)
        sound = all(each.min() >= -TOLERANCE for each in (rest, *shares.values()))
        if not (sound and (open_ended or rest.max() <= TOLERANCE)):
            wrong = ~(rest >= -TOLERANCE) if open_ended else ~(abs(rest) <= TOLERANCE)
            for share in shares.values():
                wrong = wrong | (share < -TOLERANCE)
            point = self.first(wrong)
            if point:
                point._refuse_shares(formulas, what)
        return {label: shares.get(label, rest) for label in formulas}

    def first(self, marked: Bools) -> "Scope | None":
        """The single values at the first marked place that the cohort can reach, if any."""
        if CYCLE_IN_STATE in self.given:
            marked = marked & (self.given[CYCLE_IN_STATE] <= self.given[CYCLE])
        if not marked.any():
            return None
        shape = np.broadcast_shapes(marked.shape, *{each.shape for each in self.given.values()})
        place = np.unravel_index(np.broadcast_to(marked, shape).argmax(), shape)
        point = {name: np.broadcast_to(each, shape)[place] for name, each in self.given.items()}
        return Scope(self.definitions, point)

    def refuse(self, problem: str, formulas: Iterable[Formula] = ()) -> NoReturn:
        """For a scope of single values: raise, naming the cycle and the inputs of the formulas."""
        when = f"cycle {np.ceil(self.given[CYCLE]):g}" if CYCLE in self.given else ""
        if CYCLE_IN_STATE in self.given:
            when += f" (cycle {self.given[CYCLE_IN_STATE]:g} in the state)"
        inputs = sorted(self.definitions.reach(formulas).intersection(self.given) - CLOCKS)
        listed = ", ".join(f"{name} = {self.given[name]:.6g}" for name in inputs[:10])
        raise Unsound(f"{when}: {problem}" + (f" This is with {listed}." if listed else ""))

    def _refuse_value(self, formula: Formula, what: str, least: float, most: float) -> NoReturn:
        value, expression = self.value(formula), parse(formula)
        if not np.isfinite(value):
            reason = self._why_undefined(expression, expression.root)
            self.refuse(f"{what} has no finite value. {reason}", [formula])
        bound = f"below {round(least, 6) + 0:g}" if value < least else f"above {round(most, 6):g}"
        if value < least == POSITIVE:
            bound = "not above 0"
        quoted = f", {formula!r}," if isinstance(formula, str) else ""
        self.refuse(f"{what}{quoted} is {value:.10g}, which is {bound}.", [formula])

    def _refuse_shares(self, formulas: Mapping[str, Formula], what: str) -> NoReturn:
        shares = {
            label: self.number(each, what.format(repr(label)), -TOLERANCE, 1 + TOLERANCE)
            for label, each in formulas.items()
            if each != REST
        }
        listed = ", ".join(f"{label!r} {share:.10g}" for label, share in shares.items())
        total = sum(shares.values())
        bound = "which is above 1." if total > 1 else 'not 1. One of them may be "rest".'
        self.refuse(f"the probabilities ({listed}) sum to {total:.10g}, {bound}", formulas.values())

    def _why_undefined(self, expression: Expression, term: Term) -> str:
        """Follow a value that is not finite to the operation that made it so."""
        if term.op == NAME and term.name not in self.given:
            inner = parse(self.definitions.formulas[term.name])
            return self._why_undefined(inner, inner.root)
        values = [self.compute(arg) for arg in term.args]
        suspects = list(zip(term.args, values, strict=True))
        if term.op == "ifelse":
            suspects = [suspects[0], suspects[1 if values[0] else 2]]
        for arg, value in sorted(suspects, key=lambda suspect: not np.isnan(suspect[1])):
            if not np.isfinite(value):
                return self._why_undefined(expression, arg)
        table = self.definitions.lookups.get(term.op)
        inputs = " and ".join(f"{value:.6g}" for value in values)
        return (
            f"{expression.quote(term)} is undefined or too large"
            + (f" for {inputs}." if inputs else ".")
            + (f" {table.extent()}" if table else "")
        )


def located(place: str, error: Unsound) -> str:
    """The message of an error at a place such as "Node 'model', state 'well'"."""
    return f"{place}{'' if str(error).startswith(':') else ', '}{error}"
