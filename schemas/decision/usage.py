"""Parts of a spec that no model uses. In a variation they would silently change nothing."""

from collections.abc import Mapping, Sequence

from schemas.decision.expression import parse
from schemas.decision.findings import Findings
from schemas.decision.parameters import FromSource
from schemas.decision.plan import Model, Plan
from schemas.decision.sites import all_sites
from schemas.decision.variations import Layer, topmost, tree_of
from schemas.faults import Loc


def check_use(plan: Plan, stacks: Mapping[str, Sequence[list[Layer]]], findings: Findings) -> None:
    """`stacks` holds the layers of each of a case's models."""
    layers: dict[Loc, Layer] = {}
    used: set[Loc] = set()
    for case in plan.cases:
        for model, stack in zip(case.models, stacks[case.name], strict=True):
            layers |= {layer.loc: layer for layer in stack}
            used |= _used(model, stack)
    for layer in layers.values():
        for changed in sorted(layer.changes() - {("severity_weight",)}):
            loc, what = (*layer.loc, *changed), ".".join(map(str, changed))
            if loc in used:
                continue
            if layer.loc:
                findings.fault(loc, f"No strategy uses this {what}, so nothing changes.")
            elif changed[-2:] not in used:
                findings.warn("unused", f"No strategy uses {what}.")


def _used(model: Model, stack: list[Layer]) -> set[Loc]:
    used: set[Loc] = set()
    formulas = set()
    for strategy, arm in model.arms.items():
        tree, loc = tree_of(stack, strategy) or (arm.tree, ())
        defined = arm.definitions.formulas
        formulas |= {site.formula for site in all_sites(tree, loc)}
        formulas |= {defined[name] for name in arm.uses & defined.keys()}
        inputs = (arm.uses - arm.own) & model.inputs.keys()
        formulas |= {formula for name in inputs for formula in model.inputs[name].formulas}
        used.add(loc)
        used |= {
            (*layer.loc, "strategies", strategy, "set", name)
            for layer in stack
            for name in arm.uses & arm.own
        }
    sources, parameters, lookups = (topmost(stack, f) for f in ("sources", "parameters", "lookups"))
    names = {name.split(".")[0] for arm in model.arms.values() for name in arm.uses - arm.own}
    for name in names & parameters.keys():
        used.add((*parameters[name].loc, "parameters", name))
        asked = parameters[name].variation.parameters[name]
        if isinstance(asked, FromSource):
            used.add((*sources[asked.source].loc, "sources", asked.source))
    if lookups:
        called = {term.op for formula in formulas for term in parse(formula).root.walk()}
        used |= {(*lookups[name].loc, "lookups", name) for name in called & lookups.keys()}
    # The spec's own entry counts as used if a variation's, or another strategy's, of that name is.
    return used | {each[-2:] for each in used}
