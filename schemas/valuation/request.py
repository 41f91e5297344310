"""Asking a valuation for the utility of a state, or the mean over a table of patients' states."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import model_validator

from schemas.base import Strict
from schemas.faults import Faults, shown
from schemas.frame import read_table
from schemas.results import Floats, Ints
from schemas.tables import Table
from schemas.valuation import names
from schemas.valuation.check import Valuation
from schemas.valuation.states import State, read_states
from schemas.valuation.study import Study

MAX_DISTINCT_STATES = 20_000
_COUNTS = re.compile(r"counts?|freq|frequency", re.IGNORECASE)
_LIKE_COUNTS = re.compile(
    r"counts?\b|freq|weight|share|patients|proportion|percent|%|^number|^n[\W_]", re.IGNORECASE
)


class StateColumns(Strict):
    state: str | list[str] | None = None
    n: str | None = None
    """How many patients, or what share of them, each row stands for."""


class UtilityRequest(Strict):
    state: State | None = None
    """A health state of a valuation."""
    states: Table | None = None
    """Patients' health states, to average over: `state` and optionally `n`."""
    columns: StateColumns | None = None
    """The headers of `states`, where they differ."""
    country: str | None = None
    """Whose value set. Required if the valuation has several."""
    profile: str | None = None
    """One of the valuation's profiles, in place of the whole population."""

    @model_validator(mode="after")
    def _about_states(self) -> Self:
        if self.states is None and self.columns is not None:
            raise ValueError("columns goes with a table of states.")
        if self.state is None and self.states is None and (self.country or self.profile):
            raise ValueError("country and profile go with a state or states.")
        return self


@dataclass(frozen=True)
class MeanUtility:
    group: int
    """The place in `Study.groups`."""
    states: tuple[int, ...]
    shares: tuple[float, ...]


def as_state[R: UtilityRequest](asked: R, study: Study) -> R:
    """A `quantity` such as `utility[UK, 21232]` as a request for that state, stored or not."""
    quantity = getattr(asked, "quantity", None) or ""
    state = quantity.removesuffix("]").replace("[", " ").rpartition(" ")[2]
    for country, profile in study.groups:
        name = study.survey.countries[country]
        if quantity == names.utility(name, profile, state):
            update = {"quantity": None, "state": state, "country": name, "profile": profile}
            return asked.model_copy(update=update)
    return asked


def mean_utility(asked: UtilityRequest, valuation: Valuation) -> MeanUtility:
    """Raises `InvalidSpec`, with places inside the request."""
    faults, study = Faults(), valuation.study
    countries = study.survey.countries
    country = asked.country if asked.country or len(countries) > 1 else countries[0]
    if country not in countries:
        known = f"one of {list(countries)}" if countries[0] else "left out: the survey names none"
        faults.add(("country",), f"country must be {known}.")
    if asked.profile is not None and asked.profile not in study.profiles:
        faults.add(("profile",), f"The valuation's profiles are {list(study.profiles)}.")
    states, counts = _listed(asked, study, faults)
    faults.raise_if_any()

    states, place = np.unique(states[counts > 0], return_inverse=True)
    counts = np.bincount(place, counts[counts > 0] / counts.max())
    if len(states) > MAX_DISTINCT_STATES:
        faults.add(("states",), f"The limit is {MAX_DISTINCT_STATES:,} different states.")
    unknown = states[valuation.model.trend.decided_by_prior(study.valued, states)]
    if len(unknown):
        faults.add(
            ("state" if asked.states is None else "states",),
            f"The survey does not determine the utility of {study.system.labels(unknown[:10])}, so "
            "a prior would decide it.",
        )
    faults.raise_if_any()
    group = study.groups.index((countries.index(country), asked.profile))
    return MeanUtility(group, tuple(states.tolist()), tuple((counts / counts.sum()).tolist()))


def _listed(asked: UtilityRequest, study: Study, faults: Faults) -> tuple[Ints, Floats]:
    """Each row's state and count, which mean nothing after a fault."""
    nothing = np.zeros(0, np.int64), np.zeros(0)
    if asked.states is None:
        try:
            return np.array([study.system.code(asked.state or "")]), np.ones(1)
        except ValueError as error:
            faults.add(("state",), str(error))
            return nothing
    frame, columns = read_table(asked.states, ("states",), faults), asked.columns or StateColumns()
    states = None if frame is None else read_states(frame, study.system, columns.state)
    if frame is None or states is None:
        return nothing
    if columns.n is None and frame.find("n") is None:
        # One row a state looks like a tally, whose counts it would be wrong to pass over.
        like_counts = (
            _LIKE_COUNTS.search if len(np.unique(states)) == len(states) else _COUNTS.fullmatch
        )
        for header in filter(like_counts, frame.headers):
            fix = f'Set "columns": {{"n": "{header}"}} to average by it, or else remove it.'
            faults.add(frame.loc, f"Does {shown(header)} count patients? {fix}", column=header)
        return states, np.ones(len(states))
    if (roles := frame.roles(["n"], {"n": columns.n or "n"})) is None:
        return nothing
    counts = frame.numbers(roles["n"])
    frame.fault(counts < 0, roles["n"], f"{roles['n']} cannot be negative.")
    if (counts == 0).all():
        faults.add(frame.loc, "The table counts no patients.", column=roles["n"])
    return states, counts
