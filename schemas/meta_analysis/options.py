"""The fields of a `meta_analysis` spec."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from schemas.base import Spec, Strict
from schemas.meta_analysis.turner import TurnerPrior
from schemas.reading.labels import clean_label
from schemas.spread_priors import Spread, SpreadPrior
from schemas.tables import Table

Label = Annotated[str, AfterValidator(clean_label)]
"""Compared with labels in the data, so cleaned as they are."""
Name = Annotated[Label, BeforeValidator(lambda name: str(name) if type(name) is int else name)]
"""Of a treatment or a study, which a table may give as a whole number."""
Likelihood = Literal["binomial", "poisson", "normal", "ordered"]
Link = Literal["logit", "probit", "cloglog", "log", "identity"]
Measure = Literal[
    "odds_ratio", "hazard_ratio", "rate_ratio", "risk_ratio", "probit", "mean_difference", "smd"
]
Role = Literal[
    "study", "treatment", "events", "n", "time", "exposure", "mean", "sd", "se", "diff", "ratio",
    "lower", "upper",
]  # fmt: skip
type Setting = dict[str, float | Label]
"""A raw value, or a category, for each covariate."""

BASELINE_RISK = "baseline_risk"
SIZE_POWERS = {"1/N": -1.0, "1/sqrt(N)": -0.5}
MAX_COVARIATES = 50


class NormalPrior(Strict):
    dist: Literal["normal"]
    mean: float = Field(0.0, ge=-1e40, le=1e40)
    sd: float = Field(ge=1e-40, le=1e40)


class Priors(Strict):
    """Those left out get defaults, which scale with the data on an identity link."""

    baseline: NormalPrior | None = None
    """On each study's baseline or, if baselines are exchangeable, on their mean."""
    effect: NormalPrior | None = None
    """On every effect against the reference. They correlate at 0.5, so all contrasts share `sd`."""
    treatments: dict[Label, NormalPrior] = {}
    """Independent priors on single treatments' effects against the reference."""
    tau: Annotated[Spread | TurnerPrior, Field(discriminator="dist")] | None = None
    """On the between-study SD; random effects only."""
    beta: NormalPrior | None = None
    """On every slope whose covariate has no `prior`, per raw unit of the covariate."""
    class_mean: NormalPrior | None = None
    class_sd: SpreadPrior | None = None
    baseline_sd: SpreadPrior | None = None
    """On the SD of exchangeable baselines."""
    cutpoint_gap: SpreadPrior | None = None
    """On the distance between neighbouring cutpoints of ordered categories."""


class Covariate(Strict):
    column: str
    """A header, or `1/N`, `1/sqrt(N)` or `baseline_risk`."""
    interaction: Literal["common", "exchangeable", "independent", "class"] = "common"
    type: Literal["numeric", "categorical"] | None = None
    level: Literal["study", "arm"] | None = None
    centre: float | Label | None = None
    """Where `effects` are given: a raw value, or a category. By default the mean over studies."""
    treatments: list[Name] | None = Field(None, min_length=1)
    """Those whose effects it modifies: by default all but the reference, or all with a dose."""
    size: Literal["total", "active"] = "total"
    """What N counts: the study's patients, or the mean of its arms in `treatments`."""
    prior: NormalPrior | None = None
    sd_prior: SpreadPrior | None = None
    """On the SD of exchangeable slopes."""


def _spelt_out(covariate: object) -> object:
    return {"column": covariate} if isinstance(covariate, str) else covariate


Covariates = Annotated[
    list[Annotated[Covariate, BeforeValidator(_spelt_out, json_schema_input_type=Covariate | str)]],
    Field(max_length=MAX_COVARIATES),
]
"""A bare name stands for a covariate with every default."""


class Classes(Strict):
    column: str | None = None
    """The header of each arm's class; or give `members`."""
    members: dict[Label, list[Name]] | None = None
    effects: Literal["exchangeable", "independent"] = "exchangeable"
    """`independent` leaves effects alone, for classes that only share slopes."""
    sd: Literal["common", "separate"] | list[list[Label]] = "common"
    """One SD within all classes, one for each, or lists of the classes that share one."""


class Absolute(Strict):
    """Outcomes on their natural scale, from the reference's."""

    baseline: float | NormalPrior | Literal["mean", "predictive"]
    """A risk, rate or mean; a normal on the link scale; or a synthesis of the reference's arms."""
    time: float | None = Field(None, gt=0)
    """The follow-up for which a cloglog model's risks are given."""


class MetaAnalysisOptions(Spec):
    data: Table
    """One row an arm."""
    columns: dict[Role, str] = {}
    """The table's own header for each role, where it differs."""
    likelihood: Likelihood = "binomial"
    link: Link | None = None
    measure: Measure | None = None
    """What an effect is. The link settles it, but for `smd` and for contrasts of log ratios."""
    categories: list[str] | None = Field(None, min_length=2, max_length=20)
    """The headers of an `ordered` outcome's counts, from the lowest category up."""
    counts: Literal["cumulative", "exclusive"] | None = None
    """Whether each is of the patients at or above its category, or of those in it."""
    synthesis: Literal["effects", "baseline"] = "effects"
    """`baseline` pools the reference's own arms instead of comparing treatments."""
    effects: Literal["fixed", "random"] = "random"
    baselines: Literal["independent", "exchangeable"] | None = None
    reference: Name | None = None
    """By default the treatment with most arms."""
    better: Literal["higher", "lower"] | None = None
    """Whether higher or lower outcomes are good. Ranks come only with it."""
    priors: Priors = Priors()
    exclude_studies: list[Name] = []
    groups: dict[Label, list[Name]] = {}
    """Treatments to analyse as one, under the group's name."""
    classes: Classes | None = None
    covariates: Covariates = []
    at: Annotated[list[Setting], Field(max_length=100)] | Setting = []
    """Covariate values at which to predict the effects."""
    absolute: Absolute | None = None
    consistency: Literal["assume", "ume", "node_split"] = "assume"
    treatment_order: list[Name] | None = None
    """Inconsistency models compare a multi-arm study's arms with the earliest in this order."""
    multi_arm_correction: bool = True
    """False leaves unrelated mean effects uncorrelated within a study, as TSD 4's code does."""
    leave_one_out: bool = False

    @staticmethod
    def required_in_schedule(document: Mapping[str, Any]) -> tuple[str, ...]:
        return ("reference",)

    @property
    def settings(self) -> list[Setting]:
        return self.at if isinstance(self.at, list) else [self.at]
