"""Expressions: parsed against a short whitelist into terms, and never run as code."""

import ast
import keyword
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import pairwise
from typing import Annotated, Any

from pydantic import AfterValidator, PlainValidator

MAX_LENGTH = 2000
MAX_DEPTH = 100

REST = "rest"
CYCLE, TIME, CYCLE_LENGTH = "cycle", "time", "cycle_length"
CYCLE_IN_STATE, TIME_IN_STATE = "cycle_in_state", "time_in_state"
MODEL_CLOCKS = frozenset({CYCLE, TIME})
STATE_CLOCKS = frozenset({CYCLE_IN_STATE, TIME_IN_STATE})
CLOCKS = MODEL_CLOCKS | STATE_CLOCKS | {CYCLE_LENGTH}
_RESERVED = CLOCKS | {REST, "and", "or", "not", "if", "else", "True", "False", "None"}
_PYTHONS_OWN = re.compile(rf"\b({'|'.join(sorted(set(keyword.kwlist) - _RESERVED))})\b")
"""Words such as lambda, which are ordinary names here, and so are hidden from the parser."""

NUMBER, NAME = "<number>", "<name>"
COMPARISONS: dict[type[ast.AST], str] = {
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip
OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.And: "and",
    ast.Or: "or", ast.Not: "not", ast.USub: "<minus>", **COMPARISONS,
}  # fmt: skip


def _formula(value: Any) -> float | str:
    if isinstance(value, str) and len(value) > MAX_LENGTH:
        raise ValueError(f"An expression has at most {MAX_LENGTH:,} characters.")
    if isinstance(value, str):
        return value.strip()
    if type(value) in (int, float) and abs(value) < 1e300:
        return float(value)
    raise ValueError('Give a finite number, or an expression such as "2 * price".')


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,99}", name):
        raise ValueError(
            "A name has up to 100 letters (A to Z), digits and underscores, and no digit first."
        )
    if name in _RESERVED:
        raise ValueError(f"{name!r} has a meaning of its own in expressions. Choose another name.")
    return name


type Formula = Annotated[float | str, PlainValidator(_formula, json_schema_input_type=float | str)]
type Name = Annotated[str, AfterValidator(_name)]


@dataclass(frozen=True, slots=True, eq=False)
class Term:
    op: str
    """`NUMBER`, `NAME`, an operator, or the name of a function or lookup."""
    args: tuple["Term", ...] = ()
    number: float = 0.0
    name: str = ""
    span: tuple[int, int] = (0, 0)
    """The characters of the expression that it was read from."""

    def walk(self) -> Iterator["Term"]:
        waiting = [self]
        while waiting:
            term = waiting.pop()
            yield term
            waiting += reversed(term.args)


@dataclass(frozen=True, eq=False)
class Expression:
    text: str
    root: Term
    depth: int = 1
    names: frozenset[str] = frozenset()

    def quote(self, term: Term) -> str:
        """A term and its place, for a message."""
        if term is self.root:
            return repr(self.text)
        return f"{self.text[slice(*term.span)]!r} at character {term.span[0] + 1} of {self.text!r}"


