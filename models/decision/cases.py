"""Running the spec as it stands, or one scenario, over its subgroups."""

from dataclasses import dataclass

import numpy as np

from models.appraisal.sample import Sample
from models.decision.covariates import beyond_data
from models.decision.evaluate import Evaluation, Evaluator
from models.decision.rule_error import NEGLIGIBLE
from models.decision.totals import Totals, add
from schemas.decision.plan import Case, context
from schemas.results import Floats, Notice


@dataclass(frozen=True)
class Results:
    """Of one subgroup, or of the whole population."""

    sample: Sample
    base_case: Evaluation
    drawn: Evaluation


@dataclass(frozen=True)
class CaseResults:
    case: Case
    whole: Results
    parts: list[Results]
    """One for each of the case's models."""
    base_values: dict[str, float]
    warnings: list[Notice]


def run_case(case: Case, evaluator: Evaluator, share: float, detailed: bool) -> CaseResults:
    """Unless `detailed`, only total costs and effects are kept."""
    parameters: dict[str, Floats] = {}
    heterogeneity: dict[str, Floats] = {}
    base_values: dict[str, Floats] = {}
    warnings, runs = [], []
    reported = set(case.reported)
    for model in case.models:
        about = context(case.name, model.subgroup)
        fixed = about + "In the base case: "
        drawn = evaluator.probabilistic(model, about, share / len(case.models))
        base_case = evaluator.deterministic(model, fixed)
        if not detailed:
            drawn.totals = base_case.totals = {}
        drawn.cohorts = {}
        runs.append((base_case, drawn))
        parameters |= evaluator.parameters(model, evaluator.drawn_values(model), reported, about)
        base_values |= evaluator.parameters(model, evaluator.base_values(model), reported, fixed)
        for name, each in model.inputs.items():
            if (tau := evaluator.inputs[each].tau) is not None:
                heterogeneity[model.labels[name]] = tau
        warnings += [
            Notice(code="extrapolation", message=about + sentence)
            for sentence in beyond_data(model, evaluator.drawn_values(model))
        ]
        if max(drawn.capped, base_case.capped):
            message = (
                f"{about}Survival curves cross, and the earlier was lowered to the later: by up to "
                f"{base_case.capped:.3g} in the base case and {drawn.capped:.3g} in the draws."
            )
            warnings.append(Notice(code="curves_capped", message=message))
        if drawn.rule_error > NEGLIGIBLE:
            message = (
                f"{about}Even at the finest rule, {drawn.rule_error:.0%} of the variance between "
                "draws is error from averaging over settings. Means are right, but intervals and "
                "the value of information are too large. Smooth the steps in those effects."
            )
            warnings.append(Notice(code="rough_average", message=message))

    size = evaluator.inputs.size
    parameters = {label: np.broadcast_to(parameters[label], size) for label in case.reported}

    def results(base_case: Evaluation, drawn: Evaluation) -> Results:
        strategies = tuple(case.models[0].arms)
        sample = Sample(strategies, drawn.cost, drawn.effect, parameters, heterogeneity)
        return Results(sample, base_case, drawn)

    parts = [results(*each) for each in runs]
    weights = [model.weight for model in case.models]
    whole = parts[0]
    if len(parts) > 1:
        whole = results(*(_weighted(list(each), weights) for each in zip(*runs, strict=True)))
    singles = {label: value.item() for label, value in base_values.items()}
    return CaseResults(case, whole, parts, singles, warnings)


def _weighted(parts: list[Evaluation], weights: list[float]) -> Evaluation:
    totals: dict[str, Totals] = {}
    for part, weight in zip(parts, weights, strict=True):
        for strategy, own in part.totals.items():
            for key, total in own.items():
                add(totals.setdefault(strategy, {}), key, weight * total)
    cost = np.tensordot(weights, [part.cost for part in parts], 1)
    effect = np.tensordot(weights, [part.effect for part in parts], 1)
    return Evaluation(cost, effect, totals)
