"""The `valuation` job."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from schemas.base import Checked, FindJob, Spec
from schemas.tables import Table
from schemas.valuation.priors import Priors
from schemas.valuation.states import State
from schemas.valuation.survey import Columns, Covariate
from schemas.valuation.systems import SystemChoice


def _written_out(covariate: Any) -> Any:
    return {"column": covariate} if isinstance(covariate, str) else covariate


type Label = Annotated[str, StringConstraints(min_length=1, max_length=200)]
type Method = Literal["gp", "additive"]
type AnyCovariate = Annotated[
    Covariate, BeforeValidator(_written_out, json_schema_input_type=str | Covariate)
]


class ValuationSpec(Spec):
    """A value set for every state of a descriptive system, from a valuation survey."""

    kind: Literal["valuation"]
    data: Table
    """One row a valuation: respondent, state, value, and optionally country and covariates."""
    columns: Columns = Columns()
    system: SystemChoice
    method: Method = "gp"
    error_sd: Literal["by_respondent", "constant"] | None = None
    """For `gp`. By default a respondent's error SD follows a fitted power of their multiplier;
    `constant` is the model of Kharroubi et al."""
    trend: Literal["bent", "linear"] | None = None
    """For `gp`. `bent` adds small terms for each middle level, and for any dimension at its worst.
    It is the default, unless `error_sd` asks for the model of Kharroubi et al."""
    roughness: list[Annotated[float, Field(ge=0.001, le=100)]] | None = None
    """For `gp`: b of each dimension, 2.5 / (levels - 1)² by default."""
    n3: bool | None = None
    """For the additive model: a decrement for any dimension at its worst level. By default there
    is one if the valued states determine it."""
    reference_country: Label | None = None
    """Differences are against it. By default the country with most respondents."""
    covariates: list[AnyCovariate] = Field([], max_length=50)
    profiles: dict[Label, dict[str, float | str]] = Field({}, max_length=20)
    """Values of some covariates, for which to give utilities. The others are averaged over."""
    holdout: list[State] = Field([], max_length=1000)
    """States to leave out of the fit, and then predict by both methods."""
    states: list[State] | None = Field(None, min_length=1, max_length=100_000)
    """The states to report besides those valued; by default all."""
    residuals: bool | None = None
    """Whether to list every valuation's residual. By default, for up to 200,000 valuations."""
    priors: Priors = Priors()

    def check(self, find_job: FindJob) -> Checked["ValuationSpec", Any]:
        from schemas.valuation.check import check_valuation  # It imports this module.

        return check_valuation(self)
