"""The studies whose value can be asked for."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from schemas.base import Strict

MAX_SIZES = 100
MAX_SIZE = 10_000_000

type Likelihood = Literal["binomial", "normal", "poisson"]
type Size = Annotated[int, Field(ge=1, le=MAX_SIZE, strict=True)]


class Study(Strict):
    likelihood: ClassVar[Likelihood]
    arms: ClassVar[int]
    roles: ClassVar[tuple[str, ...]]
    """The fields that may name a parameter."""

    n: list[Size] = Field(min_length=1, max_length=MAX_SIZES)
    """Patients per arm. The best size is sought between the least and the greatest."""
    fixed_cost: float = Field(0, ge=0, le=1e30)
    cost_per_patient: float = Field(0, ge=0, le=1e30)
    delay: float = Field(0, ge=0, le=1000)
    """Years until the results are acted on, besides any time spent recruiting."""
    recruitment_per_year: float | None = Field(None, ge=1e-3)
    """Patients enrolled a year over all arms, so that a larger study reports later."""
    uptake: float = Field(1, gt=0, le=1)
    """The share of the population whose treatment follows the results."""

    @field_validator("n", mode="before")
    @classmethod
    def _listed(cls, sizes: object) -> object:
        listed = sizes if isinstance(sizes, list) else [sizes]
        return [int(n) if isinstance(n, float) and n.is_integer() else n for n in listed]

    @field_validator("n")
    @classmethod
    def _rising(cls, sizes: list[int]) -> list[int]:
        return sorted(set(sizes))

    def measured(self) -> dict[str, str]:
        """The parameter in each role that has one."""
        given = {role: getattr(self, role) for role in self.roles}
        return {role: name for role, name in given.items() if isinstance(name, str)}


class OneArmBinomial(Study):
    likelihood, arms, roles = "binomial", 1, ("probability",)

    design: Literal["one_arm_binomial"]
    probability: str


class OneArmNormal(Study):
    likelihood, arms, roles = "normal", 1, ("mean",)

    design: Literal["one_arm_normal"]
    mean: str
    sd: float = Field(gt=0, le=1e30)
    """Between patients."""


class OneArmPoisson(Study):
    likelihood, arms, roles = "poisson", 1, ("rate",)

    design: Literal["one_arm_poisson"]
    rate: str
    exposure: float = Field(1, gt=0, le=1e9)
    """Each patient's follow-up, in the rate's unit of time."""


class TwoArms(Study):
    """`roles` are the baseline, then the ways to give the second arm, of which one is used."""

    arms = 2

    treated: str | None = None
    """The second arm's own probability, mean or rate, in place of a relative effect."""

    @model_validator(mode="after")
    def _one_effect(self) -> Self:
        ways = self.roles[1:]
        if sum(getattr(self, way) is not None for way in ways) != 1:
            raise ValueError(f"Give exactly one of {', '.join(ways)}.")
        if self.treated is not None and getattr(self, self.roles[0]) is None:
            raise ValueError("treated needs a baseline. For one arm, use a one_arm design.")
        return self


class TwoArmBinomial(TwoArms):
    likelihood = "binomial"
    roles = ("baseline", "log_odds_ratio", "log_risk_ratio", "log_hazard_ratio", "treated")

    design: Literal["two_arm_binomial"]
    baseline: Annotated[float, Field(gt=0, lt=1, strict=True)] | str
    """The probability of the event in the control arm."""
    log_odds_ratio: str | None = None
    log_risk_ratio: str | None = None
    log_hazard_ratio: str | None = None


class TwoArmNormal(TwoArms):
    likelihood, roles = "normal", ("baseline", "mean_difference", "treated")

    design: Literal["two_arm_normal"]
    baseline: Annotated[float, Field(strict=True)] | str | None = None
    """The control arm's mean. Without it, only the difference between arms is informative."""
    mean_difference: str | None = None
    sd: float = Field(gt=0, le=1e30)
    """Between patients, in each arm."""


class TwoArmPoisson(TwoArms):
    likelihood, roles = "poisson", ("baseline", "log_rate_ratio", "treated")

    design: Literal["two_arm_poisson"]
    baseline: Annotated[float, Field(gt=0, strict=True)] | str
    """The control arm's event rate."""
    log_rate_ratio: str | None = None
    exposure: float = Field(1, gt=0, le=1e9)
    """Each patient's follow-up, in the rate's unit of time."""


AnyStudy = Annotated[
    OneArmBinomial | OneArmNormal | OneArmPoisson | TwoArmBinomial | TwoArmNormal | TwoArmPoisson,
    Field(discriminator="design"),
]
