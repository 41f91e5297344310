"""The tables that describe a model's results, beside those of its appraisal."""

from collections.abc import Sequence

import numpy as np

from models.appraisal.frontier import frontier
from models.appraisal.population import people
from models.decision.cases import CaseResults, Results
from models.decision.totals import COST, EFFECT, LIFE_YEARS, UNDISCOUNTED_LIFE_YEARS, Key
from schemas.decision.plan import Model
from schemas.decision.sites import nodes
from schemas.decision.structure import Node
from schemas.results import Floats, Row

FEWEST_DIAGNOSED = 100
_SUMMARY = ("mean", "sd", "median", "lower", "upper", "mcse", "rhat", "ess_bulk", "ess_tail")


def base_case_rows(results: Results) -> list[Row]:
    return frontier(results.sample.strategies, results.base_case.cost, results.base_case.effect)


def _summary(base_case: Floats, draws: Floats) -> Row:
    lower, upper = np.quantile(draws, [0.025, 0.975]).tolist()
    departures = draws - draws[0]  # So that a constant stays exactly as it is.
    return {
        "base_case": base_case.item(),
        "mean": float(draws[0] + departures.mean()),
        "sd": float(departures.std(ddof=1)),
        "lower": lower,
        "upper": upper,
    }


def _total(results: Results, strategy: str, key: Key) -> Row:
    runs = (results.base_case, results.drawn)
    return _summary(
        *(run.totals.get(strategy, {}).get(key, np.zeros(run.cost.shape[1])) for run in runs)
    )


def _counts_life(node: Node, living: bool = False) -> bool:
    """Whether every path with an effect says how long people live."""
    if node.cohort or node.life_years is not None:
        return True
    living = living or node.effect != 0
    return (
        all(_counts_life(each, living) for each in node.branches) if node.branches else not living
    )


def totals_rows(results: Results, models: Sequence[Model]) -> list[Row]:
    trees = [arm.tree for model in models for arm in model.arms.values()]
    timed = any(n.cohort or n.life_years is not None for tree in trees for n, *_ in nodes(tree, ()))
    keys = {"unweighted_effect": EFFECT} if any(m.severity_weight != 1 for m in models) else {}
    if timed and all(map(_counts_life, trees)):
        keys |= {key[0]: key for key in (LIFE_YEARS, UNDISCOUNTED_LIFE_YEARS)}
    rows = []
    for position, strategy in enumerate(results.sample.strategies):
        summaries = {
            "cost": _summary(results.base_case.cost[position], results.drawn.cost[position]),
            "effect": _summary(results.base_case.effect[position], results.drawn.effect[position]),
            **{name: _total(results, strategy, key) for name, key in keys.items()},
        }
        rows += [{"strategy": strategy, "quantity": name, **s} for name, s in summaries.items()]
    return rows


def cost_rows(results: Results) -> list[Row]:
    keys = {key: None for totals in results.drawn.totals.values() for key in totals}
    return [
        {"strategy": strategy, "category": key[1], **_total(results, strategy, key)}
        for strategy in results.sample.strategies
        for key in keys
        if key[0] == COST
    ]


def _diagnosed(draws: Floats, independent: bool) -> Row:
    """The draws are one chain, whose halves R-hat compares. Independent ones need no estimates."""
    if independent:
        mcse = float(draws.std(ddof=1) / np.sqrt(len(draws)))
        return {"mcse": mcse, "rhat": 1.0, "ess_bulk": len(draws), "ess_tail": len(draws)}
    from models.inference.diagnostics import summarise, summary_rows  # It loads compiled code.

    return summary_rows(summarise(draws[None, None, : len(draws) // 2 * 2]))[0]


def parameter_rows(run: CaseResults, independent: bool) -> list[Row]:
    """Too few draws have no diagnostics."""
    rows = []
    for name, draws in run.whole.sample.parameters.items():
        row = dict.fromkeys(_SUMMARY) | {"median": float(np.median(draws))}
        if len(draws) >= FEWEST_DIAGNOSED and np.ptp(draws) > 0:
            row |= _diagnosed(draws, independent)
        rows.append({"name": name, **row, **_summary(np.array(run.base_values[name]), draws)})
    return rows


def trace_rows(run: CaseResults) -> list[Row]:
    """Of the base case, as shares of those who reach the node."""
    rows: list[Row] = []
    for model, part in zip(run.case.models, run.parts, strict=True):
        for strategy, cohorts in part.base_case.cohorts.items():
            for path, cohort in cohorts.items():
                length = model.arms[strategy].timings[path].length
                where = {} if model.subgroup is None else {"subgroup": model.subgroup}
                where |= {"strategy": strategy, "node": " > ".join(path)}
                rows += [
                    {**where, "cycle": t, "time": t * length, "state": state, "occupancy": share}
                    for t, shares in enumerate(cohort.trace.tolist())
                    for state, share in zip(cohort.states, shares, strict=True)
                ]
    return rows


def stratification_rows(run: CaseResults, thresholds: Sequence[float]) -> list[Row]:
    """What is gained, per person, by deciding for each subgroup instead of once for all."""
    levels = np.array(thresholds)[:, None]
    benefits = np.array(
        [
            model.weight
            * (levels * part.sample.effect.mean(axis=1) - part.sample.cost.mean(axis=1))
            for model, part in zip(run.case.models, run.parts, strict=True)
        ]
    )
    together, apart = benefits.sum(axis=0).max(axis=1), benefits.max(axis=2).sum(axis=0)
    population = run.case.questions.population
    affected = float(people(population)) if population else None
    return [
        {
            "threshold": threshold,
            "net_benefit_together": one,
            "net_benefit_apart": each,
            "gain": each - one,
            "population_gain": affected and affected * (each - one),
        }
        for threshold, one, each in zip(thresholds, together.tolist(), apart.tolist(), strict=True)
    ]
