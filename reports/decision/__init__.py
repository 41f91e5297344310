"""What a `decision` shows."""

from reports.decision import models, research, strategies
from reports.decision.answer import answer, leagues
from reports.decision.methods import methods
from reports.economics import thresholds
from reports.kinds import Figure, Presentation

PRESENTATION = Presentation(
    figures=(
        Figure("ceac", "Cost-effectiveness acceptability curves", strategies.ceac, "ceac", True),
        Figure("ceaf", "Cost-effectiveness acceptability frontier", strategies.ceaf, "ceac", True),
        Figure("plane", "Cost-effectiveness plane", strategies.plane, "strategies", True),
        Figure("frontier", "Efficiency frontier", strategies.frontier, "strategies"),
        Figure("evpi", "Expected value of perfect information", strategies.evpi, "evpi", True),
        Figure("evppi", "Value of partial perfect information", research.evppi, "evppi", True),
        Figure("evsi", "Expected value of sample information", research.evsi, "evsi", True),
        Figure("enbs", "Expected net benefit of sampling", research.enbs, "designs", True),
        Figure("tornado", "One-way sensitivity analysis", models.tornado, "one_way"),
        Figure("scenarios", "Scenarios", models.scenarios, "scenarios", True),
        Figure("subgroups", "Subgroups", models.subgroups, "subgroups", True),
        Figure("cohort_trace", "Cohort trace", models.cohort_trace, "trace"),
    ),
    answer=answer,
    methods=methods,
    leagues=leagues,
    thresholds=thresholds,
    tables={
        "strategies": "Expected costs and effects",
        "base_case": "Deterministic base case",
        "totals": "Totals, with 95% intervals",
        "costs": "Costs by category",
        "ceac": "Acceptability and expected net benefit",
        "ceaf": "Acceptability frontier",
        "evpi": "Expected value of perfect information",
        "evppi": "Expected value of partial perfect information",
        "evsi": "Expected value of sample information, by size of each arm",
        "designs": "Best size of each study, per arm",
        "scenarios": "Scenarios",
        "scenario_strategies": "Strategies in each scenario",
        "subgroups": "Subgroups",
        "subgroup_strategies": "Strategies in each subgroup",
        "stratification": "Gain from deciding by subgroup",
        "one_way": "One-way sensitivity of incremental net benefit",
        "break_even": "Break-even values",
        "parameters": "Uncertain parameters, as drawn",
        "regressions": "Checks of the value-of-information regressions",
        "trace": "Cohort trace",
    },
)
