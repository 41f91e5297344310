"""Checking what is asked of a model against the parameters that it has."""

from collections.abc import Sequence

from schemas.appraisal.spec import check_questions
from schemas.decision.analyses import Comparison
from schemas.decision.findings import Findings
from schemas.decision.joint import Dirichlet
from schemas.decision.plan import Case, Component, Model
from schemas.decision.spec import DecisionSpec
from schemas.faults import Faults, Loc


def case_of(name: str, models: list[Model], spec: DecisionSpec, findings: Findings) -> Case:
    """Keeps the draws of the uncertain parameters, and of constants that a question names."""
    meanings: dict[str, dict[str, None]] = {}
    uncertain: dict[str, None] = {}
    for model in models:
        for parameter, label in model.labels.items():
            for alias in (label, parameter, parameter.split(".")[0]):
                meanings.setdefault(alias, {})[label] = None
            if not model.inputs.keys().isdisjoint(model.common.uses.get(parameter, [parameter])):
                uncertain[label] = None

    groups = spec.evppi and {
        group: list({label: None for each in names for label in meanings.get(each, [each])})
        for group, names in spec.evppi.items()
    }
    named = [label for labels in (groups or {}).values() for label in labels]
    named += [label for study in spec.evsi.values() for label in study.measured().values()]
    labels = {label for model in models for label in model.labels.values()}
    reported = list(uncertain | {label: None for label in named if label in labels})
    questions = spec.model_copy(update={"evppi": groups})

    faults = Faults()
    check_questions(questions, reported, faults)
    varying = any(
        label in model.common.formulas for label in set(named) - labels for model in models
    )
    why = (
        " A parameter has no one value in a draw if it rests on time, on a name that a strategy "
        "sets, or on an effect that is averaged over settings: name the inputs behind it."
    )
    for fault in faults.found:
        findings.fault(fault.loc, fault.message + (why if varying else ""))
    return Case(name, models, reported, questions)


def check_analyses(spec: DecisionSpec, models: Sequence[Model], findings: Findings) -> None:
    if spec.one_way:
        _check_comparison(spec.one_way, ("one_way",), spec, findings)
        for name, ends in spec.one_way.ranges.items():
            _check_range(name, ends, ("one_way", "ranges", name), models, findings)
    for position, search in enumerate(spec.break_even):
        loc = ("break_even", position)
        _check_comparison(search, loc, spec, findings)
        _check_range(search.parameter, search.between, (*loc, "parameter"), models, findings)


def _check_comparison(each: Comparison, loc: Loc, spec: DecisionSpec, findings: Findings) -> None:
    findings.member((*loc, "strategy"), each.strategy, spec.strategies, "strategy")
    findings.member((*loc, "versus"), each.versus, spec.strategies, "strategy")
    if each.strategy == each.versus:
        findings.fault((*loc, "versus"), "Compare two different strategies.")


def _check_range(
    name: str, ends: tuple[float, float], loc: Loc, models: Sequence[Model], findings: Findings
) -> None:
    if ends[0] >= ends[1]:
        findings.fault(loc, f"The range of {name} is [low, high], with low below high.")
    meant = [(model, model.named(name)) for model in models]
    used = [(model, each) for model, each in meant if each and model.uses(each)]
    if not used:
        if any(name in arm.own for model in models for arm in model.arms.values()):
            findings.fault(
                loc,
                f"The strategies set {name!r} themselves. To vary its value in one of them, make "
                "that value a parameter, and name it here.",
            )
        elif any(each for _, each in meant):
            findings.fault(loc, f"The model does not use {name!r}.")
        else:
            known = [each for model in models for each in (*model.inputs, *model.common.formulas)]
            findings.member(loc, name, dict.fromkeys(known), "parameter")
    for model, each in used:
        if any(each in arm.settled - arm.own for arm in model.arms.values()):
            findings.fault(
                loc, f"{name} sets a model's cycles or discount rates. Vary it in a scenario."
            )
        origin = model.inputs[each].origin if each in model.inputs else None
        share = isinstance(origin, Component) and isinstance(origin.joint, Dirichlet)
        if share and not 0 <= ends[0] <= ends[1] <= 1:
            findings.fault(loc, f"{name} is a probability, so its range lies within 0 to 1.")
