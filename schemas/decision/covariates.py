"""`at`: the covariates of a decision's setting, each a value, an expression or a mix of values."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, TypeAdapter, field_validator

from schemas.base import Strict
from schemas.decision.findings import Findings
from schemas.distributions import UNIVARIATE, Distribution, Univariate, named
from schemas.faults import Faults, InvalidSpec, Loc, shown
from schemas.frame import Frame, read_table
from schemas.meta_analysis.covariates import Regressor
from schemas.meta_analysis.evidence import At, Evidence
from schemas.meta_analysis.options import Label
from schemas.results import Floats
from schemas.tables import Table

MAX_COMBINATIONS = 2000
"""Of the rows of tables and the shares over which one strategy is averaged."""


class Shares(Strict):
    shares: dict[Label, Annotated[float, Field(ge=0, le=1)]] = Field(max_length=MAX_COMBINATIONS)
    """Of each category, or number, in the population."""

    @field_validator("shares")
    @classmethod
    def _whole(cls, shares: dict[str, float]) -> dict[str, float]:
        if abs(sum(shares.values()) - 1) > 1e-6:
            raise ValueError(f"The shares sum to {sum(shares.values()):.8g}, not 1.")
        return shares


_DISTRIBUTIONS = named(UNIVARIATE)


def _value(value: Any) -> Any:
    if isinstance(value, dict) and "shares" in value:
        return Shares.model_validate(value)
    if isinstance(value, dict) and str(value.get("dist")) in _DISTRIBUTIONS:
        return _DISTRIBUTIONS[value["dist"]].model_validate(value)
    if isinstance(value, Strict | str) or (type(value) in (int, float) and abs(value) <= 1e15):
        return value
    raise ValueError(
        'A covariate is a number, a category, an expression, {"shares": {...}}, or a distribution '
        f'whose "dist" is one of {list(_DISTRIBUTIONS)}.'
    )


type Value = Annotated[Shares | Univariate | float | str, BeforeValidator(_value)]
_VALUES: TypeAdapter[dict[str, Value]] = TypeAdapter(dict[str, Value])
_TABLE: TypeAdapter[Any] = TypeAdapter(Table)


def _setting(value: Any) -> Any:
    if isinstance(value, dict) and value.keys().isdisjoint({"csv", "cells", "dataset", "file"}):
        return _VALUES.validate_python(value)
    return _TABLE.validate_python(value)


type Setting = Annotated[dict[str, Value] | Table, BeforeValidator(_setting)]


@dataclass(frozen=True, eq=False)
class Listed:
    """Covariates that take one of so many joint values."""

    key: object
    """Effects whose mixes have the same key see the same covariates in any one setting."""
    rows: list[At]
    weights: Floats

    def values(self, regressor: Regressor) -> Floats:
        return np.array([regressor.value_at(row) for row in self.rows])


@dataclass(frozen=True, eq=False)
class Continuous:
    key: object
    distribution: Distribution


type Mix = Listed | Continuous


@dataclass
class Covariates:
    """Each of a source's covariates, by its column, is in one of these."""

    fixed: dict[str, float | str] = field(default_factory=dict)
    formulas: dict[str, str] = field(default_factory=dict)
    mixes: dict[str, Mix] = field(default_factory=dict)

    def mean(self, regressor: Regressor) -> float:
        """A formula's value is not known yet, so it counts as the centre."""
        mix = self.mixes.get(regressor.covariate.column)
        if isinstance(mix, Listed):
            return float(mix.weights @ mix.values(regressor))
        return regressor.value_at(self.fixed) if mix is None else mix.distribution.expected()

    def extremes(self, column: str) -> list[float | str]:
        """Values that span the covariate's in the setting; none for a formula."""
        mix = self.mixes.get(column)
        if isinstance(mix, Continuous):
            return list(mix.distribution.central().tolist())
        if mix is None:
            return [self.fixed[column]] if column in self.fixed else []
        values = sorted({row[column] for row in mix.rows})
        return values if isinstance(values[0], str) else [values[0], values[-1]]


