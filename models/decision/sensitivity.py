"""One-way sensitivity and break-even values, on incremental net monetary benefit."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from models.decision.evaluate import Evaluator
from schemas.decision.analyses import BreakEven, Comparison, OneWay
from schemas.decision.joint import MultivariateNormal
from schemas.decision.plan import (
    BASE_SCENARIO,
    Case,
    Column,
    Component,
    Contrast,
    Input,
    Utility,
    context,
)
from schemas.results import Floats, Notice, Row

SCAN = 33
"""Values at which the base case is run, to see whether the decision turns more than once."""


def _gain(
    evaluator: Evaluator,
    case: Case,
    of: Comparison,
    name: str,
    values: Floats,
    drawn: bool = False,
    by_label: Mapping[str, Floats] | None = None,
) -> Floats:
    """The gain at each value of a parameter or, if `drawn`, in each draw at its one value.

    With `by_label`, each subgroup's parameter takes its own values, or else stays as it is.
    """
    gain = np.zeros(1 if drawn else len(values))
    for model in case.models:
        parameter = model.named(name)
        own = values if by_label is None else by_label.get(model.labels.get(parameter or "", ""))
        changed = {parameter: own} if parameter and own is not None else {}
        compared = replace(
            model, arms={each: model.arms[each] for each in (of.strategy, of.versus)}
        )
        about = context(BASE_SCENARIO, model.subgroup) + (f"Varying {name}: " if name else "")
        if drawn:
            result = evaluator.probabilistic(compared, about, changed=changed)
        else:
            result = evaluator.deterministic(compared, about, changed)
        benefit = of.threshold * result.effect - result.cost
        gain = gain + model.weight * (benefit[0] - benefit[1])
    return gain


class _Range(NamedTuple):
    name: str
    """As the table shows it."""
    parameter: str
    ends: Floats
    by_label: Mapping[str, Floats] | None = None


def _uncertainty(of: Input) -> object:
    """One quantity of a source is one uncertainty, however many subgroups take it."""
    match origin := of.origin:
        case Contrast():
            return origin.source, origin.treatment, origin.versus
        case Column():
            return origin.source, origin.quantity
        case Utility():
            return origin.source, origin.together[origin.place]
    return of.label


def _default_ranges(evaluator: Evaluator, case: Case, asked: OneWay) -> Iterator[_Range]:
    together: dict[tuple[str, object], list[tuple[str, Floats, float]]] = defaultdict(list)
    for model in case.models:
        drawn = evaluator.drawn_values(model)
        for name, each in model.inputs.items():
            origin, label = each.origin, model.labels[name]
            # No one of a set of correlated normal coefficients can move alone.
            tied = isinstance(origin, Component) and isinstance(origin.joint, MultivariateNormal)
            if model.uses(name) and not tied and name not in asked.ranges:
                ends = evaluator.inputs.central(each, drawn[name])
                together[name, _uncertainty(each)].append((label, ends, model.weight))
    uses = Counter(name for name, _ in together)
    for (name, _), members in together.items():
        labels, each_ends, weights = zip(*members, strict=True)
        by_label, ends = dict(zip(labels, each_ends, strict=True)), each_ends[0]
        shown = " and ".join(by_label)
        if len(by_label) > 1:
            shown, ends = name if uses[name] == 1 else shown, np.average(each_ends, 0, weights)
        if ends[0] < ends[1] and shown not in asked.ranges:
            yield _Range(shown, name, ends, by_label)


def one_way(evaluator: Evaluator, case: Case, asked: OneWay) -> list[Row]:
    """Widest swing first, as in a tornado diagram."""
    ranges = [_Range(name, name, np.array(ends)) for name, ends in asked.ranges.items()]
    ranges += _default_ranges(evaluator, case, asked) if asked.uncertain else ()
    base = _gain(evaluator, case, asked, "", np.zeros(1)).item()
    rows = []
    for name, parameter, ends, by_label in ranges:
        low, high = _gain(evaluator, case, asked, parameter, ends, by_label=by_label).tolist()
        rows.append(
            {
                "parameter": name,
                "strategy": asked.strategy,
                "versus": asked.versus,
                "threshold": asked.threshold,
                "low": float(ends[0]),
                "high": float(ends[1]),
                "net_benefit": base,
                "net_benefit_low": low,
                "net_benefit_high": high,
                "swing": abs(high - low),
                "changes_decision": min(low, base, high) < 0 < max(low, base, high),
            }
        )
    return sorted(rows, key=lambda row: (-row["swing"], row["parameter"]))


def break_even(evaluator: Evaluator, case: Case, asked: BreakEven) -> tuple[Row, list[Notice]]:
    from scipy.optimize import brentq  # Slow to import, and seldom needed.

    @cache
    def gain(value: float, drawn: bool) -> float:
        return float(
            _gain(evaluator, case, asked, asked.parameter, np.array([value]), drawn).mean()
        )

    # The strategies can be the same at an end, such as a duration of 0, and also cross inside.
    ties = [end for end in asked.between if gain(float(end), False) == 0]
    inward = 1e-6 * (asked.between[1] - asked.between[0])
    lower = asked.between[0] + inward * (asked.between[0] in ties)
    upper = asked.between[1] - inward * (asked.between[1] in ties)
    grid = np.linspace(lower, upper, SCAN)
    signs = np.sign(_gain(evaluator, case, asked, asked.parameter, grid))
    turns = np.flatnonzero(signs[1:] != signs[:-1])
    several = np.count_nonzero(np.diff(signs[signs != 0])) > 1
    bracket = (grid[turns[0]], grid[turns[-1] + 1]) if len(turns) else (lower, upper)

    row: Row = asked.model_dump(include={"parameter", "strategy", "versus", "threshold"})
    about = f"{asked.parameter} from {asked.between[0]:g} to {asked.between[1]:g}"
    warnings = []
    for column, drawn, ends in (
        ("base_case", False, bracket),
        ("probabilistic", True, (lower, upper)),
    ):
        row[column] = None
        if several:
            continue
        first, last = (gain(float(end), drawn) for end in ends)
        if np.sign(first) != np.sign(last):
            row[column] = brentq(gain, *ends, args=(drawn,), xtol=1e-9 * (upper - lower))
            continue
        if len(ties) == 1 and gain(float(ties[0]), drawn) == 0:
            row[column] = ties[0]
            continue
        outcome = {1: f"{asked.strategy!r} is better", -1: f"{asked.versus!r} is better"}
        message = (
            f"At both ends of {about}, {outcome.get(int(np.sign(first)), 'the strategies tie')} "
            f"in the {column.replace('_', ' ')} analysis. Widen `between`."
        )
        warnings.append(Notice(code="no_break_even", message=message))
    if several:
        places = ", ".join(f"{value:.4g}" for value in grid[turns])
        message = (
            f"Over {about} the decision turns more than once, near {places}. Narrow `between`."
        )
        warnings.append(Notice(code="several_break_evens", message=message))
    return row, warnings
