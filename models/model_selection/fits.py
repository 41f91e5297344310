"""The models that a selection has fitted so far, each in a job of its own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import hypot

from models.control import NeedsJobs
from schemas.base import MAX_STORED_VALUES
from schemas.faults import InvalidSpec
from schemas.meta_analysis.terms import MAX_COEFFICIENTS
from schemas.model_selection.check import Fitted, Selection
from schemas.model_selection.family import Model
from schemas.results import Outcome, Result

MARGIN = 3.0
"""The least difference in DIC that means anything."""
CLOSE = 2.0
"""A difference within so many Monte Carlo errors of the margin might fall on either side of it."""
PRECISE_DRAWS, PRECISE_ERROR = 16_000, 0.1
_AGAIN = ", more draws"


@dataclass(frozen=True)
class Fit:
    step: int
    job: str | None
    result: Result
    precise: bool

    @property
    def dic(self) -> float:
        return float(self.result.tables["fit"][0]["dic"])

    @property
    def tau(self) -> float | None:
        rows = self.result.tables["parameters"]
        return next((row["mean"] for row in rows if row["name"] == "tau"), None)

    @property
    def error(self) -> float:
        return float(self.result.tables["fit"][0]["dic_mcse"])

    def near_margin_of(self, other: "Fit") -> bool:
        error = hypot(self.error, other.error)
        return self is not other and abs(self.dic - other.dic - MARGIN) < CLOSE * error


class Fits:
    """A selection is run from its start each time, and stops at the first fits that it lacks.

    So a fit with more draws stands in for the first one in every step, earlier ones too.
    """

    def __init__(self, selection: Selection, needed: Mapping[str, Outcome]) -> None:
        self.done: dict[Model, Fit] = {}
        self.refused = {m: why for m, why in selection.singles.items() if isinstance(why, str)}
        self._selection = selection
        self._needed = needed
        storable = MAX_STORED_VALUES // (selection.arms + MAX_COEFFICIENTS + 1)
        self._precise_draws = min(PRECISE_DRAWS, storable)

    def __getitem__(self, model: Model) -> Fit:
        return self.done[model]

    def add(self, steps: Mapping[Model, int]) -> list[Model]:
        """Those of the models that can be fitted. Raises `NeedsJobs` until they have been."""
        missing: dict[str, Fitted] = {}
        for model, step in steps.items():
            again = self._needed.get(model.label + _AGAIN)
            if outcome := again or self._needed.get(model.label):
                precise = bool(again) or outcome.result.provenance.draws >= self._precise_draws
                self.done[model] = Fit(step, outcome.job, outcome.result, precise)
            elif model not in self.refused:
                try:
                    missing[model.label] = self._checked(model)
                except InvalidSpec as refusal:
                    self.refused[model] = str(refusal)
        if missing:
            raise NeedsJobs(missing)
        return [model for model in steps if model in self.done]

    def sharpen(self, pairs: Iterable[tuple[Model, Model]]) -> None:
        """Raises `NeedsJobs` to refit the rough ones of each pair that is near the margin."""
        near = [m for pair in pairs if self[pair[0]].near_margin_of(self[pair[1]]) for m in pair]
        rough = [m for m in near if not self[m].precise and self[m].error > PRECISE_ERROR]
        if rough:
            check = self._selection.family.check
            raise NeedsJobs(
                {m.label + _AGAIN: check(m, self._precise_draws) for m in dict.fromkeys(rough)}
            )

    def _checked(self, model: Model) -> Fitted:
        known = self._selection.singles.get(model)
        if known is None or isinstance(known, str):
            return self._selection.family.check(model)
        return known
