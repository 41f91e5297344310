"""Checks of a tree that hold whatever its names mean."""

from collections import Counter
from collections.abc import Iterable

from schemas.decision.expression import REST, Formula
from schemas.decision.findings import Findings
from schemas.decision.hazards import FAMILIES
from schemas.decision.sites import all_sites, nodes
from schemas.decision.structure import DEAD, MAX_CATEGORIES, Markov, Node, Survival
from schemas.faults import Loc

MAX_DEPTH = 30


def check_shape(tree: Node, root: Loc, findings: Findings) -> None:
    for node, loc, path in nodes(tree, root):
        if len(path) > MAX_DEPTH:
            findings.fault(loc, f"A tree may be {MAX_DEPTH} nodes deep at most.")
            return
        if sum(map(bool, (node.branches, node.markov, node.survival))) > 1:
            findings.fault(loc, "A node has only one of branches, markov and survival.")
        if len(node.labelled()) < len(node.branches):
            findings.fault((*loc, "branches"), "The branches of a node need different names.")
        _one_rest((branch.p for branch in node.branches), (*loc, "branches"), findings)
        if node.markov:
            _check_markov(node.markov, (*loc, "markov"), findings)
        if node.survival:
            _check_survival(node.survival, (*loc, "survival"), findings)
    categories = {site.loc[-1] for site in all_sites(tree, root) if site.loc[-2] == "cost"}
    if len(categories) > MAX_CATEGORIES:
        findings.fault(root, f"A model may have {MAX_CATEGORIES} categories of cost at most.")


def _one_rest(formulas: Iterable[Formula], loc: Loc, findings: Findings) -> None:
    if Counter(formulas)[REST] > 1:
        findings.fault(loc, 'Only one of these probabilities can be "rest".')


def _check_markov(markov: Markov, loc: Loc, findings: Findings) -> None:
    for name in markov.start:
        findings.member((*loc, "start", name), name, markov.states, "state")
    _one_rest(markov.start.values(), (*loc, "start"), findings)
    entered = set(markov.start)
    for name, state in markov.states.items():
        here = (*loc, "states", name, "to")
        for target in state.to:
            findings.member((*here, target), target, markov.states, "state")
        _one_rest((move.p for move in state.moves(name).values()), here, findings)
        entered |= state.to.keys() - {name}
    for name in markov.states:
        if name not in entered:
            findings.warn("unreachable_state", f"Nobody starts in, or moves to, state {name!r}.")


def _check_survival(survival: Survival, loc: Loc, findings: Findings) -> None:
    names = [DEAD]
    for position, part in enumerate(survival.states):
        here = (*loc, "states", position)
        if part.name in names:
            findings.fault(
                (*here, "name"),
                f"There is already a state {part.name!r}. List only the living states, once each.",
            )
        names.append(part.name)
        wanted = FAMILIES[part.until.family].coefficients
        if part.until.coefficients().keys() != set(wanted):
            findings.fault(
                (*here, "until"),
                f"A {part.until.family} curve has the coefficients {list(wanted)}, and no others.",
            )
