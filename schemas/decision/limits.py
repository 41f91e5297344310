"""How large a decision model may be."""

from collections.abc import Sequence

from schemas.decision.covariates import MAX_COMBINATIONS
from schemas.decision.findings import Findings
from schemas.decision.plan import (
    CLOUD_POINTS,
    LINE_POINTS,
    Arm,
    Contrast,
    Model,
    Plan,
    axes,
    combinations,
)
from schemas.decision.sites import all_sites, cohort_sites, nodes, state_sites
from schemas.decision.structure import Markov
from schemas.decision.variations import Layer, tree_of

MAX_TEXT = 2_000_000
"""Characters of formulas, counted once for each strategy, scenario and subgroup."""
MAX_VALUES = 100_000_000
"""Draws times the quantities that are held at once."""
MAX_STEPS = 500_000_000_000
MAX_TUNNEL = 2_000_000
MAX_TRACE_ROWS = 500_000
MAX_TABLE_ROWS = 200_000
_LEAST_TEXT = 20
"""What a formula counts for, however short."""


def text_size(layers: Sequence[Layer]) -> int:
    size = 0
    for strategy in layers[0].variation.strategies:
        found = tree_of(layers, strategy)
        formulas: list[object] = [site.formula for site in all_sites(*found)] if found else []
        formulas += [node.name for node, *_ in nodes(*found)] if found else []
        for variation in (layer.variation for layer in layers):
            own = variation.strategies.get(strategy)
            formulas += [*variation.parameters.values(), *(own.set.values() if own else ())]
        size += sum(
            max(len(f), _LEAST_TEXT) if isinstance(f, str) else _LEAST_TEXT for f in formulas
        )
    return size


def check_limits(plan: Plan, thresholds: int, findings: Findings) -> None:
    models = [model for case in plan.cases for model in case.models]
    arms = [(arm, model) for model in models for arm in model.arms.values()]
    base = plan.cases[0].models
    categories = {
        site.loc[-1]
        for model in base
        for arm in model.arms.values()
        for site in all_sites(arm.tree, ("",))
        if site.loc[-2] == "cost"
    }
    held = 2 * len(arms) + len(base[0].arms) * 2 * (len(categories) + 5)
    held += sum(len(case.reported) for case in plan.cases)
    rows = sum(
        (timing.cycles + 1) * (len(timing.memory) or 11)
        for model in base
        for arm in model.arms.values()
        for timing in arm.timings.values()
    )
    steps = sum(_steps(arm, model, plan.draws, findings) for arm, model in arms)
    for loc, what, size, limit, remedy in (
        (
            "draws",
            "values of costs, effects and parameters",
            held * plan.draws,
            MAX_VALUES,
            "draws",
        ),
        ("draws", "steps (draws × cycles × formulas)", steps, MAX_STEPS, "draws or cycles"),
        ("model", "rows in its trace", rows, MAX_TRACE_ROWS, "cycles or states"),
        (
            "thresholds",
            "results (thresholds × strategies × scenarios × subgroups)",
            thresholds * len(arms),
            MAX_TABLE_ROWS,
            "thresholds",
        ),
    ):
        if size > limit:
            message = f"The model has {size:,} {what}; the limit is {limit:,}. Use fewer {remedy}."
            findings.fault((loc,), message)


def _steps(arm: Arm, model: Model, draws: int, findings: Findings) -> int:
    def runs(uses: frozenset[str]) -> int:
        inputs = [model.inputs[name] for name in (uses - arm.own) & model.inputs.keys()]
        if not any(each.heterogeneous for each in inputs):
            return draws if inputs else 1
        return draws * listed * (1, LINE_POINTS, CLOUD_POINTS)[min(axes(contrasts), 2)]

    origins = [model.inputs[name].origin for name in (arm.uses - arm.own) & model.inputs.keys()]
    contrasts = [each for each in origins if isinstance(each, Contrast)]
    if (listed := combinations(contrasts)) > MAX_COMBINATIONS:
        findings.fault(
            ("parameters",),
            f"A strategy is averaged over {listed:,} combinations of covariates; the limit is "
            f"{MAX_COMBINATIONS:,}. Give its effects the same table in `at`, or fewer values.",
        )
    steps = 0
    for node, _, path in nodes(arm.tree, ()):
        steps += runs(arm.uses)
        if node.cohort is None:
            continue
        timing = arm.timings[path]
        width = len(list(cohort_sites(node.cohort, ())))
        if isinstance(node.cohort, Markov):
            tunnels = sum(
                (timing.memory[name] - 1) * (len(list(state_sites(state, ()))) + 2)
                for name, state in node.cohort.states.items()
            )
            if tunnels > MAX_TUNNEL:
                findings.fault(
                    ("model",),
                    f"Formulas × cycles in states that keep time come to {tunnels:,}; the limit is "
                    f"{MAX_TUNNEL:,}. Cap the clock, as in min(time_in_state, 5).",
                )
            width += tunnels // 2
        steps += runs(timing.uses) * timing.cycles * width
    return steps
