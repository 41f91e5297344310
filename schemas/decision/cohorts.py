"""Settling a cohort's clock, and refusing what its constants already show to be unsound."""

import math
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from schemas.decision.expression import (
    CLOCKS,
    COMPARISONS,
    MODEL_CLOCKS,
    NAME,
    REST,
    STATE_CLOCKS,
    TIME_IN_STATE,
    Expression,
    Formula,
    Term,
    parse,
)
from schemas.decision.findings import Findings
from schemas.decision.plan import Timing, place
from schemas.decision.scope import Definitions, Scope, Unsound, located
from schemas.decision.sites import Path, Site, cohort_sites, state_sites, timing_sites
from schemas.decision.structure import MAX_CYCLES, Markov, State, Survival
from schemas.faults import Loc
from schemas.results import Floats

BRANCH, START, MOVE = (
    f"the probability of {what}{{}}" for what in ("", "starting in ", "moving to ")
)


class Constants:
    """One strategy's formulas, as far as they rest on nothing uncertain."""

    def __init__(
        self,
        strategy: str,
        definitions: Definitions,
        uncertain: Collection[str],
        varied: frozenset[str],
        found: Findings,
    ) -> None:
        self.strategy = strategy
        self.definitions = definitions
        self.scope = Scope(definitions, {})
        self._uncertain = frozenset(uncertain)
        self._changing = self._uncertain | varied | CLOCKS
        self._findings = found

    def _known(self, formula: Formula) -> bool:
        return self._uncertain.isdisjoint(self.definitions.reach([formula]))

    def check_shares(
        self, scope: Scope, formulas: Mapping[str, Formula], what: str, loc: Loc, where: str
    ) -> None:
        known = {label: each for label, each in formulas.items() if self._known(each)}
        if len(known) < len(formulas):
            known = {label: each for label, each in known.items() if each != REST} | {"": REST}
        try:
            scope.shares(known, what)
        except Unsound as error:
            self._findings.fault(loc, located(where, error), str(error))

    def check_finite(self, scope: Scope, sites: Iterable[Site], where: str) -> None:
        for site in sites:
            if self._known(site.formula):
                try:
                    scope.number(site.formula, str(site.loc[-1]), site.least)
                except Unsound as error:
                    self._findings.fault(site.loc, located(where, error), str(error))

    def settle(self, cohort: Markov | Survival, loc: Loc, path: Path) -> Timing | None:
        """None after a fault."""
        findings, earlier = self._findings, self._findings.count
        sites = timing_sites(cohort, loc)
        for site in sites:
            if not self._known(site.formula):
                findings.fault(site.loc, f"{site.formula!r} is uncertain, and this must be fixed.")
        if findings.count > earlier:
            return None
        cycles, length, *discounts = (float(self.scope.value(site.formula)) for site in sites)
        if not (0.5 < cycles < MAX_CYCLES + 0.5 and abs(cycles - round(cycles)) < 1e-6):
            message = f"cycles must be a whole number from 1 to {MAX_CYCLES:,}, not {cycles:g}."
            findings.fault(sites[0].loc, message)
        elif isinstance(cohort.counting, list) and len(cohort.counting) != round(cycles) + 1:
            findings.fault(
                (*loc, "counting"),
                f"{cycles:g} cycles have {cycles + 1:g} counts, from cycle 0, but there are "
                f"{len(cohort.counting)} weights.",
            )
        if not 1e-6 <= length <= 100:
            message = f"cycle_length is in years, above 0 and up to 100, not {length:g}."
            findings.fault(sites[1].loc, message)
        for site, rate in zip(sites[2:], discounts, strict=True):
            if not 0 <= rate < 1:
                message = f"A discount rate is from 0 to below 1 (0.035 for 3.5%), not {rate:g}."
                findings.fault(site.loc, message)
        if findings.count > earlier:
            return None

        count = round(cycles)
        scope = self.scope.at_cycles(np.arange(1.0, count + 1), length)
        scope = scope.in_state_for(np.arange(1.0, count + 1))
        weights, memory = _weights(cohort.counting, count), {}
        if isinstance(cohort, Markov):
            where = place(self.strategy, path)
            self.check_shares(self.scope, cohort.start, START, (*loc, "start"), where)
            for name, state in cohort.states.items():
                memory[name] = self._memory(state, count, length)
                clocks = scope if memory[name] > 1 else scope.outer
                moves = {target: move.p for target, move in state.moves(name).items()}
                here, where = (*loc, "states", name), place(self.strategy, path, name)
                assert clocks is not None
                self.check_shares(clocks, moves, MOVE, (*here, "to"), where)
                if findings.count == earlier:
                    self.check_finite(clocks, state_sites(state, here), where)
            self._warn_of_one_off_costs(cohort, weights[0] * length, length)
        else:
            timeless = (site for site in cohort_sites(cohort, loc) if not site.clocks)
            self.check_finite(self.scope, timeless, place(self.strategy, path))
        uses = self.definitions.reach(site.formula for site in cohort_sites(cohort, loc))
        return Timing(count, length, discounts[0], discounts[1], weights, memory, uses)

    def _behind(self, formulas: list[Formula]) -> list[Expression]:
        """These formulas, and the definitions on which they rest."""
        defined = self.definitions.formulas
        names = sorted(self.definitions.reach(formulas) & defined.keys())
        return [parse(each) for each in (*formulas, *(defined[name] for name in names))]

    def _rests_on(self, term: Term) -> frozenset[str]:
        return self.definitions.reach(each.name for each in term.walk() if each.op == NAME)

    def _memory(self, state: State, cycles: int, length: float) -> int:
        """Long stays are all alike if the clock is only ever compared with constants, or capped."""
        longest = -1.0
        for expression in self._behind([site.formula for site in state_sites(state, ())]):
            if expression.root.name in STATE_CLOCKS:
                return cycles + 1
            for term in expression.root.walk():
                for clock in (arg for arg in term.args if arg.name in STATE_CLOCKS):
                    bound = self._bound(term, clock) / (
                        length if clock.name == TIME_IN_STATE else 1
                    )
                    longest = max(longest, bound if bound < cycles else cycles, 0)
        return 1 if longest < 0 else min(math.ceil(longest) + 2, cycles + 1)

    def _bound(self, term: Term, clock: Term) -> float:
        """The value of the clock beyond which the term no longer changes with it."""
        if term.op in self.definitions.lookups and not self.definitions.lookups[term.op].linear:
            return float(self.definitions.lookups[term.op].keys[-1])
        if term.op in (*COMPARISONS.values(), "min"):
            other = next(arg for arg in term.args if arg is not clock)
            if self._rests_on(other).isdisjoint(self._changing):
                return float(self.scope.compute(other))
        return math.inf

    def _warn_of_one_off_costs(self, markov: Markov, counted: float, length: float) -> None:
        if counted == 1:
            return
        entered = {to for name, state in markov.states.items() for to in state.moves(name)}
        opening = self.scope.at_cycles(np.arange(3.0), length).in_state_for(np.arange(3.0))
        for name in markov.start:
            costs = list(markov.states[name].costs().values())
            tests = (
                opening.compute(term)
                for expression in self._behind(costs)
                for term in expression.root.walk()
                if term.op in COMPARISONS.values()
                and self._rests_on(term).isdisjoint(self._uncertain)
                and self._rests_on(term) & (MODEL_CLOCKS | STATE_CLOCKS)
            )
            if costs and (name not in entered or any(a != b == c for a, b, c in tests)):
                self._findings.warn(
                    "one_off_cost_weighted",
                    f"State {name!r} has a cost at cycle 0 alone, which looks one-off, but state "
                    f"costs are yearly rates: counting and cycle_length multiply it by "
                    f'{counted:.4g}. To count it in full, make it the "cost" of the node.',
                )


def _weights(counting: str | list[float], cycles: int) -> Floats:
    if isinstance(counting, list):
        return np.array(counting)
    weights = np.ones(cycles + 1)
    weights[[0, -1]] = {"start": (1, 0), "end": (0, 1), "half_cycle": (0.5, 0.5)}[counting]
    return weights
