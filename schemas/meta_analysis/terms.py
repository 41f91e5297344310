"""The coefficients of a meta-analysis: how they enter each arm, and their joint prior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from schemas.meta_analysis import names
from schemas.meta_analysis.covariates import Regressor
from schemas.meta_analysis.network import Network
from schemas.meta_analysis.options import Classes, NormalPrior, Priors
from schemas.meta_analysis.priors import vague
from schemas.results import Floats, Ints
from schemas.spread_priors import Spread

MAX_COEFFICIENTS = 400
INCONSISTENCY, BASELINE_MEAN, BASELINE_SD = "inconsistency", "baseline_mean", "baseline_sd"


class TooManyCoefficients(Exception):
    """Raised on passing the limit, as the cost of the rest grows with their square."""


@dataclass(frozen=True)
class Scale:
    """An SD other than tau, which scales some of the prior's independent parts."""

    name: str
    prior: Spread
    unit: float


@dataclass(frozen=True)
class Terms:
    """coefficients = mean + root @ (independent standard normals, each times its scale or 1)."""

    names: tuple[str, ...]
    units: Floats
    """The size of each coefficient that moves a predictor by about the outcome's unit."""
    predictors: Floats
    """`[arm, coefficient]`, but for baseline risk."""
    per_baseline: Floats
    """`[arm, coefficient]`: more, for each unit of the study's true baseline above its centre."""
    mean: Floats
    root: Floats
    scaled_by: Ints
    """For each column of `root`, its place in `scales`, or -1."""
    scales: tuple[Scale, ...]
    effects: Floats
    """`[treatment, coefficient]`: each effect against the reference, at the centres."""
    regressors: tuple[Regressor, ...]
    slopes: tuple[Floats, ...]
    """`[treatment, coefficient]` for each regressor."""
    direct: Mapping[tuple[int, int], int]
    """With unrelated mean effects, the coefficient of each `versus, treatment`."""

    def effects_at(self, setting: Mapping[str, float | str]) -> Floats:
        weights = self.effects.copy()
        for regressor, slopes in zip(self.regressors, self.slopes, strict=True):
            weights += slopes * (regressor.value_at(setting) - regressor.centre)
        return weights - weights[0]

    def unit_vector(self, name: str) -> Floats:
        return np.eye(len(self.names))[self.names.index(name)]


@dataclass
class _Coefficient:
    name: str
    unit: float
    mean: float = 0.0
    parts: dict[int, float] = field(default_factory=dict)
    """Its weight on each of the prior's independent parts."""


