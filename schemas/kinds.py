"""From posted JSON to a checked spec of any kind."""

from collections.abc import Iterator
from typing import Any

from schemas.base import Checked, FindJob, Spec
from schemas.decision.spec import DecisionSpec
from schemas.faults import Fault, Faults, InvalidSpec, Loc
from schemas.meta_analysis.spec import MetaAnalysisSpec
from schemas.model_selection.spec import ModelSelectionSpec
from schemas.multi_outcome.spec import MultiOutcomeSpec
from schemas.trial_cea.spec import TrialCeaSpec
from schemas.validation.places import value_at
from schemas.validation.salvage import Salvage
from schemas.validation.storable import storable
from schemas.validation.wording import nearest, suggestion
from schemas.valuation.spec import ValuationSpec

KINDS: dict[str, type[Spec]] = {
    "meta_analysis": MetaAnalysisSpec,
    "model_selection": ModelSelectionSpec,
    "decision": DecisionSpec,
    "trial_cea": TrialCeaSpec,
    "multi_outcome": MultiOutcomeSpec,
    "valuation": ValuationSpec,
}


def parse_spec(document: Any) -> Spec:
    """Raises `InvalidSpec` with the faults of form. Tables are not read."""
    spec, salvage = _parse(document)
    if spec is None or salvage.faults:
        raise InvalidSpec(salvage.faults)
    return spec


def check_spec(document: Any, find_job: FindJob = lambda _: None) -> Checked[Any, Any]:
    """Raises `InvalidSpec` with every fault."""
    spec, salvage = _parse(document)
    found: list[Fault] = []
    if spec is not None:
        try:
            checked = spec.check(find_job)
        except InvalidSpec as error:
            found = error.faults
        else:
            if not salvage.faults:
                return checked
    salvage.add(found)
    # A nested spec stands alone, so its faults hold whatever became of its parent.
    nested = Faults()
    for loc, source in _nested_specs(salvage.posted):
        inside = [fault for fault in found if fault.loc[: len(loc)] == loc]
        if inside and value_at(salvage.document, loc) is source:
            nested.found += inside  # Checking it again would double the work at every level.
            continue
        try:
            check_spec(source, find_job)
        except InvalidSpec as error:
            nested.adopt(loc, error)
    listed = {(fault.loc, fault.row, fault.column) for fault in salvage.faults}
    unlisted = [f for f in nested.found if (f.loc, f.row, f.column) not in listed]
    raise InvalidSpec(salvage.faults + unlisted)


def _parse(document: Any) -> tuple[Spec | None, Salvage]:
    if not isinstance(document, dict):
        raise InvalidSpec([Fault(loc=(), message='A spec is a JSON object with a "kind".')])
    faults = Faults()
    document = storable(document, faults)
    kind = document.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        meant = suggestion(nearest(kind, KINDS))
        faults.add(("kind",), f"kind must be one of {list(KINDS)}.{meant}")
        raise InvalidSpec(faults.found)
    salvage = Salvage(document, faults.found)
    return salvage.validate(KINDS[kind]), salvage


def _nested_specs(parent: dict[str, Any], loc: Loc = ()) -> Iterator[tuple[Loc, Any]]:
    for key, value in parent.items():
        if isinstance(value, dict):
            if isinstance(value.get("kind"), str) and value["kind"] in KINDS:
                yield (*loc, key), value
            else:
                yield from _nested_specs(value, (*loc, key))
