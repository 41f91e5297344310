"""A checked decision model: all that running it needs."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from math import prod
from typing import Literal

from schemas.appraisal.spec import AppraisalSpec
from schemas.decision.covariates import Continuous, Listed, Mix
from schemas.decision.joint import Joint
from schemas.decision.scope import Definitions
from schemas.decision.structure import Node
from schemas.distributions import Distribution
from schemas.meta_analysis.covariates import Regressor
from schemas.meta_analysis.evidence import Evidence
from schemas.results import Floats
from schemas.valuation.check import Valuation
from schemas.valuation.request import MeanUtility

BASE_SCENARIO = "base"
ROOT = "model"
LINE_POINTS, CLOUD_POINTS = 21, 128
"""How many settings stand for the heterogeneity of one effect, and at most of several."""


@dataclass(frozen=True)
class Column:
    """Draws of a job, taken as they are."""

    source: str
    """Parameters with the same source keep their joint draws, and others are independent."""
    need: str
    """The job's key in `Checked.needs`."""
    quantity: str


@dataclass(frozen=True, eq=False)
class Utility:
    source: str
    need: str
    valuation: Valuation
    together: list[MeanUtility]
    """All that the decision asks of this source, which are drawn jointly."""
    place: int


@dataclass(frozen=True, eq=False)
class Slope:
    """How an effect moves with a covariate that is given by a `formula`, or else by a `mix`."""

    regressor: Regressor
    weights: Floats
    mean: float
    """The covariate's value in the contrast's own weights."""
    formula: str | None
    mix: Mix | None


@dataclass(frozen=True, eq=False)
class Contrast:
    source: str
    need: str
    evidence: Evidence
    treatment: str
    versus: str
    summary: Literal["mean", "predictive", "shrunken", "distribution"]
    """The `study` summary is one of the first two, of a smaller fit."""
    study: str | None
    weights: Floats
    """Of the source's coefficients."""
    slopes: tuple[Slope, ...]

    @property
    def mixes(self) -> dict[object, Mix]:
        return {each.mix.key: each.mix for each in self.slopes if each.mix}


def combinations(contrasts: Iterable[Contrast]) -> int:
    """Of the covariate values that these effects list."""
    mixes = {key: mix for each in contrasts for key, mix in each.mixes.items()}
    return prod(len(mix.rows) for mix in mixes.values() if isinstance(mix, Listed))


def axes(contrasts: Iterable[Contrast]) -> int:
    """At most how many continuous quantities vary between the settings of these effects."""
    varying: set[object] = set()
    for each in contrasts:
        varying |= {each} if each.summary == "distribution" else set()
        varying |= {key for key, mix in each.mixes.items() if isinstance(mix, Continuous)}
    return len(varying)


@dataclass(frozen=True)
class Component:
    parameter: str
    """The label of the joint distribution."""
    joint: Joint
    name: str


@dataclass(frozen=True)
class Input:
    """An uncertain number."""

    label: str
    """Its name in results: `name[subgroup]` if it is a subgroup's own."""
    origin: Distribution | Component | Column | Contrast | Utility
    base: float | None = None

    @property
    def heterogeneous(self) -> bool:
        """Whether it differs between the settings that one draw is averaged over."""
        origin = self.origin
        return isinstance(origin, Contrast) and (
            origin.summary == "distribution" or bool(origin.mixes)
        )

    @property
    def formulas(self) -> list[str]:
        """Those of the covariates on which it rests."""
        slopes = self.origin.slopes if isinstance(self.origin, Contrast) else ()
        return [each.formula for each in slopes if each.formula is not None]


@dataclass(frozen=True, eq=False)
class Timing:
    """The settled clock of a Markov or survival model."""

    cycles: int
    length: float
    cost_discount: float
    effect_discount: float
    weights: Floats
    """Of the counts 0 to `cycles`."""
    memory: Mapping[str, int]
    """For each Markov state, how many different times in it must be told apart."""
    living: Collection[str]
    """The Markov states that count towards life-years."""
    uses: frozenset[str]
    """Every name on which the results rest."""


@dataclass(frozen=True)
class Arm:
    """One strategy's model."""

    tree: Node
    definitions: Definitions
    own: frozenset[str]
    """The names that the strategy sets."""
    uses: frozenset[str]
    timings: Mapping[tuple[str, ...], Timing]
    """By the path of branch names that leads to each."""
    settled: frozenset[str]
    """The constants behind the timings, which one run cannot vary."""


@dataclass(frozen=True)
class Model:
    """Of one subgroup, or of everyone if there are none."""

    subgroup: str | None
    weight: float
    severity_weight: float
    inputs: Mapping[str, Input]
    arms: Mapping[str, Arm]
    common: Definitions
    """Before any strategy sets a name."""
    labels: Mapping[str, str]
    """The label of each parameter that is the same in all strategies and at all times."""

    def named(self, name: str) -> str | None:
        """The parameter that has this name or label here."""
        if name in self.inputs or name in self.common.formulas:
            return name
        return next((each for each, label in self.labels.items() if label == name), None)

    def uses(self, parameter: str) -> bool:
        return any(parameter in arm.uses and parameter not in arm.own for arm in self.arms.values())


@dataclass(frozen=True)
class Case:
    """The spec as it stands, or one of its scenarios."""

    name: str
    models: list[Model]
    reported: list[str]
    """The labels of the parameters whose draws are kept."""
    questions: AppraisalSpec
    """The spec, with each `evppi` group spelled out in those labels."""


@dataclass(frozen=True)
class Plan:
    draws: int
    cases: list[Case]
    """The base comes first."""


def place(strategy: str, path: tuple[str, ...], state: str | None = None) -> str:
    """Where in a model, for a message."""
    node = f"Strategy {strategy!r}, node {' > '.join(path)!r}"
    return node if state is None else f"{node}, state {state!r}"


def context(scenario: str, subgroup: str | None) -> str:
    """What a message about a variation starts with."""
    parts = [] if scenario == BASE_SCENARIO else [f"scenario {scenario!r}"]
    parts += [] if subgroup is None else [f"subgroup {subgroup!r}"]
    return f"In {', '.join(parts)}: " if parts else ""
