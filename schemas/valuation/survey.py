"""From a table of valuations to a survey, in an order that does not depend on the rows'."""

import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from schemas.base import Strict
from schemas.faults import Faults, shown
from schemas.frame import Frame
from schemas.ordering import break_ties
from schemas.results import Floats, Ints
from schemas.valuation.codes import ranked
from schemas.valuation.states import UNREAD, read_states
from schemas.valuation.systems import System

MAX_RESPONDENTS = 200_000
MAX_COUNTRIES = 50
MAX_CATEGORIES = 30
LOWEST_VALUE, HIGHEST_VALUE = -40.0, 5.0
"""Time trade-off gives -39 at worst. Above 1 there is room for error, but not for 0 to 100."""
_COUNTRY_HEADER = re.compile(r"(country|nation)[\W_]*(id|code|name)?", re.IGNORECASE)


class Columns(Strict):
    """The table's own header for each role, where it differs."""

    respondent: str | None = None
    state: str | list[str] | None = None
    """One column of digit strings, or one column for each dimension, in order."""
    value: str | None = None
    country: str | None = None
    weight: str | None = None
    """Survey weights, which are used only if named here."""


class Covariate(Strict):
    column: str
    power: int = Field(1, ge=1, le=3)
    """Of the distance from the column's mean."""
    by_country: bool = False
    """Each country has a coefficient of its own."""
    type: Literal["number", "category"] | None = None
    """By default `number`, unless few of the cells are numbers."""


@dataclass(frozen=True)
class Trait:
    """A covariate's column, with one entry a respondent."""

    values: Floats
    categories: tuple[str, ...] | None
    """If there are any, `values` are places in them."""


@dataclass(frozen=True)
class Survey:
    countries: tuple[str | None, ...]
    """In alphabetical order; `(None,)` if the survey names none."""
    respondents: list[str]
    country: Ints
    weight: Floats
    traits: dict[str, Trait]
    """Those three are by respondent, and the next three by valuation."""
    respondent: Ints
    state: Ints
    value: Floats


def read_survey(
    frame: Frame, system: System, columns: Columns, covariates: Sequence[Covariate]
) -> Survey | None:
    """None if the frame's faults leave no survey."""
    earlier_faults = len(frame.faults.found)
    named = columns.model_dump(exclude_none=True, exclude={"state"})
    roles = {"respondent", "value", *named}
    # Countries that went unnoticed would be pooled, and their respondents merged by id.
    unused = set(frame.headers) - {frame.find(each.column) for each in covariates}
    if frame.find("country") or any(map(_COUNTRY_HEADER.fullmatch, unused)):
        roles.add("country")
    header = frame.roles(sorted(roles), named)
    state = read_states(frame, system, columns.state)
    if header is None:
        return None
    value = frame.numbers(header["value"])
    _check_values(frame, header["value"], value)
    ids, id_of = frame.coded(header["respondent"])
    countries, country = _countries(frame, header.get("country"))
    # Surveys number their respondents separately, so an id counts within its country.
    keys, respondent = ranked(country * len(ids) + id_of)
    if len(keys) > MAX_RESPONDENTS:
        frame.faults.add(
            frame.loc, f"There are {len(keys):,} respondents; the limit is {MAX_RESPONDENTS:,}."
        )

    def by_respondent(column: str, values: Floats) -> Floats:
        first = np.full(len(keys), len(frame))
        np.minimum.at(first, respondent, np.arange(len(frame)))
        differs = np.abs(values - values[first][respondent]) > 0
        frame.fault(differs, column, f"{column} differs from this respondent's first row.")
        return values[first]

    weight = np.ones(len(keys))
    if "weight" in header:
        weights = frame.numbers(header["weight"])
        frame.fault(weights < 0, header["weight"], "A survey weight cannot be negative.")
        weight = by_respondent(header["weight"], weights)
    traits = {}
    for covariate in sorted(covariates, key=lambda each: each.type is None):
        if covariate.column not in traits and (read := _trait(frame, covariate, header)):
            traits[covariate.column] = Trait(by_respondent(*read[:2]), read[2])
    if len(frame.faults.found) > earlier_faults or state is None:
        return None
    if (state == UNREAD).any() or np.isnan(value).any():
        return None  # Ragged rows, whose faults came with the table.
    order = _row_order(respondent, state, value)
    return Survey(
        countries,
        [ids[key] for key in (keys % len(ids)).tolist()],
        keys // len(ids),
        weight,
        traits,
        respondent[order],
        state[order],
        value[order],
    )


def _row_order(respondent: Ints, state: Ints, value: Floats) -> Ints:
    states, place = ranked(state)
    pair, bits = respondent * len(states) + place, len(value).bit_length()
    # Each row's number rides in the last bits through `sort`, which is faster than `argsort`.
    tagged = np.sort(pair << bits | np.arange(len(pair)))
    return break_ties(tagged & (1 << bits) - 1, np.diff(tagged >> bits) == 0, (value, pair))


def _categories(frame: Frame, header: str, limit: int) -> tuple[tuple[str, ...], Ints]:
    names, codes = frame.coded(header)
    if len(names) > limit:
        message = f"{header} has {len(names):,} different values; the limit is {limit}."
        frame.faults.add(frame.loc, message, column=header)
        return names, codes
    spelling: dict[str, str] = {}
    for at, name in enumerate(names):
        if (other := spelling.setdefault(" ".join(name.casefold().split()), name)) != name:
            frame.faults.add(
                frame.loc,
                f"{shown(name)} and {shown(other)} differ only by case or spacing. Spell them "
                "alike, or give them clearly different names.",
                row=int(frame.lines[(codes == at).argmax()]),
                column=header,
            )
    return names, codes


def _countries(frame: Frame, header: str | None) -> tuple[tuple[str | None, ...], Ints]:
    if header is None:
        return (None,), np.zeros(len(frame), np.int64)
    return _categories(frame, header, MAX_COUNTRIES)


def _check_values(frame: Frame, header: str, value: Floats) -> None:
    scale = "Values are on the scale where full health is 1 and dead is 0"
    if (value > 1).mean() > 0.5:
        frame.faults.add(frame.loc, f"{scale}, but most are above 1. Rescale them.", column=header)
        return
    outside = (value < LOWEST_VALUE) | (value > HIGHEST_VALUE)
    frame.fault(
        outside,
        header,
        f"{scale}, and must lie between {LOWEST_VALUE:g} and {HIGHEST_VALUE:g}. If this is a code "
        "for a missing answer, leave the row out.",
    )


def _trait(
    frame: Frame, covariate: Covariate, roles: dict[str, str]
) -> tuple[str, Floats, tuple[str, ...] | None] | None:
    """The header, each row's value, and any categories."""
    header = frame.find(covariate.column)
    if header is None:
        message = f"There is no column {shown(covariate.column)}. The table has "
        frame.faults.add(frame.loc, f"{message}{frame.headers[:30]}.", column=covariate.column)
        return None
    for role in ("respondent", "value", "country"):
        if roles.get(role) == header:
            message = f"{shown(header)} is the {role}, which the model has already. It cannot be "
            frame.faults.add(("covariates",), f"{message}a covariate too.")
            return None
    if covariate.type != "category":
        trial = copy.copy(frame)
        trial.faults = Faults()
        numbers = trial.numbers(header)
        if covariate.type == "number" or np.isfinite(numbers).mean() > 0.3:
            frame.faults.found += trial.faults.found
            return header, numbers, None
    categories, codes = _categories(frame, header, MAX_CATEGORIES)
    return header, codes.astype(float), categories
