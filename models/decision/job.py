"""The `decision` job: from a model, or from uploaded draws, to its appraisal."""

from collections.abc import Mapping
from typing import Any

from models.appraisal.appraise import appraise
from models.appraisal.sample import Sample, sample_from_psa
from models.control import Control
from models.decision.report import report_model
from schemas.base import Checked
from schemas.decision.plan import Plan
from schemas.decision.spec import DecisionSpec
from schemas.decision.streams import stream
from schemas.results import Notice, Outcome, Provenance, Result


def run(
    checked: Checked[DecisionSpec, Any], needed: Mapping[str, Outcome], control: Control
) -> Outcome:
    spec = checked.spec
    sample: Sample
    if isinstance(checked.data, Plan):
        sample, tables, warnings = report_model(spec, checked.data, needed, control)
    else:
        sample = sample_from_psa(checked, needed)
        with control.timing("appraising"):
            appraisal = appraise(sample, spec, stream(spec.seed, "appraisal"), control)
        tables, warnings = appraisal.tables, appraisal.warnings

    sources = {name: outcome.result for name, outcome in needed.items()}
    provenance = Provenance(
        seed=spec.seed,
        draws=len(sample),
        divergences=sum(each.provenance.divergences for each in sources.values()),
        priors={name: each.provenance.priors for name, each in sources.items()},
    )
    result = Result(
        kind=spec.kind,
        converged=all(each.converged for each in sources.values()),
        tables=tables,
        warnings=[*_warnings_of(sources), *warnings],
        provenance=provenance,
    )
    return Outcome(result, sample.draws())


def _warnings_of(sources: Mapping[str, Result]) -> list[Notice]:
    warnings = []
    for name, source in sources.items():
        if not source.converged:
            message = f"The source {name!r} did not converge, so no result here can be relied on."
            warnings.append(Notice(code="source_not_converged", message=message))
        warnings += [
            Notice(code=each.code, message=f"In source {name!r}: {each.message}")
            for each in source.warnings
        ]
    return warnings


def warm() -> None:
    """A tiny decision that passes through all compiled code."""
    rate = {"dist": "gamma", "mean": 0.1, "sd": 0.05}
    states = {"well": {"effect": 1, "to": {"dead": "rate_to_prob(r)", "well": "rest"}}, "dead": {}}
    markov = {"cycles": 5, "discount": {"cost": 0, "effect": 0}, "counting": "end"}
    study = {"design": "one_arm_poisson", "rate": "rate", "n": [10, 100]}
    spec = DecisionSpec.model_validate(
        {
            "kind": "decision",
            "parameters": {"rate": rate},
            "strategies": {"A": {"set": {"r": "rate", "c": 0}}, "B": {"set": {"r": 0.05, "c": 1}}},
            "model": {"cost": "c", "markov": {**markov, "start": {"well": 1}, "states": states}},
            "draws": 500,
            "thresholds": [2],
            "evsi": {"study": study},
        }
    )
    run(spec.check(lambda _: None), {}, Control(3600))
