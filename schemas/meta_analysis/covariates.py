"""Reading covariates and classes, and settling what the spec leaves to the data."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from schemas.faults import Loc, shown
from schemas.meta_analysis.columns import Columns
from schemas.meta_analysis.counts import read_patients
from schemas.meta_analysis.network import Network
from schemas.meta_analysis.options import BASELINE_RISK, SIZE_POWERS, Classes, Covariate
from schemas.results import Bools, Floats

MAX_CATEGORIES = 30


@dataclass(frozen=True)
class Regressor:
    """One numeric column: a covariate, or one category of it."""

    covariate: Covariate
    """With `type`, `level` and `treatments` settled."""
    categories: tuple[str, ...]
    """All of a categorical covariate's, the base first."""
    category: str | None
    values: Floats
    """For each arm. Baseline risk has crude values here; the model uses the true ones."""
    applies: Bools
    """For each treatment."""
    centre: float
    spread: float

    @property
    def name(self) -> str:
        column = self.covariate.column
        return column if self.category is None else f"{column}={self.category}"

    @property
    def is_baseline_risk(self) -> bool:
        return self.covariate.column == BASELINE_RISK

    def value_at(self, setting: Mapping[str, float | str]) -> float:
        given = setting.get(self.covariate.column)
        if given is None:
            return self.centre
        return float(given) if self.category is None else float(as_category(given) == self.category)


def as_category(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:g}"


class _Refused(Exception):
    """With no message if the table's own faults say why."""


def read_covariate(
    covariate: Covariate, loc: Loc, columns: Columns, network: Network, crude_baselines: Floats
) -> list[Regressor]:
    """Empty after a fault."""
    faults = columns.frame.faults
    earlier = len(faults.found)
    try:
        by_arm, categories = _values(covariate, columns, network, crude_baselines)
        if len(faults.found) > earlier:
            return []
        return _regressors(
            _settled(covariate, by_arm, categories, network), by_arm, categories, columns, network
        )
    except _Refused as refusal:
        if refusal.args:
            faults.add(loc, f"The covariate {shown(covariate.column)} {refusal}")
        return []


def _applies(covariate: Covariate, network: Network) -> Bools:
    if unknown := sorted(set(covariate.treatments or ()) - set(network.treatments)):
        raise _Refused(f"names treatments that the network lacks: {unknown}.")
    return np.isin(network.treatments, covariate.treatments or network.treatments[1:])


def _values(
    covariate: Covariate, columns: Columns, network: Network, crude_baselines: Floats
) -> tuple[Floats, tuple[str, ...]]:
    """Each arm's number, or its category's place in the categories; NaN where empty."""
    frame, real = columns.frame, network.rows >= 0
    derived = covariate.column == BASELINE_RISK or covariate.column in SIZE_POWERS
    if derived and (covariate.type == "categorical" or covariate.level == "arm"):
        raise _Refused("is numeric and study-level.")
    if covariate.column == BASELINE_RISK:
        if _applies(covariate, network)[0]:
            raise _Refused("is the reference's own outcome, so it cannot modify the reference.")
        return crude_baselines[network.study], ()
    if covariate.column in SIZE_POWERS:
        if not columns.require("n"):
            raise _Refused
        n = np.where(real, read_patients(columns, columns.used)[network.rows], 0)
        size = network.by_study(n)
        if covariate.size == "active":
            active = real & _applies(covariate, network)[network.treatment]
            arms = network.by_study(active.astype(float))
            size = np.where(
                arms > 0, network.by_study(np.where(active, n, 0.0)) / np.maximum(arms, 1), size
            )
        return np.maximum(size[network.study], 1) ** SIZE_POWERS[covariate.column], ()

    header = frame.find(covariate.column)
    if header is None:
        raise _Refused(f"is not a column of the table, which has {frame.headers[:30]}.")
    if covariate.type == "numeric" or (covariate.type is None and frame.holds_numbers(header)):
        return np.where(real, frame.numbers(header, optional=True)[network.rows], np.nan), ()
    labels = np.where(real, np.array(frame.labels(header, optional=True))[network.rows], "")
    names, counts = np.unique(labels[labels != ""], return_counts=True)
    if len(names) > MAX_CATEGORIES:
        raise _Refused(f"has {len(names):,} categories; the limit is {MAX_CATEGORIES}.")
    if len({name.casefold() for name in names.tolist()}) < len(names):
        raise _Refused(f"has categories that differ only by case: {names.tolist()}.")
    categories = names[np.argsort(-counts, kind="stable")].tolist()
    if covariate.centre is not None:
        base = as_category(covariate.centre)
        if base not in categories:
            raise _Refused(f"has no category {shown(base)} to centre on, only {categories}.")
        categories.sort(key=lambda name: name != base)
    place = {name: float(at) for at, name in enumerate(categories)}
    return np.array([place.get(label, np.nan) for label in labels.tolist()]), tuple(categories)


