"""Walking a tree: its nodes, and each place that holds a formula."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from schemas.decision.expression import CLOCKS, CYCLE_LENGTH, MODEL_CLOCKS, REST, Formula
from schemas.decision.hazards import FAMILIES
from schemas.decision.plan import ROOT
from schemas.decision.scope import LARGEST, POSITIVE
from schemas.decision.structure import Markov, Move, Node, Payoff, State, Survival
from schemas.faults import Loc

type Path = tuple[str, ...]

TIMELESS: frozenset[str] = frozenset()
OVER_TIME = MODEL_CLOCKS | {CYCLE_LENGTH}


@dataclass(frozen=True)
class Site:
    loc: Loc
    formula: Formula
    clocks: frozenset[str] = TIMELESS
    """Those that it may use."""
    least: float = -LARGEST


def nodes(node: Node, loc: Loc, path: Path = ()) -> Iterator[tuple[Node, Loc, Path]]:
    path = path or (node.name or ROOT,)
    yield node, loc, path
    for position, branch in enumerate(node.branches):
        label = branch.name or f"branch {position + 1}"
        yield from nodes(branch, (*loc, "branches", position), (*path, label))


def cohort_loc(node: Node, loc: Loc) -> Loc:
    return (*loc, "markov" if node.markov else "survival")


def tree_sites(node: Node, loc: Loc) -> Iterator[Site]:
    """Those of the node itself and of its branches' probabilities."""
    yield from payoff_sites(node, loc, TIMELESS)
    if node.life_years is not None:
        yield Site((*loc, "life_years"), node.life_years)
    for position, branch in enumerate(node.branches):
        if branch.p != REST:
            yield Site((*loc, "branches", position, "p"), branch.p)


def timing_sites(cohort: Markov | Survival, loc: Loc) -> list[Site]:
    return [
        Site((*loc, "cycles"), cohort.cycles),
        Site((*loc, "cycle_length"), cohort.cycle_length),
        Site((*loc, "discount", "cost"), cohort.discount.cost),
        Site((*loc, "discount", "effect"), cohort.discount.effect),
    ]


def cohort_sites(cohort: Markov | Survival, loc: Loc) -> Iterator[Site]:
    yield from timing_sites(cohort, loc)
    if isinstance(cohort, Markov):
        yield from _shares(cohort.start, (*loc, "start"))
        for name, state in cohort.states.items():
            yield from state_sites(state, (*loc, "states", name))
            yield from payoff_sites(state.on_entry, (*loc, "states", name, "on_entry"), OVER_TIME)
        return
    if cohort.background_mortality is not None:
        yield Site((*loc, "background_mortality"), cohort.background_mortality, OVER_TIME)
    for position, part in enumerate(cohort.states):
        here = (*loc, "states", position)
        yield from payoff_sites(part, here, OVER_TIME)
        yield from payoff_sites(part.on_event, (*here, "on_event"), OVER_TIME)
        curve, here = part.until, (*here, "until")
        for name, formula in curve.coefficients().items():
            least = POSITIVE if name in FAMILIES[curve.family].positive else -LARGEST
            yield Site((*here, name), formula, least=least)
        yield Site((*here, "hazard_ratio"), curve.hazard_ratio, OVER_TIME)
        if curve.waning:
            yield from (Site((*here, "waning", end), at, least=0) for end, at in curve.waning)


def state_sites(state: State, loc: Loc) -> Iterator[Site]:
    """Those that can depend on the time spent in the state."""
    yield from payoff_sites(state, loc, CLOCKS)
    yield from move_sites(state, loc)


def move_sites(state: State, loc: Loc) -> Iterator[Site]:
    for target, move in state.to.items():
        here = (*loc, "to", target)
        if isinstance(move, Move):
            yield from payoff_sites(move, here, CLOCKS)
            here, move = (*here, "p"), move.p
        if move != REST:
            yield Site(here, move, CLOCKS)


def all_sites(tree: Node, loc: Loc) -> Iterator[Site]:
    for node, here, _ in nodes(tree, loc):
        yield from tree_sites(node, here)
        if node.cohort:
            yield from cohort_sites(node.cohort, cohort_loc(node, here))


def _shares(formulas: Mapping[str, Formula], loc: Loc) -> Iterator[Site]:
    for name, formula in formulas.items():
        if formula != REST:
            yield Site((*loc, name), formula)


def payoff_sites(payoff: Payoff | None, loc: Loc, clocks: frozenset[str]) -> Iterator[Site]:
    if payoff is None:
        return
    for category, amount in payoff.costs().items():
        within = (category,) if isinstance(payoff.cost, dict) else ()
        yield Site((*loc, "cost", *within), amount, clocks)
    if payoff.effect != 0:
        yield Site((*loc, "effect"), payoff.effect, clocks)
