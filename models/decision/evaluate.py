"""Each strategy's totals: in every draw, or in the base case."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic

import numpy as np

from models.control import Control, ModelFailure
from models.decision.covariates import computed_covariates
from models.decision.inputs import Drawn, Inputs
from models.decision.rule_error import NEGLIGIBLE, TRIAL_DRAWS, error_share
from models.decision.rules import LEVELS
from models.decision.settings import Settings
from models.decision.totals import COST, EFFECT, Followed, Misplaced, Totals, at
from models.decision.tree import Memo, Rollback
from schemas.decision.joint import Dirichlet
from schemas.decision.plan import Component, Input, Model
from schemas.decision.scope import Scope
from schemas.decision.sites import Path
from schemas.results import Floats

BLOCK_VALUES = 4_000_000
"""Of all names together, over the draws and settings that are rolled back at once."""
MOST_DRAWS = 16_384
REPORT_SECONDS = 0.05


@dataclass
class Evaluation:
    cost: Floats
    effect: Floats
    """`[strategy, draw]`, with the severity weight applied."""
    totals: dict[str, Totals] = field(default_factory=dict)
    cohorts: dict[str, dict[Path, Followed]] = field(default_factory=dict)
    capped: float = 0.0
    rule_error: float = 0.0
    """The share of a variance that is the error of averaging over settings, at most."""


class Evaluator:
    def __init__(self, inputs: Inputs, control: Control) -> None:
        self.inputs = inputs
        self.stage, self.done = "modelling", 0.0
        self._control = control
        self._reported = 0.0

    def _tick(self) -> None:
        if monotonic() - self._reported > REPORT_SECONDS:
            self._control.report(self.stage, self.done)
            self._reported = monotonic()

    def base_values(self, model: Model) -> dict[str, Floats]:
        return self._values(model, {}, "In the base case: ", drawn=False)

    def drawn_values(self, model: Model) -> dict[str, Floats]:
        return self._values(model, {}, "", drawn=True)

    def _values(
        self, model: Model, changed: Mapping[str, Floats], about: str, *, drawn: bool
    ) -> dict[str, Floats]:
        def pick(each: Drawn) -> Floats:
            return each.draws if drawn else np.array([each.base])

        own = {name: pick(self.inputs[each]) for name, each in model.inputs.items()}
        values = _changed(model, own, changed)
        with _failing(about):
            for name, contrast, slope, covariate in computed_covariates(model, values):
                if name not in changed:
                    moved = pick(self.inputs.slope(contrast, slope)) * (covariate - slope.mean)
                    values[name] = values[name] + moved
        return values

    def parameters(
        self, model: Model, values: Mapping[str, Floats], labels: Collection[str], about: str
    ) -> dict[str, Floats]:
        """The values, by label, of those of the model's parameters that are asked for."""
        scope, found = Scope(model.common, values), {}
        with _failing(about):
            for name, label in model.labels.items():
                if label in labels and name.endswith("]"):  # A slope, which no formula can name.
                    found[label] = values[name]
                elif label in labels:
                    with at(f"Parameter {name!r}"):
                        found[label] = scope.number(name, "it")
        return found

    def deterministic(
        self, model: Model, about: str, changed: Mapping[str, Floats] | None = None
    ) -> Evaluation:
        """The base case, or one run for each value of a changed parameter."""
        values = self._values(model, changed or {}, about, drawn=False)
        size = max(map(len, values.values()), default=1)
        return self._run(model, values, {}, size, about, (self.done, self.done))

    def probabilistic(
        self,
        model: Model,
        about: str,
        share: float = 0.0,
        changed: Mapping[str, Floats] | None = None,
    ) -> Evaluation:
        """`share` is how much of the stage's progress this run is."""
        values = self._values(model, changed or {}, about, drawn=True)
        averaged = {name: each for name, each in model.inputs.items() if each.heterogeneous}
        level, error = self._refine(model, values, averaged, about)
        settings = self._settings(model, averaged, level)
        progress = self.done, self.done + share
        result = self._run(model, values, settings, self.inputs.size, about, progress)
        result.rule_error = error
        return result

    def _settings(
        self, model: Model, averaged: Mapping[str, Input], level: int, placing: str = "settings"
    ) -> dict[str, Settings]:
        return {
            strategy: Settings(used, self.inputs, level, placing)
            for strategy, arm in model.arms.items()
            if (used := {name: averaged[name] for name in averaged.keys() & (arm.uses - arm.own)})
        }

    def _refine(
        self, model: Model, values: Mapping[str, Floats], averaged: Mapping[str, Input], about: str
    ) -> tuple[int, float]:
        """The first level of rule whose error is negligible, or else the last; and that error."""
        size, error, progress = min(TRIAL_DRAWS, self.inputs.size), 0.0, (self.done, self.done)
        for level in range(LEVELS):
            trials = [self._settings(model, averaged, level, each) for each in ("first", "second")]
            if any(each.is_random for each in trials[0].values()):
                runs = (self._run(model, values, each, size, about, progress) for each in trials)
                error = error_share(*(np.array([run.cost, run.effect]) for run in runs))
            if error <= NEGLIGIBLE:
                break
        return level, error

    def _run(
        self,
        model: Model,
        values: Mapping[str, Floats],
        settings: Mapping[str, Settings],
        size: int,
        about: str,
        progress: tuple[float, float],
    ) -> Evaluation:
        points = max((each.points for each in settings.values()), default=1)
        names = max(len(arm.uses) for arm in model.arms.values()) + 30
        block = max(1, min(MOST_DRAWS, BLOCK_VALUES // names // points))

        shape = (len(model.arms), size)
        result = Evaluation(np.zeros(shape), np.zeros(shape), {name: {} for name in model.arms})
        for start in range(0, size, block):
            draws = slice(start, min(start + block, size))
            memo: Memo = {}
            for position, (strategy, arm) in enumerate(model.arms.items()):
                part = start + (draws.stop - start) * position / len(model.arms)
                self.done = progress[0] + (progress[1] - progress[0]) * part / size
                given = {
                    name: values[name][draws] if len(values[name]) > 1 else values[name]
                    for name in sorted((arm.uses - arm.own) & values.keys())
                }
                weights = np.ones(())
                if strategy in settings:
                    departures, weights = settings[strategy].of(draws)
                    for name, departure in departures.items():
                        given[name] = given[name] + departure
                with _failing(about):
                    rolled = Rollback(strategy, arm, given, memo, self._tick)
                totals = result.totals[strategy]
                for key, total in rolled.totals.items():
                    if key not in totals:
                        totals[key] = np.empty(size)
                    totals[key][draws] = (total * weights).sum(0) if total.ndim > 1 else total
                result.cohorts.setdefault(strategy, rolled.cohorts)
                result.capped = max([result.capped, *(c.capped for c in rolled.cohorts.values())])
        self.done = progress[1]

        for position, totals in enumerate(result.totals.values()):
            result.cost[position] = sum(totals[key] for key in sorted(totals) if key[0] == COST)
            result.effect[position] = model.severity_weight * totals.get(EFFECT, 0.0)
        if not (abs(result.cost).max() < 1e50 and abs(result.effect).max() < 1e50):
            raise ModelFailure("invalid_model", f"{about}The totals are too large to compute with.")
        return result


@contextmanager
def _failing(about: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except Misplaced as error:
        raise ModelFailure("invalid_model", f"{about}{error}") from None


def _changed(
    model: Model, values: dict[str, Floats], changed: Mapping[str, Floats]
) -> dict[str, Floats]:
    """When a Dirichlet's share changes, the others keep their proportions."""
    for name, value in changed.items():
        origin = model.inputs[name].origin if name in model.inputs else None
        if isinstance(origin, Component) and isinstance(origin.joint, Dirichlet):
            parts = [f"{name.split('.')[0]}.{each}" for each in origin.joint.alpha]
            others = sum(values[each] for each in parts if each != name)
            with np.errstate(all="ignore"):
                values |= {each: values[each] * (1 - value) / others for each in parts}
        values[name] = value
    return values
