"""The forms that a parameter takes."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from schemas.base import Strict
from schemas.decision.covariates import Setting
from schemas.decision.expression import Formula
from schemas.decision.joint import Dirichlet, Joint, MultivariateNormal
from schemas.distributions import UNIVARIATE, Univariate, named
from schemas.valuation.request import UtilityRequest

type Summary = Literal["mean", "predictive", "study", "shrunken", "distribution"]
SUMMARIES = list(get_args(Summary.__value__))


class FromSource(UtilityRequest):
    """An effect of a meta-analysis, a valuation's utility, or any `quantity` of a job's draws."""

    source: str
    treatment: str | None = None
    """Not needed for a synthesis of baselines."""
    versus: str | None = None
    """By default the source's reference."""
    summary: Summary | None = None
    """How the decision's setting relates to the studies. Required for random effects."""
    study: str | Annotated[list[str], Field(min_length=1)] | None = None
    """The study for `shrunken`; the study or studies for `study`."""
    predictive: bool = False
    """With `study`: fit the studies with random effects, and predict a new one."""
    at: Setting = {}
    """Each of the source's covariates in the decision's setting, or a table of them. Cost and
    effect are averaged over a table, shares or a distribution inside each draw."""
    weights: str | None = None
    """The column of an `at` table that says how common each row is."""
    quantity: str | None = None
    """A column of the source's draws, in place of `treatment`."""
    base: float | None = None
    """The value in the deterministic base case. By default the mean."""

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if [self.treatment, self.quantity, self.state, self.states].count(None) < 3:
            raise ValueError("Give either a treatment or a quantity, or else a state or states.")
        other = [self.quantity, self.state, self.states].count(None) < 3
        if other and (self.versus or self.summary or self.at):
            raise ValueError("versus, summary and at go with a treatment, not with a quantity.")
        if self.weights is not None and isinstance(self.at, dict):
            raise ValueError("weights names a column, so it goes with a table in at.")
        if (self.summary in ("study", "shrunken")) != (self.study is not None):
            raise ValueError('The summaries study and shrunken, and no others, need a "study".')
        if self.summary == "shrunken" and not isinstance(self.study, str):
            raise ValueError("A shrunken estimate is of one study.")
        if self.predictive and (self.summary != "study" or len(self.studies()) < 2):
            raise ValueError('predictive goes with "summary": "study" and two studies or more.')
        return self

    def studies(self) -> list[str]:
        return [self.study] if isinstance(self.study, str) else sorted(set(self.study or ()))


_CLASSES: tuple[type[Strict], ...] = (*UNIVARIATE, Dirichlet, MultivariateNormal)
_DISTRIBUTIONS = named(_CLASSES)
_FORMULA: TypeAdapter[Formula] = TypeAdapter(Formula)


def _parameter(value: Any) -> Any:
    """Choose the form first, so that faults speak of that form alone."""
    if isinstance(value, Strict):
        return value
    if not isinstance(value, dict):
        return _FORMULA.validate_python(value)
    if "source" in value:
        return FromSource.model_validate(value)
    if not isinstance(value.get("dist"), str) or value["dist"] not in _DISTRIBUTIONS:
        raise ValueError(
            'A parameter is a number, an expression, a quantity of a "source", or a distribution '
            f'whose "dist" is one of {list(_DISTRIBUTIONS)}.'
        )
    return _DISTRIBUTIONS[value["dist"]].model_validate(value)


type Parameter = Annotated[FromSource | Univariate | Joint | Formula, BeforeValidator(_parameter)]
