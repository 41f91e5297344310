"""Trying a model's proposed studies on its first draws, as far as these need no source."""

import numpy as np

from schemas.appraisal.arms import arm_means, impossible_arm
from schemas.decision.findings import Findings
from schemas.decision.plan import Component, Input, Model
from schemas.decision.scope import Scope
from schemas.decision.spec import DEFAULT_DRAWS, DecisionSpec
from schemas.decision.streams import stream
from schemas.distributions import Distribution
from schemas.results import Floats

PILOT_DRAWS = 2000


def check_studies(spec: DecisionSpec, model: Model, findings: Findings) -> None:
    size = min(spec.draws or DEFAULT_DRAWS, PILOT_DRAWS)
    measured = {label for study in spec.evsi.values() for label in study.measured().values()}
    names = {label: name for name, label in model.labels.items() if label in measured}
    behind = {
        label: model.common.uses.get(name, {name}) & model.inputs.keys()
        for label, name in names.items()
    }
    drawn = {
        name: draws
        for name in set().union(*behind.values())
        if (draws := _first_draws(model.inputs[name], spec.seed, size)) is not None
    }
    scope = Scope(model.common, drawn)
    known = {
        label: np.broadcast_to(scope.value(name), size)
        for label, name in names.items()
        if behind[label] <= drawn.keys()
    }
    for label, study in spec.evsi.items():
        if found := impossible_arm(study, arm_means(study, known)):
            findings.fault(("evsi", label, found.role), found.message, gist="out of range")


def _first_draws(each: Input, seed: int, size: int) -> Floats | None:
    origin = each.origin
    if isinstance(origin, Component):
        return origin.joint.draw(stream(seed, "parameter", origin.parameter), size)[origin.name]
    if isinstance(origin, Distribution):
        return origin.draw(stream(seed, "parameter", each.label), size)
    return None