def read_covariates(
    at: Any, weights: str | None, evidence: Evidence, loc: Loc, findings: Findings
) -> Covariates | None:
    """None after a fault. `loc` is the parameter's."""
    faults = Faults()
    categories = {each.covariate.column: each.categories for each in evidence.regressors}
    found = Covariates()
    if isinstance(at, dict):
        found = _by_name(at, categories, faults)
    elif frame := read_table(at, ("at",), faults):
        found = _from_table(frame, weights, categories)
    if not faults.found:
        valid = {name: each[0] if each else 0.0 for name, each in categories.items()}
        given = {name: valid.get(name, 0.0) for name in (*found.formulas, *found.mixes)}
        settings = [given | found.fixed]
        settings += [valid | {name: each} for name in found.mixes for each in found.extremes(name)]
        for problem in {each: None for at in settings for each in evidence.setting_faults(at)}:
            faults.add(("at",), problem)
    if faults.found:
        findings.adopt(loc, InvalidSpec(faults.found))
        return None
    return found


def _by_name(
    at: dict[str, Value], categories: dict[str, tuple[str, ...]], faults: Faults
) -> Covariates:
    found = Covariates()
    for name, value in at.items():
        numeric = categories.get(name) == ()
        if isinstance(value, Distribution):
            if categories.get(name):
                faults.add(("at", name), f'{shown(name)} is categorical, so give its "shares".')
            found.mixes[name] = Continuous((name, value.model_dump_json()), value)
        elif isinstance(value, Shares):
            shares = sorted((each, share) for each, share in value.shares.items() if share)
            rows: list[At] = [{name: _number(each) if numeric else each} for each, _ in shares]
            if any(isinstance(row[name], str) == numeric for row in rows):
                faults.add(("at", name), f"{shown(name)} is numeric, so give shares of numbers.")
            weights = np.array([share for _, share in shares])
            found.mixes[name] = Listed((name, *shares), rows, weights / weights.sum())
        elif numeric and isinstance(value, str):
            found.formulas[name] = value.strip()
        else:
            found.fixed[name] = value
    return found


def _number(text: str) -> float | str:
    try:
        return float(text) if abs(float(text)) <= 1e15 else text
    except ValueError:
        return text


def _from_table(
    frame: Frame, weights: str | None, categories: dict[str, tuple[str, ...]]
) -> Covariates:
    columns: dict[str, list[Any]] = {}
    headers = {name: frame.find(name) for name in sorted(categories)}
    for name, header in headers.items():
        if header is None:
            frame.faults.add(frame.loc, f"Give a column for the covariate {shown(name)}.")
        else:
            columns[name] = (
                frame.labels(header) if categories[name] else frame.numbers(header).tolist()
            )
    shares = _row_weights(frame, weights, [h for h in frame.headers if h not in headers.values()])
    if frame.faults.found:
        return Covariates()
    merged: dict[tuple[Any, ...], float] = {}
    for share, *row in zip(shares.tolist(), *columns.values(), strict=True):
        if share:
            merged[tuple(row)] = merged.get(tuple(row), 0.0) + share
    if len(merged) > MAX_COMBINATIONS:
        frame.faults.add(
            frame.loc,
            f"The table has {len(merged):,} different rows; the limit is {MAX_COMBINATIONS:,}. "
            "Round the covariates.",
        )
    listed = sorted(merged.items())
    rows: list[At] = [dict(zip(columns, row, strict=True)) for row, _ in listed]
    mix = Listed((*columns, *listed), rows, np.array([w for _, w in listed]) / shares.sum())
    return Covariates(mixes=dict.fromkeys(columns, mix))


def _row_weights(frame: Frame, weights: str | None, spare: list[str]) -> Floats:
    """Other numbers might be weights or might not, so only shares are taken for them unasked."""
    numeric = [header for header in spare if frame.holds_numbers(header)]
    header = weights and frame.find(weights)
    if weights is None and len(numeric) == 1 and abs(frame.numbers(numeric[0]).sum() - 1) < 1e-6:
        header = numeric[0]
    if header in spare:
        shares = frame.numbers(header)
        frame.fault(shares < 0, header, f"{header} is a weight, so it cannot be negative.")
        if not shares.any():
            frame.faults.add(frame.loc, "Every row has a weight of 0.", column=header)
        return shares
    if weights is not None:
        frame.faults.add(("weights",), f"Beside its covariates, `at` has no column {weights!r}.")
    elif numeric:
        frame.faults.add(
            frame.loc,
            f"The source has no covariates {numeric[:20]}. If a column says how common each row "
            'is, name it in "weights"; otherwise leave it out.',
        )
    return np.ones(len(frame))