class BadExpression(Exception):
    def __init__(self, text: str, place: int, problem: str) -> None:
        super().__init__(f"At character {place + 1} of {text!r}: {problem}")


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.depth = 0
        odd = re.search(r"[^ -~\t\r\n]|[#\\]", text)
        if odd:
            raise BadExpression(text, odd.start(), f"{odd[0]!r} cannot be used in an expression.")
        # A power may be written with ^, as in R and spreadsheets.
        masked = _PYTHONS_OWN.sub(lambda word: "_" * len(word[0]), text)
        pieces = ["**" if each == "^" else " " if each.isspace() else each for each in masked]
        self.source = "".join(pieces)
        self.origin = [place for place, piece in enumerate(pieces) for _ in piece] + [len(text)]

    def tree(self) -> ast.expr:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.source, mode="eval").body
        except SyntaxError as error:
            place = self.origin[min((error.offset or MAX_LENGTH * 2) - 1, len(self.source))]
            hint = " Write ifelse(test, a, b)." if re.search(r"(?i)\bif *\(", self.text) else ""
            problem = f"the expression cannot be read ({error.msg}).{hint}"
            raise BadExpression(self.text, place, problem) from None
        except (RecursionError, MemoryError):
            raise BadExpression(self.text, 0, "the expression is nested too deeply.") from None

    def term(self, node: ast.expr, depth: int = 1) -> Term:
        span = self._span(node)
        self._reach(depth, span[0])

        def apply(op: str, *args: ast.expr) -> Term:
            return Term(op, tuple(self.term(arg, depth + 1) for arg in args), span=span)

        def chain(op: str, terms: list[Term]) -> Term:
            self._reach(depth + len(terms), span[0])
            return reduce(lambda left, right: Term(op, (left, right), span=span), terms)

        match node:
            case ast.Constant(int() | float() as number) if not isinstance(number, bool):
                if not abs(number) < 1e300:
                    raise BadExpression(self.text, span[0], "the number is too large.")
                return Term(NUMBER, number=float(number), span=span)
            case ast.Name() | ast.Attribute(ast.Name()):
                return Term(NAME, name=self._name(node), span=span)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.term(operand, depth + 1)
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return apply(OPERATORS[type(op)], operand)
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return apply(OPERATORS[type(op)], left, right)
            case ast.BoolOp(op, values):
                deeper = depth + len(values)
                return chain(OPERATORS[type(op)], [self.term(each, deeper) for each in values])
            case ast.Compare(left, ops, others) if all(type(op) in COMPARISONS for op in ops):
                if any(
                    isinstance(inner, ast.Compare)
                    for each in others[:-1]
                    for inner in ast.walk(each)
                ):
                    raise BadExpression(self.text, span[0], "join these comparisons with `and`.")
                sides = [self.term(each, depth + len(ops) + 1) for each in (left, *others)]
                tests = zip(ops, sides, sides[1:], strict=False)
                return chain(
                    "and", [Term(OPERATORS[type(op)], (a, b), span=span) for op, a, b in tests]
                )
            case ast.IfExp(test, body, orelse):
                return apply("ifelse", test, body, orelse)
            case ast.Call(ast.Name(name) as function, args, []):
                if name in ("min", "max") and len(args) > 2:
                    self._refuse_split_numbers(args)
                return apply(self._name(function), *args)
        raise BadExpression(
            self.text,
            span[0],
            f"{self.text[slice(*span)]!r} is not allowed. An expression has numbers, names, "
            "+ - * / ^, comparisons, and calls such as exp(x).",
        )

    def _name(self, node: ast.expr) -> str:
        return re.sub(r"[\s()]", "", self.text[slice(*self._span(node))])

    def _span(self, node: ast.expr) -> tuple[int, int]:
        return self.origin[node.col_offset], self.origin[node.end_col_offset or 0]

    def _refuse_split_numbers(self, args: list[ast.expr]) -> None:
        """min(cost, 20,000) would otherwise be 0."""
        for before, after in pairwise(args):
            start, comma = self._span(before)
            if re.search(r"(?<![\w.])\d+$", self.text[start:comma]) and (
                re.match(r",\d{3}\b", self.text[comma:])
                or (
                    isinstance(after, ast.Constant)
                    and re.match(r",\d+(?![\d.])", self.text[comma:])
                )
            ):
                problem = (
                    "a number has no commas. Write 20000 or 0.5; or, between two numbers, put a "
                    "space after the comma."
                )
                raise BadExpression(self.text, comma, problem)

    def _reach(self, depth: int, place: int) -> None:
        self.depth = max(self.depth, depth)
        if depth > MAX_DEPTH:
            problem = f"more than {MAX_DEPTH} operations are nested. Name a part as a parameter."
            raise BadExpression(self.text, place, problem)


@lru_cache(maxsize=8192)
def parse(formula: float | str) -> Expression:
    """Raises `BadExpression`."""
    if not isinstance(formula, str):
        return Expression(f"{formula:g}", Term(NUMBER, number=formula))
    reader = _Reader(formula)
    root = reader.term(reader.tree())
    names = frozenset(term.name for term in root.walk() if term.op == NAME)
    return Expression(formula, root, reader.depth, names)
