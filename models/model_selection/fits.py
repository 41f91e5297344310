"""The models that a selection has fitted so far, each in a job of its own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import hypot

from models.control import NeedsJobs
from schemas.base import MAX_STORED_VALUES
from schemas.faults import InvalidSpec
from schemas.meta_analysis.terms import MAX_COEFFICIENTS
from schemas.model_selection.check import PLAIN, Fitted, Selection
from schemas.model_selection.family import Model
from schemas.results import Outcome, Result

MARGIN = 3.0
"""The least difference in DIC that means anything."""
CLOSE = 2.0
"""A difference within so many Monte Carlo errors of the margin might fall on either side of it."""
PRECISE_DRAWS, PRECISE_ERROR = 16_000, 0.1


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
    """A selection is run from its start each time, and stops at the first fits that it lacks."""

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
        """Those of the models that can be fitted. Raises `NeedsJobs` until they have been.

        Every covariate is judged against the plain model, so that has more draws from the start.
        """
        self._fetch({model: (step, model == PLAIN) for model, step in steps.items()})
        return [model for model in steps if model in self.done]

    def sharpen(self, pairs: Iterable[tuple[Model, Model]]) -> bool:
        """Fit again, with more draws, the rough ones of each pair that is near the margin."""
        near = [m for pair in pairs if self[pair[0]].near_margin_of(self[pair[1]]) for m in pair]
        rough = {
            model: (self[model].step, True)
            for model in near
            if not self[model].precise and self[model].error > PRECISE_ERROR
        }
        self._fetch(rough)
        return bool(rough)

    def _fetch(self, wanted: Mapping[Model, tuple[int, bool]]) -> None:
        missing: dict[str, Fitted] = {}
        for model, (step, precise) in wanted.items():
            name = model.label + ", more draws" * (precise and model in self.done)
            if outcome := self._needed.get(name):
                enough = precise or outcome.result.provenance.draws >= self._precise_draws
                self.done[model] = Fit(step, outcome.job, outcome.result, enough)
            elif model not in self.refused:
                try:
                    missing[name] = self._checked(model, precise)
                except InvalidSpec as refusal:
                    self.refused[model] = str(refusal)
        if missing:
            raise NeedsJobs(missing)

    def _checked(self, model: Model, precise: bool) -> Fitted:
        known = self._selection.singles.get(model)
        if known is None or isinstance(known, str) or precise:
            return self._selection.family.check(model, self._precise_draws * precise)
        return known
