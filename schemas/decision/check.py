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
from schemas.decision.parameters import FromSource
from schemas.decision.plan import BASE_SCENARIO, Case, Model, Plan, context
from schemas.decision.quantities import Quantities
from schemas.decision.questions import case_of, check_analyses
from schemas.decision.sources import Supply
from schemas.decision.spec import DEFAULT_DRAWS, DecisionSpec
from schemas.decision.variations import Layer, read_layer, topmost
from schemas.faults import Loc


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
        _check_use(plan, stacks, findings)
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
            for changed in sorted(scenario.changes() & subgroup.changes()):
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
        models.append(Assembly(layers, varied, quantities, findings).model(weight))
    findings.context = context(name, None)
    sound = [model for model in models if model]
    case = case_of(name, sound, spec, findings) if len(sound) == len(models) else None
    findings.context = ""
    return case


def _check_use(plan: Plan, stacks: dict[str, list[list[Layer]]], findings: Findings) -> None:
    """A name that nothing uses may be a slip; in a variation it would silently change nothing."""
    layers: dict[Loc, Layer] = {}
    used: set[Loc] = set()
    for case in plan.cases:
        for model, stack in zip(case.models, stacks[case.name], strict=True):
            layers |= {layer.loc: layer for layer in stack}
            used |= _used(model, stack)
    for layer in layers.values():
        for changed in sorted(layer.changes()):
            loc = (*layer.loc, *changed)
            named = changed[0] in ("sources", "parameters") or changed[2:3] == ("set",)
            if not named or loc in used:
                continue
            if layer.loc:
                findings.fault(loc, f"The model does not use {changed[-1]!r}, so nothing changes.")
            elif changed[0] != "strategies":
                findings.warn("unused", f"The model does not use {'.'.join(map(str, changed))}.")
            elif not any(each[-1] == changed[-1] and "set" in each for each in used):
                findings.warn("unused", f"Strategies set {changed[-1]}, which no model uses.")


def _used(model: Model, stack: list[Layer]) -> set[Loc]:
    names = {name.split(".")[0] for arm in model.arms.values() for name in arm.uses - arm.own}
    sources, parameters = topmost(stack, "sources"), topmost(stack, "parameters")
    used: set[Loc] = set()
    for name in names & parameters.keys():
        used.add((*parameters[name].loc, "parameters", name))
        asked = parameters[name].variation.parameters[name]
        if isinstance(asked, FromSource):
            used.add((*sources[asked.source].loc, "sources", asked.source))
    # The spec's own entries count as used even where a variation replaces them.
    used |= {each[-2:] for each in used}
    for strategy, arm in model.arms.items():
        used |= {
            (*layer.loc, "strategies", strategy, "set", name)
            for layer in stack
            for name in arm.uses & arm.own
        }
    return used
