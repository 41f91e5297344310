"""Settling a cohort's clock, and refusing what its constants already show to be unsound."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Set

import numpy as np

from schemas.decision.expression import (
    CLOCKS,
    COMPARISONS,
    MODEL_CLOCKS,
    REST,
    STATE_CLOCKS,
    TIME_IN_STATE,
    Formula,
    Term,
)
from schemas.decision.findings import Findings
from schemas.decision.plan import Timing, place
from schemas.decision.scope import Definitions, Scope, Unsound, located
from schemas.decision.sites import (
    Path,
    Site,
    cohort_sites,
    move_sites,
    payoff_sites,
    state_sites,
    timing_sites,
)
from schemas.decision.structure import MAX_CYCLES, Markov, Payoff, State, Survival
from schemas.faults import Loc
from schemas.results import Floats

BRANCH, START, MOVE = (
    f"the probability of {what}{{}}" for what in ("", "starting in ", "moving to ")
)
_AT_THE_START = "at cycle 0", 'the "cost" of the node'
_ON_ARRIVAL = "on arrival", 'the state\'s "on_entry"'
_DEAD = re.compile(r"(?<![a-z])(dead|deaths?|died|deceased|(?<!non.)fatal)(?![a-z])", re.I)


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
        elif not any(cohort.counting):
            findings.fault((*loc, "counting"), "At least one weight must be above 0.")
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
        weights, memory, living = _weights(cohort.counting, count), {}, set()
        if isinstance(cohort, Markov):
            where = place(self.strategy, path)
            self.check_shares(self.scope, cohort.start, START, (*loc, "start"), where)
            for name, state in cohort.states.items():
                memory[name] = self._memory(state, count, length)
                moving, counted = (
                    self._since_the_start(cycles.astype(float), length, memory[name])
                    for cycles in (np.arange(1, count + 1), np.flatnonzero(weights))
                )
                moves = {target: move.p for target, move in state.moves(name).items()}
                here, where = (*loc, "states", name), place(self.strategy, path, name)
                self.check_shares(moving, moves, MOVE, (*here, "to"), where)
                if findings.count == earlier:
                    self.check_finite(counted, payoff_sites(state, here, CLOCKS), where)
                    self.check_finite(moving, move_sites(state, here), where)
                if self._is_alive(name, state, counted, here):
                    living.add(name)
            self._warn_of_one_off_costs(cohort, weights[0] * length, length)
        else:
            timeless = (site for site in cohort_sites(cohort, loc) if not site.clocks)
            self.check_finite(self.scope, timeless, place(self.strategy, path))
            first = cohort.states[0]
            if self._sets_first_count_apart(first, MODEL_CLOCKS, length):
                self._warn_of_weight(first.name, weights[0] * length, _AT_THE_START)
        uses = self.definitions.reach(site.formula for site in cohort_sites(cohort, loc))
        return Timing(count, length, discounts[0], discounts[1], weights, memory, living, uses)

    def _since_the_start(self, cycles: Floats, length: float, memory: int) -> Scope:
        """The clocks of one who has been in a state since cycle 0."""
        scope = self.scope.at_cycles(cycles, length)
        return scope.in_state_for(cycles) if memory > 1 else scope

    def _is_alive(self, name: str, state: State, counted: Scope, loc: Loc) -> bool:
        if state.alive is not None:
            return state.alive
        said = _DEAD.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
        leaves = any(to != name and move.p != 0 for to, move in state.moves(name).items())
        if leaves and not said:
            return True
        best = counted.value(state.effect).max() if self._known(state.effect) else math.nan
        if leaves:
            return bool(best != 0)
        if best < 0 and not (said and said.start() == 0):
            self._findings.fault(
                (*loc, "alive"),
                f"{name!r} absorbs and has an effect below 0. Say whether it counts towards "
                'life-years, with "alive": true or false.',
            )
        return not said if math.isnan(best) else bool(best > 0)

    def _memory(self, state: State, cycles: int, length: float) -> int:
        """Long stays are all alike if the clock is only ever compared with constants, or capped."""
        longest = -1.0
        formulas = [site.formula for site in state_sites(state, ())]
        for expression in self.definitions.behind(formulas):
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
            if self.definitions.rests_on(other).isdisjoint(self._changing):
                return float(self.scope.compute(other))
        return math.inf

    def _warn_of_one_off_costs(self, markov: Markov, counted: float, length: float) -> None:
        entered = {to for name, state in markov.states.items() for to in state.moves(name)}
        for name, state in markov.states.items():
            if name in markov.start and state.costs():
                clocks = MODEL_CLOCKS | STATE_CLOCKS
                if name not in entered or self._sets_first_count_apart(state, clocks, length):
                    self._warn_of_weight(name, counted, _AT_THE_START)
            elif self._sets_first_count_apart(state, STATE_CLOCKS, length):
                self._warn_of_weight(name, length, _ON_ARRIVAL)

    def _sets_first_count_apart(self, state: Payoff, clocks: Set[str], length: float) -> bool:
        """Whether a cost has a comparison of these clocks whose answer differs at 0 alone."""
        opening = self.scope.at_cycles(np.arange(3.0), length).in_state_for(np.arange(3.0))
        tests = (
            opening.compute(term)
            for expression in self.definitions.behind(list(state.costs().values()))
            for term in expression.root.walk()
            if term.op in COMPARISONS.values()
            and self.definitions.rests_on(term).isdisjoint(self._uncertain)
            and self.definitions.rests_on(term) & clocks
        )
        return any(a != b == c for a, b, c in tests)

    def _warn_of_weight(self, state: str, weight: float, case: tuple[str, str]) -> None:
        if weight != 1:
            self._findings.warn(
                "one_off_cost_weighted",
                f"State {state!r} has a cost {case[0]} alone, which looks one-off, but state costs "
                f"are yearly rates: counting and cycle_length multiply it by {weight:.4g}. To "
                f"count it in full, make it {case[1]}.",
            )


def _weights(counting: str | list[float], cycles: int) -> Floats:
    if isinstance(counting, list):
        return np.array(counting)
    weights = np.ones(cycles + 1)
    weights[[0, -1]] = {"start": (1, 0), "end": (0, 1), "half_cycle": (0.5, 0.5)}[counting]
    return weights
