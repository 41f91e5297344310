"""From a table of patients to a trial."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from schemas.faults import Faults, shown
from schemas.frame import Frame
from schemas.ordering import break_ties
from schemas.reading.labels import clean_label, lookalikes
from schemas.results import Floats, Ints
from schemas.trial_cea.options import MAX_MAGNITUDE, TrialOptions
from schemas.trial_cea.trial import Covariate, Trial

MAX_ARMS = 10
MAX_LEVELS = 20
MAX_COLUMNS = 40
MAX_COUNT = 100_000
ONE_CENTRE = "all"
_NO_CATEGORY = ("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", ".")
"""Unlike a number, a category may well be called 'none'."""
_CENTRE_HEADER = re.compile(
    r"(study|trial|gp)?[\W_]*(cent(re|er)|country|site|cluster|hospital|clinic|practice)"
    r"[\W_]*(id|code|name|no|num|number)?\W*",
    re.IGNORECASE,
)


def read_trial(frame: Frame, spec: TrialOptions) -> tuple[Trial, Ints] | None:
    """The trial and each table row's centre, or None if there are faults."""
    earlier_faults = len(frame.faults.found)
    columns = {str(role): header for role, header in spec.columns.items()}
    # A table with no centres is one centre, unless they seem to be there under another name.
    has_centres = "centre" in columns or frame.find("centre") is not None
    if spec.pooling != "pooled":
        has_centres |= spec.pooling is not None or any(map(_CENTRE_HEADER.fullmatch, frame.headers))
    header = frame.roles(["centre"] * has_centres + ["arm", "cost", "effect"], columns)
    if header is None:
        return None
    centres: tuple[str, ...] = (ONE_CENTRE,)
    centre = np.zeros(len(frame), np.int64)
    if has_centres:
        centres, centre = coded(frame, header["centre"])
    arms, arm = _arms(frame, header["arm"], clean_label(spec.control))
    effect, cost = (_numbers(frame, header[role]) for role in ("effect", "cost"))
    _check_outcomes(frame, header, spec, effect, cost)
    covariates, names, x = _covariates(frame, spec, set(header.values()))
    if len(frame.faults.found) > earlier_faults:
        return None

    by_cost, cell = np.argsort(cost), centre * len(arms) + arm
    order = by_cost[np.argsort(cell[by_cost].astype(np.min_scalar_type(cell.max())), kind="stable")]
    order = break_ties(order, ~(abs(np.diff(cost[order])) > 0), (*x, effect, cost, cell))
    by_patient = centre[order], arm[order], effect[order], cost[order]
    return Trial(centres, arms, *by_patient, covariates, names, x[:, order]), centre


def coded(
    frame: Frame, header: str, labels: list[str] | None = None
) -> tuple[tuple[str, ...], Ints]:
    """The distinct labels in order, and each row's place among them."""
    if labels is None:
        names, codes = frame.coded(header)
    else:
        names = tuple(sorted(set(labels)))
        code = {name: position for position, name in enumerate(names)}
        codes = np.fromiter(map(code.__getitem__, labels), np.int64, len(labels))
    first_spelling: dict[str, str] = {}
    for name in names:
        other = first_spelling.setdefault(" ".join(name.casefold().split()), name)
        if other != name:
            frame.faults.add(
                frame.loc,
                f"{shown(name)} and {shown(other)} differ only by case or spacing. Spell them "
                "alike, or give them clearly different names.",
                row=int(frame.lines[(codes == names.index(name)).argmax()]),
                column=header,
            )
            break
    return names, codes


def _arms(frame: Frame, header: str, control: str) -> tuple[tuple[str, ...], Ints]:
    names, arm = coded(frame, header)
    named = [name for name in names if name]
    if not 2 <= len(named) <= MAX_ARMS:
        message = f"A trial has 2 to {MAX_ARMS} arms, but {header} holds {len(named):,}."
        frame.faults.add(frame.loc, message, column=header)
    elif control not in named:
        frame.faults.add(("control",), f"{shown(control)} is not among the arms: {named}.")
    else:
        at = names.index(control)
        return (control, *names[:at], *names[at + 1 :]), np.where(arm == at, 0, arm + (arm < at))
    return names, arm


