"""Checking that expressions can be read, and that their names are defined and not circular."""

from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter

from schemas.decision.expression import (
    CLOCKS,
    NAME,
    NUMBER,
    REST,
    STATE_CLOCKS,
    BadExpression,
    Expression,
    parse,
)
from schemas.decision.findings import Findings
from schemas.decision.functions import FUNCTIONS, OPERATIONS, Function
from schemas.decision.lookups import LookupTable
from schemas.decision.scope import Definitions
from schemas.decision.sites import Site
from schemas.faults import MAX_FAULTS

MAX_CHAIN = 300
"""Operations nested in one another, through all the definitions on which a name rests."""

_LOOKUP = Function(abs)


def check_site(
    site: Site, known: Collection[str], lookups: Collection[str], findings: Findings
) -> None:
    """`known` holds the names that a parameter or any strategy defines."""
    try:
        expression = parse(site.formula)
    except BadExpression as error:
        findings.fault(site.loc, str(error))
        return
    for term in expression.root.walk():
        if len(findings.faults.found) > MAX_FAULTS:
            findings.faults.raise_if_any()
        problem = None
        if term.op == NAME:
            if term.name not in known and term.name not in CLOCKS:
                problem = _unknown(term.name, known, lookups, findings)
        elif term.op != NUMBER:
            function = _LOOKUP if term.op in lookups else OPERATIONS.get(term.op)
            if function is None:
                hint = findings.hint(term.op, [*FUNCTIONS, *lookups])
                hint = " The natural logarithm is log." if term.op.lower() == "ln" else hint
                problem = f"there is no function or lookup {term.op!r}.{hint}"
            elif not function.least <= len(term.args) <= function.most:
                counts = " to ".join(map(str, sorted({function.least, function.most})))
                problem = f"{term.op} takes {counts} argument(s), not {len(term.args)}."
        if problem:
            message = str(BadExpression(expression.text, term.span[0], problem))
            findings.fault(site.loc, message, gist=term.name or term.op)


def _unknown(
    name: str, known: Collection[str], lookups: Collection[str], findings: Findings
) -> str:
    if name == REST:
        return '"rest" stands alone, as a probability.'
    if name in lookups:
        return f"{name} is a lookup, so write {name}(key)."
    components = [each for each in known if each.startswith(name.split(".")[0] + ".")]
    if components:
        return f"{name!r} is not one number. The components are {components[:20]}."
    return f"no parameter or strategy defines {name!r}.{findings.hint(name, [*known, *CLOCKS])}"


def define(
    sites: Mapping[str, Site], lookups: Mapping[str, LookupTable], findings: Findings
) -> Definitions | None:
    """None, after a fault, if the definitions are circular. Unreadable ones count as 0."""
    expressions = {name: _readable(site) for name, site in sites.items()}
    graph = {name: sorted(each.names & sites.keys()) for name, each in expressions.items()}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        ring = error.args[1][:0:-1]
        first = ring.index(min(ring))
        ring = ring[first:] + ring[: first + 1]
        findings.fault(sites[ring[0]].loc, f"The definition is circular: {' uses '.join(ring)}.")
        return None
    uses: dict[str, frozenset[str]] = {}
    depth: dict[str, int] = {}
    for name in order:
        uses[name] = expressions[name].names.union([name], *(uses[each] for each in graph[name]))
        depth[name] = expressions[name].depth + max(map(depth.__getitem__, graph[name]), default=0)
        if depth[name] > MAX_CHAIN:
            message = f"{name} rests on more than {MAX_CHAIN} operations, one within another."
            findings.fault(sites[name].loc, message)
            return None
    return Definitions({name: site.formula for name, site in sites.items()}, lookups, uses)


def _readable(site: Site) -> Expression:
    try:
        return parse(site.formula)
    except BadExpression:
        return parse(0.0)


def check_reach(
    site: Site, definitions: Definitions, unset: frozenset[str], strategy: str, findings: Findings
) -> frozenset[str]:
    """All that a site rests on. `unset` holds the names that only other strategies set."""
    reach = definitions.reach([_readable(site).text if isinstance(site.formula, str) else 0.0])
    for name in sorted(reach & unset):
        findings.fault(
            ("strategies", strategy, "set"),
            f"Strategy {strategy!r} does not set {name!r}, which its model uses. Set it, or give "
            "it a default in parameters.",
        )
    for clock in sorted((reach & CLOCKS) - site.clocks):
        where = "a Markov state's own" if clock in STATE_CLOCKS else "a cohort's"
        findings.fault(
            site.loc,
            f"{site.formula!r} depends on {clock}, which has no value here: it is for {where} "
            "costs, effects and transitions.",
        )
    return reach
