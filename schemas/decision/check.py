"""Every check of a decision model that can be made before it is run."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from schemas.appraisal.spec import MAX_DEFAULT_THRESHOLDS
from schemas.base import Checked, FindJob
from schemas.decision.analyses import Variation
from schemas.decision.assembly import Assembly
from schemas.decision.findings import Findings
from schemas.decision.limits import MAX_TEXT, check_limits, text_size
from schemas.decision.pilot import check_studies
from schemas.decision.plan import BASE_SCENARIO, Case, Plan, context
from schemas.decision.quantities import Quantities
from schemas.decision.questions import case_of, check_analyses
from schemas.decision.sources import Supply
from schemas.decision.spec import DEFAULT_DRAWS, DecisionSpec
from schemas.decision.usage import check_use
from schemas.decision.variations import Layer, read_layer


def check_model(spec: DecisionSpec, find_job: FindJob) -> Checked[DecisionSpec, Plan]:
    findings = Findings()
    draws = spec.draws or DEFAULT_DRAWS
    supply = Supply(draws, find_job, findings)
    own = Variation.model_construct(
        **{name: getattr(spec, name) for name in Variation.model_fields}
    )
    base = read_layer(own, (), None, supply, findings)
    scenarios, subgroups = (
        {
            name: read_layer(each, (field, name), base, supply, findings)
            for name, each in getattr(spec, field).items()
        }
        for field in ("scenarios", "subgroups")
    )
    _check_outline(spec, scenarios, subgroups, findings)

    varied = {BASE_SCENARIO: [base]} | {name: [base, layer] for name, layer in scenarios.items()}
    stacks = {
        name: [[*layers, top] for top in subgroups.values()] or [layers]
        for name, layers in varied.items()
    }
    size = 0
    for layers in (layers for each in stacks.values() for layers in each):
        size += text_size(layers)
        if size > MAX_TEXT:
            findings.fault(
                ("model",),
                "Counted once for each strategy, scenario and subgroup, the formulas come to over "
                f"{MAX_TEXT:,} characters, which is the limit. Split the scenarios between jobs.",
            )
            findings.faults.raise_if_any()

    quantities = Quantities(supply, findings)
    with np.errstate(all="ignore"):
        cases = [_case(name, each, spec, quantities, findings) for name, each in stacks.items()]
    if cases[0]:
        check_analyses(spec, cases[0].models, findings)
    plan = Plan(draws, [case for case in cases if case])
    if all(cases) and spec.strategies:
        check_use(plan, stacks, findings)
        check_limits(plan, len(spec.thresholds or ()) or MAX_DEFAULT_THRESHOLDS, findings)
    findings.faults.raise_if_any()

    update: dict[str, Any] = {**base.resolved(), "draws": draws}
    for field, layered in (("scenarios", scenarios), ("subgroups", subgroups)):
        update[field] = {
            name: layer.variation.model_copy(update=layer.resolved())
            for name, layer in layered.items()
        }
    read = {
        "draws": draws,
        "strategies": list(spec.strategies),
        "parameters": plan.cases[0].reported,
        "scenarios": list(scenarios),
        "subgroups": list(subgroups),
        "sources": {name: each.checked.read for name, each in base.sources.items() if each},
    }
    resolved = spec.model_copy(update=update)
    jobs = frozenset(supply.names_jobs)
    return Checked(resolved, plan, read, findings.warnings, supply.needs, jobs)


def _check_outline(
    spec: DecisionSpec, scenarios: dict[str, Layer], subgroups: dict[str, Layer], findings: Findings
) -> None:
    if len(spec.strategies) < 2:
        findings.fault(("strategies",), "A decision needs two strategies or more, or a psa table.")
    for name in spec.strategies:
        if name != name.strip():
            findings.fault(("strategies", name), "A name cannot start or end with a space.")
    if BASE_SCENARIO in scenarios:
        findings.fault(("scenarios", BASE_SCENARIO), "That name is for the spec as it stands.")
    total = sum(each.weight for each in spec.subgroups.values())
    if subgroups and abs(total - 1) > 1e-6:
        findings.fault(("subgroups",), f"The subgroups' weights sum to {total:.8g}, not 1.")
    for scenario in scenarios.values():
        for name, subgroup in subgroups.items():
            for changed in sorted(scenario.clashes(subgroup)):
                findings.fault(
                    (*scenario.loc, *changed),
                    f"Subgroup {name!r} changes this too, which would hide the scenario's change. "
                    "Write the subgroup's value in terms of a parameter, and change that.",
                )


def _case(
    name: str,
    stacks: Sequence[list[Layer]],
    spec: DecisionSpec,
    quantities: Quantities,
    findings: Findings,
) -> Case | None:
    total = sum(each.weight for each in spec.subgroups.values())
    asked = [
        *(spec.one_way.ranges if spec.one_way else ()),
        *(b.parameter for b in spec.break_even),
    ]
    varied = frozenset(label.split("[")[0] for label in asked)
    models = []
    for layers in stacks:
        subgroup = layers[-1].subgroup
        findings.context = context(name, subgroup)
        weight = 1.0 if subgroup is None else spec.subgroups[subgroup].weight / total
        model = Assembly(layers, varied, quantities, findings).model(weight)
        models.append(model)
        if model:
            check_studies(spec, model, findings)
    findings.context = context(name, None)
    sound = [model for model in models if model]
    case = case_of(name, sound, spec, findings) if len(sound) == len(models) else None
    findings.context = ""
    return case