def _numbers(frame: Frame, header: str) -> Floats:
    values = frame.numbers(header, optional=True)
    frame.fault(
        abs(values) > MAX_MAGNITUDE,
        header,
        f"{header} is beyond {MAX_MAGNITUDE:g}. Use a larger unit.",
    )
    return values


def _check_outcomes(
    frame: Frame, header: dict[str, str], spec: TrialOptions, effect: Floats, cost: Floats
) -> None:
    of_effect, of_cost = header["effect"], header["cost"]
    if not spec.is_linear("cost"):
        frame.fault(cost < 0, of_cost, f"A {spec.cost_distribution} cost cannot be negative.")
    if spec.effect_distribution == "bernoulli":
        neither = (effect != 0) & (effect != 1) & ~np.isnan(effect)
        frame.fault(neither, of_effect, "A bernoulli effect is 0 or 1.")
    elif not spec.is_linear("effect"):
        frame.fault(
            (effect < 0) | (effect % 1 > 0) | (effect > MAX_COUNT),
            of_effect,
            f"A {spec.effect_distribution} effect is a whole number from 0 to {MAX_COUNT:,}.",
        )


def _covariates(
    frame: Frame, spec: TrialOptions, taken: set[str]
) -> tuple[dict[str, Covariate], tuple[str, ...], Floats]:
    covariates: dict[str, Covariate] = {}
    columns: list[tuple[str, Floats]] = []
    for name in sorted(set(spec.categorical) - set(spec.covariates.either())):
        frame.faults.add(("categorical",), f"{shown(name)} is not among the covariates.")
    for name in spec.covariates.either():
        header = frame.find(name)
        if header is None or header in taken:
            problem = "is not a column of data" if header is None else "is already in use"
            message = f"The covariate {shown(name)} {problem}. The table has {frame.headers[:30]}."
            frame.faults.add(("covariates",), message, column=name)
            continue
        taken.add(header)
        with _faults_aside(frame):
            is_text = np.isnan(frame.numbers(header, optional=True)).all()
        read = _category if is_text or name in spec.categorical else _number
        own, levels = read(frame, name, header)
        covariates[name] = Covariate(name, range(len(columns), len(columns) + len(own)), levels)
        columns += own.items()
        if len(columns) > MAX_COLUMNS:
            message = f"The covariates need over {MAX_COLUMNS} slopes, one a number or category."
            frame.faults.add(("covariates",), message)
            break
    x = np.array([values for _, values in columns]).reshape(len(columns), len(frame))
    return covariates, tuple(name for name, _ in columns), x


type _Columns = tuple[dict[str, Floats], dict[str, tuple[float, ...]]]


def _number(frame: Frame, name: str, header: str) -> _Columns:
    values = _numbers(frame, header)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if not high - low > 1e-9 * max(abs(low), abs(high), 1e-9):
        frame.faults.add(frame.loc, f"The covariate {header} does not vary.", column=header)
    two_valued = not ((values > low) & (values < high)).any()
    return {name: values}, {f"{at:.15g}": (at,) for at in (low, high) if two_valued}


def _category(frame: Frame, name: str, header: str) -> _Columns:
    with _faults_aside(frame):
        labels = frame.labels(header)
    distinct = set(labels)
    levels = sorted(label for label in distinct if label.casefold() not in _NO_CATEGORY)
    if not 2 <= len(levels) <= MAX_LEVELS:
        frame.faults.add(
            frame.loc,
            f"A covariate holds numbers or 2 to {MAX_LEVELS} categories, but {header} has "
            f"{len(levels):,} categories, such as {shown(levels[:3])}.",
            column=header,
        )
        return {}, {}
    for label, other in lookalikes(levels):
        message = f"{shown(label)} and {shown(other)} look alike but are typed differently."
        frame.faults.add(frame.loc, message, column=header)
    names, code = coded(frame, header, [label if label in levels else "" for label in labels])
    indicators = np.array([[float(each == level) for each in names] for level in levels[1:]])
    if names[0] == "":
        indicators[:, 0] = np.nan
    return (
        {f"{name}: {level}": row[code] for level, row in zip(levels[1:], indicators, strict=True)},
        {level: tuple(float(level == other) for other in levels[1:]) for level in levels},
    )


@contextmanager
def _faults_aside(frame: Frame) -> Iterator[None]:
    """For a trial reading of a column, in which unreadable cells are no fault."""
    faults, frame.faults = frame.faults, Faults()
    try:
        yield
    finally:
        frame.faults = faults
