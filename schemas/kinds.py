"""From posted JSON to a checked spec of any kind."""

from typing import Any

from pydantic import ValidationError

from schemas.base import Checked, FindJob, Spec
from schemas.faults import Fault, InvalidSpec
from schemas.meta_analysis.spec import MetaAnalysisSpec

KINDS: dict[str, type[Spec]] = {"meta_analysis": MetaAnalysisSpec}


def parse_spec(document: Any) -> Spec:
    kind = document.get("kind") if isinstance(document, dict) else None
    if not isinstance(kind, str) or kind not in KINDS:
        raise InvalidSpec([Fault(loc=("kind",), message=f"kind must be one of {list(KINDS)}.")])
    try:
        return KINDS[kind].model_validate(document)
    except ValidationError as error:
        faults = [Fault(loc=each["loc"], message=each["msg"]) for each in error.errors()]
        raise InvalidSpec(faults) from None


def check_spec(document: Any, find_job: FindJob = lambda _: None) -> Checked[Any, Any]:
    """Raises `InvalidSpec` with every fault."""
    return parse_spec(document).check(find_job)
