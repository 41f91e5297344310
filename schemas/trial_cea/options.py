"""What a `trial_cea` spec may ask for."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from schemas.appraisal.spec import MAX_THRESHOLDS, Label, Threshold
from schemas.base import Spec, Strict
from schemas.tables import Table
from schemas.trial_cea.priors import Priors
from schemas.units import Units

type Quantity = Literal["effect", "cost"]
QUANTITIES: tuple[Quantity, Quantity] = ("effect", "cost")

MAX_COVARIATES = 30
MAX_SUBGROUPS = 50
MAX_NEW_CENTRES = 100
MAX_MAGNITUDE = 1e11

type Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
type Names = Annotated[list[Label], Field(max_length=MAX_COVARIATES)]


class ByOutcome(Strict):
    """Column names for each outcome. A plain list stands for both."""

    cost: Names = []
    effect: Names = []

    @model_validator(mode="before")
    @classmethod
    def _for_both(cls, value: Any) -> Any:
        return {"cost": value, "effect": value} if isinstance(value, list) else value

    def of(self, quantity: Quantity) -> list[str]:
        return sorted(set(getattr(self, quantity)))

    def either(self) -> list[str]:
        return sorted({*self.cost, *self.effect})


class Interaction(Strict):
    """Lets the treatment's effect vary with a patient covariate. A name alone will do."""

    covariate: Label
    centre_covariate: Label | None = None
    """Also lets that variation, and the covariate's own slope, vary with a centre covariate."""

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        return {"covariate": value} if isinstance(value, str) else value


class Shift(Strict):
    """By arm, how far missing values lie above those that missing at random would predict."""

    cost: dict[str, Number] = {}
    effect: dict[str, Number] = {}


def _as_text(value: Any) -> Any:
    """An arm coded 0 is read as the label '0'."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return value


class TrialOptions(Spec):
    data: Table
    """One row a patient: centre, arm, cost, effect and any covariates. An empty cell is missing."""
    columns: dict[Literal["centre", "arm", "cost", "effect"], str] = {}
    """The table's own header for each role, where it differs."""
    control: Annotated[str, BeforeValidator(_as_text)]
    """The arm that differences are against."""
    better: Literal["higher", "lower"] = "higher"
    """With `lower`, as for a count of relapses, thresholds are per unit of effect avoided."""
    pooling: Literal["hierarchical", "pooled", "separate"] | None = None
    """By default `hierarchical` from five centres up and `pooled` for one."""
    randomisation: Literal["individual", "cluster"] | None = None
    """By default `cluster` if there are several centres and each holds one arm."""
    variances: Literal["by_arm", "by_centre"] | None = None
    """Whether centres have SDs of their own. By default under `separate`, unless skewed."""
    cost_distribution: Literal["normal", "gamma", "lognormal"] = "normal"
    effect_distribution: Literal["normal", "bernoulli", "poisson", "negative_binomial"] = "normal"
    covariates: ByOutcome = ByOutcome()
    """Patients' baseline covariates. Columns of text are categories."""
    categorical: Names = []
    """The covariates whose numbers are codes for categories."""
    centres: Table | None = None
    """One row a centre: centre and its covariates. A centre outside the trial is predicted."""
    centre_covariates: ByOutcome = ByOutcome()
    """Numeric columns of `centres` or, without that table, of `data`."""
    new_centres: dict[Label, dict[str, Number]] = Field({}, max_length=MAX_NEW_CENTRES)
    """More centres to predict, each with a value for every centre covariate."""
    interactions: list[Interaction] = Field([], max_length=MAX_COVARIATES)
    subgroups: dict[Label, dict[str, Number | str]] | None = Field(None, max_length=MAX_SUBGROUPS)
    """Named values of interacting covariates. By default each category of each one."""
    missing_shift: Shift = Shift()
    priors: Priors = Priors()
    units: Units = Units()
    thresholds: list[Threshold] | None = Field(None, min_length=1, max_length=MAX_THRESHOLDS)
    """Per unit of effect. By default about 100 round values up to twice the overall ICER."""

    @field_validator("thresholds")
    @classmethod
    def _rising(cls, thresholds: list[float] | None) -> list[float] | None:
        return None if thresholds is None else sorted(set(thresholds))

    def distribution(self, quantity: Quantity) -> str:
        return self.cost_distribution if quantity == "cost" else self.effect_distribution

    def is_linear(self, quantity: Quantity) -> bool:
        """Whether the outcome's mean is its predictor, with no link."""
        return self.distribution(quantity) == "normal"
