"""The `decision` job."""

from typing import Any, Literal

from pydantic import Field

from schemas.appraisal.columns import MAX_STRATEGIES
from schemas.appraisal.spec import AppraisalSpec, check_psa
from schemas.base import MAX_DRAWS, Checked, FindJob
from schemas.decision.analyses import (
    BreakEven,
    Lookups,
    OneWay,
    Parameters,
    SeverityWeight,
    Sources,
    Strategy,
    Subgroup,
    Variation,
)
from schemas.decision.structure import Label, Node
from schemas.faults import Faults

DEFAULT_DRAWS = 10_000


class DecisionSpec(AppraisalSpec):
    """Cost-effectiveness and the value of information, from a model or from a `psa` table."""

    kind: Literal["decision"]
    sources: Sources = {}
    """Jobs whose draws feed parameters: each a spec of any kind, or `{"job": id}`."""
    lookups: Lookups = {}
    """Tables that expressions call by name, as in `mortality(age + time)`."""
    parameters: Parameters = {}
    strategies: dict[Label, Strategy] = Field({}, max_length=MAX_STRATEGIES)
    model: Node | None = None
    draws: int | None = Field(None, ge=2, le=MAX_DRAWS)
    """10,000 by default."""
    severity_weight: SeverityWeight | None = None
    """Multiplies every effect."""
    one_way: OneWay | None = None
    break_even: list[BreakEven] = Field([], max_length=20)
    scenarios: dict[Label, Variation] = Field({}, max_length=50)
    subgroups: dict[Label, Subgroup] = Field({}, max_length=20)

    def check(self, find_job: FindJob) -> Checked["DecisionSpec", Any]:
        if self.psa is None:
            from schemas.decision.check import check_model  # It imports this module.

            return check_model(self, find_job)
        faults = Faults()
        for name in DecisionSpec.model_fields:
            if name not in AppraisalSpec.model_fields and getattr(self, name):
                faults.add((name,), f"{name} belongs to a model. Give a model or a psa, not both.")
        faults.raise_if_any()
        return check_psa(self, find_job)