def _settled(
    covariate: Covariate, values: Floats, categories: tuple[str, ...], network: Network
) -> Covariate:
    varies = np.fmax.reduceat(values, network.first_arms) > np.fmin.reduceat(
        values, network.first_arms
    )
    level, applies = covariate.level, _applies(covariate, network)
    if varies.any() and level != "arm":
        # A dose is plainly arm-level. Anything else that varies may well be a slip.
        is_dose = not categories and not np.nan_to_num(values[network.treatment == 0]).any()
        if level == "study" or not is_dose:
            raise _Refused(
                f"differs between the arms of study {shown(network.studies[varies.argmax()])}. "
                'Make them agree, or set "level": "arm".'
            )
        level = "arm"
    if level == "arm" and covariate.treatments is None:
        nonzero = np.nan_to_num(values + bool(categories)) != 0
        applies = np.bincount(network.treatment, nonzero) > 0
    if isinstance(covariate.centre, str) and not categories:
        raise _Refused("is numeric, so its centre must be a number.")
    if not applies.any():
        raise _Refused("is 0 or empty in every arm.")
    return covariate.model_copy(
        update={
            "type": "categorical" if categories else "numeric",
            "level": level or "study",
            "treatments": [
                name for name, on in zip(network.treatments, applies, strict=True) if on
            ],
        }
    )


def _regressors(
    covariate: Covariate,
    values: Floats,
    categories: tuple[str, ...],
    columns: Columns,
    network: Network,
) -> list[Regressor]:
    applies = _applies(covariate, network)
    if covariate.level == "study":
        values = np.fmax.reduceat(values, network.first_arms)[network.study]
        counted = np.diff(network.study, prepend=-1) > 0
    else:
        counted = applies[network.treatment]
    empty = np.isnan(values) & (counted | applies[network.treatment])
    if empty.any():
        columns.frame.fault(
            np.isin(np.arange(len(columns.frame)), network.rows[empty]),
            columns.frame.find(covariate.column),
            f"{covariate.column} is empty. Fill it in, or list the study in exclude_studies.",
        )
        raise _Refused
    values = np.nan_to_num(values)
    if np.abs(values).max() > 1e15:
        raise _Refused("has values beyond the limit of 1e15. Use a larger unit.")

    def regressor(category: str | None, column: Floats, centre: float | None) -> Regressor:
        if np.ptp(column[counted]) == 0:
            raise _Refused("has one value throughout, so the network cannot identify it.")
        spread = column[counted].std()
        centre = float(column[counted].mean()) if centre is None else centre
        return Regressor(covariate, categories, category, column, applies, centre, float(spread))

    if not categories:
        return [
            regressor(None, values, None if covariate.centre is None else float(covariate.centre))
        ]
    if len(categories) == 1:
        raise _Refused(f"is {shown(categories[0])} throughout, so the network cannot identify it.")
    centre = None if covariate.centre is None else 0.0
    return [
        regressor(name, 1.0 * (values == at), centre) for at, name in enumerate(categories) if at
    ]


def read_classes(classes: Classes, columns: Columns, network: Network) -> dict[str, str]:
    """The class of each treatment that has one."""
    frame, faults = columns.frame, columns.frame.faults
    pairs: set[tuple[str, str]] = set()
    if (classes.column is None) == (classes.members is None):
        faults.add(("classes",), "Give either column or members.")
    elif classes.members is not None:
        pairs = {(name, group) for group, names in classes.members.items() for name in names}
    elif (header := frame.find(str(classes.column))) is None:
        faults.add(("classes", "column"), f"There is no column {shown(classes.column)}.")
    else:
        labels = frame.labels(header, optional=True)
        arms = zip(network.treatment.tolist(), network.rows.tolist(), strict=True)
        pairs = {
            (network.treatments[t], labels[row]) for t, row in arms if row >= 0 and labels[row]
        }
    class_of: dict[str, str] = {}
    for name, group in sorted(pairs):
        if name not in network.treatments:
            faults.add(("classes", "members", group), f"There is no treatment {shown(name)}.")
        elif class_of.setdefault(name, group) != group:
            both = f"{shown(class_of[name])} and {shown(group)}"
            faults.add(("classes",), f"{shown(name)} is in two classes, {both}.")
    if isinstance(classes.sd, list):
        listed = [name for sharing in classes.sd for name in sharing]
        for name in dict.fromkeys(listed):
            if name not in class_of.values() or listed.count(name) > 1:
                faults.add(("classes", "sd"), f"{shown(name)} must be a class, and listed once.")
    return class_of
