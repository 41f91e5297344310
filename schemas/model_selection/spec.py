"""The `model_selection` job."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from schemas.base import Checked, FindJob, Strict
from schemas.meta_analysis.options import Covariates, Label, MetaAnalysisOptions

MAX_GROUPINGS = 20
MAX_MODELS = 300


class Candidates(Strict):
    covariates: Covariates = []
    groupings: dict[Annotated[Label, Field(min_length=1)], dict[Label, list[Label]]] = Field(
        {}, max_length=MAX_GROUPINGS
    )
    """Each takes the place of the spec's own `groups`."""
    max_models: int = Field(150, ge=2, le=MAX_MODELS)
    """Combinations are tried, the most promising first, until this many models have been."""
    explore: Literal["if_heterogeneous", "always"] = "if_heterogeneous"
    """Whether to go on from step 1 even if fixed effects fit as well as random ones."""


class ModelSelectionSpec(MetaAnalysisOptions):
    """Meta-analyses with and without candidate covariates and groupings, compared by DIC."""

    kind: Literal["model_selection"]
    candidates: Candidates

    lists_jobs: ClassVar[bool] = True

    def check(self, find_job: FindJob) -> Checked["ModelSelectionSpec", Any]:
        from schemas.model_selection.check import check_selection  # It imports this module.

        return check_selection(self)
