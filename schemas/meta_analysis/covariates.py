"""Reading covariates, and settling what the spec leaves to the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from schemas.faults import Cause, Loc, shown
from schemas.frame import Frame
from schemas.meta_analysis.columns import Columns
from schemas.meta_analysis.counts import read_patients
from schemas.meta_analysis.network import Network
from schemas.meta_analysis.options import BASELINE_RISK, SIZE_POWERS, Covariate
from schemas.reading.labels import label_of
from schemas.results import Bools, Floats

MAX_CATEGORIES = 30
LARGEST_VALUE = 1e15
_FARTHEST_CENTRE = 1e4
"""In SDs of the covariate. Beyond it, rounding hides which slopes the network identifies."""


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
    return label_of(value)


def is_derived(covariate: Covariate) -> bool:
    """From the outcomes or the sizes, rather than read from a column."""
    return covariate.column == BASELINE_RISK or covariate.column in SIZE_POWERS


def check_columns(covariates: Sequence[Covariate], frame: Frame) -> None:
    for at, covariate in enumerate(covariates):
        found = frame.find(covariate.column) is not None
        if found and is_derived(covariate):
            problem = (
                "is worked out from the arms, but the table has a column of that name too. Rename "
                "the column, and name whichever you mean."
            )
        elif not found and not is_derived(covariate):
            problem = (
                f"is not a column of the table, which has {frame.headers[:30]}, nor one of "
                f"{[*SIZE_POWERS, BASELINE_RISK]}."
            )
        else:
            continue
        frame.faults.add(("covariates", at), f"The covariate {shown(covariate.column)} {problem}")


class _Refused(Exception):
    """With no message if the table's own faults say why."""

    cause: Cause | None = None


class _Unidentified(_Refused):
    cause = "unidentified"


def read_covariate(
    covariate: Covariate,
    loc: Loc,
    columns: Columns,
    network: Network,
    crude_baselines: Floats,
    class_of: Mapping[str, str],
) -> list[Regressor]:
    """Empty after a fault, here or in `check_columns`."""
    faults = columns.frame.faults
    earlier = len(faults.found)
    try:
        by_arm, categories = _values(covariate, columns, network, crude_baselines)
        if len(faults.found) > earlier:
            return []
        settled = _settled(covariate, by_arm, categories, network, class_of)
        if covariate.size == "active":  # Which arms those are is known only now.
            by_arm, _ = _values(settled, columns, network, crude_baselines)
        return _regressors(settled, by_arm, categories, columns, network)
    except _Refused as refusal:
        if refusal.args:
            with faults.caused_by(refusal.cause):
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
    if is_derived(covariate) and (covariate.type == "categorical" or covariate.level == "arm"):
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
        raise _Refused
    if covariate.type == "numeric" or (covariate.type is None and frame.holds_numbers(header)):
        return np.where(real, frame.numbers(header, optional=True)[network.rows], np.nan), ()
    labels = np.where(real, np.array(columns.labels(header, optional=True))[network.rows], "")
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


def like_a_dose(values: Floats, categories: tuple[str, ...], network: Network) -> bool:
    """Numbers that are 0 or absent in all the reference's arms."""
    return not categories and not np.nan_to_num(values[network.treatment == 0]).any()


def _settled(
    covariate: Covariate,
    values: Floats,
    categories: tuple[str, ...],
    network: Network,
    class_of: Mapping[str, str],
) -> Covariate:
    varies = np.fmax.reduceat(values, network.first_arms) > np.fmin.reduceat(
        values, network.first_arms
    )
    level, applies = covariate.level, _applies(covariate, network)
    if varies.any() and level != "arm":
        # A dose is plainly arm-level. Anything else that varies may well be a slip.
        if level == "study" or not like_a_dose(values, categories, network):
            raise _Refused(
                f"differs between the arms of study {shown(network.studies[varies.argmax()])}. "
                'Make them agree, or set "level": "arm".'
            )
        level = "arm"
    if level is None and covariate.treatments is None:
        given = np.bincount(network.treatment, ~np.isnan(values)) > 0
        if not given[0] and not given[1:].all() and given.any():
            without = [name for name, has in zip(network.treatments, given, strict=True) if not has]
            raise _Refused(
                f'is empty in every arm of {without}. Set "level": "arm" if it is a dose that they '
                'lack, or "study" if it describes the whole study.'
            )
    if level == "arm" and covariate.treatments is None:
        nonzero = np.nan_to_num(values + bool(categories)) != 0
        applies = np.bincount(network.treatment, nonzero) > 0
        # One slope on every treatment would cancel out of all effects, and so modify none.
        applies[0] &= not applies.all()
    if covariate.interaction == "class" and covariate.treatments is None and not applies[0]:
        # A class has one slope, and the reference's is 0.
        own = class_of.get(network.treatments[0])
        applies &= [own is None or class_of.get(name) != own for name in network.treatments]
        if own is not None and not applies.any():
            raise _Refused("has nothing to modify outside the reference's class, whose slope is 0.")
    if isinstance(covariate.centre, str) and not categories:
        raise _Refused("is numeric, so its centre must be a number.")
    if not applies.any():
        raise _Unidentified("is 0 or empty in every arm.")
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
        with columns.frame.faults.caused_by("missing_value"):
            columns.frame.fault(
                np.isin(np.arange(len(columns.frame)), network.rows[empty]),
                columns.frame.find(covariate.column),
                f"{covariate.column} is empty or NA. Fill it in, or list the study in "
                "exclude_studies.",
            )
        raise _Refused
    values = np.nan_to_num(values)
    if np.abs(values).max() > LARGEST_VALUE:
        raise _Refused(f"has values beyond the limit of {LARGEST_VALUE:g}. Use a larger unit.")

    def regressor(category: str | None, column: Floats, centre: float | None) -> Regressor:
        mean, spread = float(column[counted].mean()), float(column[counted].std())
        if np.ptp(column[counted]) <= 1e-13 * abs(mean):  # All but for rounding.
            raise _Unidentified("has one value throughout, so the network cannot identify it.")
        if spread < 1 / LARGEST_VALUE:
            raise _Refused(f"varies by under {1 / LARGEST_VALUE:g}. Use a smaller unit.")
        centre = mean if centre is None else centre
        if abs(centre - mean) > _FARTHEST_CENTRE * spread:
            raise _Refused(f"has a centre too far from its values, whose mean is {mean:g}.")
        return Regressor(covariate, categories, category, column, applies, centre, spread)

    if not categories:
        return [
            regressor(None, values, None if covariate.centre is None else float(covariate.centre))
        ]
    if len(categories) == 1:
        raise _Unidentified(
            f"is {shown(categories[0])} throughout, so the network cannot identify it."
        )
    centre = None if covariate.centre is None else 0.0
    return [
        regressor(name, 1.0 * (values == at), centre) for at, name in enumerate(categories) if at
    ]