class TermBuilder:
    """Each coefficient brings one new independent part to the prior, so `root` is square."""

    def __init__(self, network: Network, priors: Priors, unit: float) -> None:
        self._network, self._priors, self._unit = network, priors, unit
        self._coefficients: list[_Coefficient] = []
        self._scaled_by: list[int] = []
        self._scales: list[Scale] = []
        self._effects: dict[int, int] = {}
        self._slopes: list[tuple[Regressor, dict[int, int]]] = []
        self._arms: dict[int, Ints] = {}
        self._direct: dict[tuple[int, int], int] = {}

    def __len__(self) -> int:
        return len(self._coefficients)

    def _part(self, scale: int = -1) -> int:
        self._scaled_by.append(scale)
        return len(self._scaled_by) - 1

    def _add(self, name: str, unit: float, mean: float, parts: dict[int, float]) -> int:
        if len(self) == MAX_COEFFICIENTS:
            raise TooManyCoefficients
        self._coefficients.append(_Coefficient(name, unit, mean, parts))
        return len(self._coefficients) - 1

    def _independent(self, name: str, unit: float, prior: NormalPrior | None) -> int:
        assert prior is not None
        return self._add(name, unit, prior.mean, {self._part(): prior.sd})

    def _symmetric(
        self, labels: Sequence[str], unit: float, prior: NormalPrior | None
    ) -> list[int]:
        """Correlated at 0.5, so that the prior is the same whichever is the reference."""
        assert prior is not None
        parts = [self._part() for _ in labels]
        root = prior.sd * np.linalg.cholesky((np.eye(len(labels)) + 1) / 2)
        return [
            self._add(label, unit, prior.mean, dict(zip(parts, row, strict=True)))
            for label, row in zip(labels, root.tolist(), strict=True)
        ]

    def _around(self, name: str, centre: int, scale: int) -> int:
        parent = self._coefficients[centre]
        return self._add(
            name, parent.unit, parent.mean, parent.parts | {self._part(scale): parent.unit}
        )

    def _scale(self, name: str, prior: Spread | None, unit: float) -> int:
        assert prior is not None
        known = [scale.name for scale in self._scales]
        if name not in known:
            self._scales.append(Scale(name, prior, unit))
        return [*known, name].index(name)

    def add_effects(self, classes: Classes | None, class_of: Mapping[str, str]) -> None:
        treatments, priors = self._network.treatments, self._priors
        pooled = pooled_classes(classes, class_of)
        plain = [t for t, name in enumerate(treatments) if t and class_of.get(name) not in pooled]
        shared = [t for t in plain if treatments[t] not in priors.treatments]
        labels = [names.effect(treatments[t]) for t in shared]
        self._effects = dict(
            zip(shared, self._symmetric(labels, self._unit, priors.effect), strict=True)
        )
        for t in sorted(set(plain) - set(shared)):
            own = priors.treatments[treatments[t]]
            self._effects[t] = self._independent(names.effect(treatments[t]), self._unit, own)
        for group, scale_name in pooled.items():
            scale, label = (
                self._scale(scale_name, priors.class_sd, self._unit),
                names.indexed("class", group),
            )
            if (
                class_of.get(treatments[0]) == group
            ):  # The reference's 0 is one draw from its class.
                mean = self._add(label, self._unit, 0.0, {self._part(scale): self._unit})
            else:
                mean = self._independent(label, self._unit, priors.class_mean)
            for t, name in enumerate(treatments):
                if t and class_of.get(name) == group:
                    self._effects[t] = self._around(names.effect(name), mean, scale)

    def add_unrelated_effects(self, order: Sequence[str]) -> None:
        """One for each treatment that some study compares with its earliest in `order`."""
        network, treatments = self._network, self._network.treatments
        versus = network.treatment[network.earliest_arms(order)][network.study]
        for v, t in sorted(set(zip(versus.tolist(), network.treatment.tolist(), strict=True))):
            if v != t:
                name = names.indexed("d", treatments[t], treatments[v])
                at = self._direct[v, t] = self._independent(name, self._unit, self._priors.effect)
                self._arms[at] = np.flatnonzero((versus == v) & (network.treatment == t))

    def add_inconsistency(self, versus: int, treatment: int) -> None:
        """How far the studies that compare these two depart from the rest of the network."""
        network = self._network
        # A narrower prior would pull the direct estimate towards the indirect one.
        at = self._independent(INCONSISTENCY, self._unit, vague(self._unit))
        self._arms[at] = np.flatnonzero(
            network.holds[network.study, versus] & (network.treatment == treatment)
        )

    def add_slopes(self, regressor: Regressor, class_of: Mapping[str, str]) -> None:
        covariate, unit = regressor.covariate, self._unit / regressor.spread
        modified = {
            t: self._network.treatments[t] for t in np.flatnonzero(regressor.applies).tolist()
        }
        if covariate.interaction in ("common", "exchangeable"):
            common = self._independent(names.indexed("beta", regressor.name), unit, covariate.prior)
            slopes = dict.fromkeys(modified, common)
            if covariate.interaction == "exchangeable":
                scale = self._scale(
                    names.indexed("beta_sd", regressor.name), covariate.sd_prior, unit
                )
                for t, name in modified.items():
                    slopes[t] = self._around(
                        names.indexed("beta", regressor.name, name), common, scale
                    )
        else:
            if covariate.interaction == "class":
                modified = {t: class_of.get(name, name) for t, name in modified.items()}
            owners = list(dict.fromkeys(modified.values()))
            labels = [names.indexed("beta", regressor.name, owner) for owner in owners]
            added = self._symmetric(labels, unit, covariate.prior)
            slopes = {t: added[owners.index(owner)] for t, owner in modified.items()}
        self._slopes.append((regressor, slopes))

    def add_exchangeable_baselines(self) -> None:
        self._independent(BASELINE_MEAN, self._unit, self._priors.baseline)
        self._scale(BASELINE_SD, self._priors.baseline_sd, self._unit)

    def build(self) -> Terms:
        network, count = self._network, len(self)

        def by_treatment(coefficients: Mapping[int, int]) -> Floats:
            matrix = np.zeros((len(network.treatments), count))
            matrix[list(coefficients), list(coefficients.values())] = 1
            return matrix

        effects = by_treatment(self._effects)
        slopes = tuple(by_treatment(each) for _, each in self._slopes)
        predictors = effects[network.treatment]
        per_baseline = np.zeros_like(predictors)
        for (regressor, _), slope in zip(self._slopes, slopes, strict=True):
            own = slope.any(axis=0)
            of_arms = slope[:, own][network.treatment]
            if regressor.is_baseline_risk:
                per_baseline[:, own] = of_arms
            else:
                predictors[:, own] = of_arms * (regressor.values - regressor.centre)[:, None]
        for at, arms in self._arms.items():
            predictors[arms, at] = 1
        root = np.zeros((count, count))
        for row, coefficient in zip(root, self._coefficients, strict=True):
            row[list(coefficient.parts)] = list(coefficient.parts.values())
        return Terms(
            names=tuple(each.name for each in self._coefficients),
            units=np.array([each.unit for each in self._coefficients]),
            predictors=predictors,
            per_baseline=per_baseline,
            mean=np.array([each.mean for each in self._coefficients]),
            root=root,
            scaled_by=np.array(self._scaled_by, np.int64),
            scales=tuple(self._scales),
            effects=effects,
            regressors=tuple(regressor for regressor, _ in self._slopes),
            slopes=slopes,
            direct=self._direct,
        )


def pooled_classes(classes: Classes | None, class_of: Mapping[str, str]) -> dict[str, str]:
    """The name of the SD of each class with exchangeable effects.

    A class of one treatment has nothing to pool, unless the user has it share an SD.
    """
    if classes is None or classes.effects != "exchangeable":
        return {}
    sharing = {}
    if isinstance(classes.sd, list):
        sharing = {name: names.indexed("class_sd", *each) for each in classes.sd for name in each}
    members = list(class_of.values())
    return {
        name: "class_sd"
        if classes.sd == "common"
        else sharing.get(name, names.indexed("class_sd", name))
        for name in sorted(set(members))
        if members.count(name) > 1 or name in sharing
    }
