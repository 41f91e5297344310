"""The part of a `decision` spec that is answered from draws of cost and effect."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Annotated, Any

import numpy as np
from pydantic import Discriminator, Field, Tag, field_validator

from schemas.appraisal.arms import arm_means, impossible_arm
from schemas.appraisal.columns import PARAMETER, Layout, read_layout
from schemas.appraisal.differences import refuse_differences
from schemas.appraisal.sheets import JoinedSheets, PsaSheets, read_sheets
from schemas.appraisal.studies import AnyStudy
from schemas.base import MAX_DRAWS, MAX_STORED_VALUES, Checked, FindJob, Spec, Strict
from schemas.faults import Faults, Loc
from schemas.frame import Frame, read_table
from schemas.results import Draws, Notice
from schemas.tables import Table
from schemas.units import Units

MAX_THRESHOLDS = 1001
MAX_DEFAULT_THRESHOLDS = 144
MAX_GROUPS = 200
MAX_GROUP_SIZE = 100
MAX_STUDIES = 20
MAX_ROWS = 200_000
"""Of the `evppi` table, and of the `evsi` table."""
MAX_MAGNITUDE = 1e50

type Label = Annotated[str, Field(min_length=1, max_length=200)]
type Threshold = Annotated[float, Field(ge=0, le=1e30)]
type Group = Annotated[list[str], Field(min_length=1, max_length=MAX_GROUP_SIZE)]


class FinishedJob(Strict):
    job: str
    """The id of a decision, whose draws are used again."""


def _psa_form(psa: Any) -> str:
    for form in (FinishedJob, PsaSheets):
        if isinstance(psa, form) or (isinstance(psa, dict) and psa.keys() & form.model_fields):
            return form.__name__
    return "AnyTable"


Psa = Annotated[
    Annotated[FinishedJob, Tag("FinishedJob")]
    | Annotated[PsaSheets, Tag("PsaSheets")]
    | Annotated[Table, Tag("AnyTable")],
    Discriminator(_psa_form),
]


class Population(Strict):
    """Those whom the decision affects."""

    per_year: float = Field(gt=0, le=1e12)
    years: float = Field(gt=0, le=1000)
    discount: float = Field(ge=0, lt=1)
    """Yearly, from year 0: 0.035 for 3.5%."""


class AppraisalSpec(Spec):
    """A subclass's `check` returns `check_psa` when `psa` is given. Otherwise it calls
    `check_questions`, and lists the names of its draws' parameters in `read["parameters"]`, where
    a job that takes this one as its `psa` looks for them.
    """

    psa: Psa | None = None
    """A row a draw, with cost_<strategy>, effect_<strategy> and parameters; the same as separate
    `costs`, `effects` and `parameters`; or a decision job."""
    columns: dict[str, str | list[str]] = {}
    """The header of a cost_<strategy>, effect_<strategy> or param_<name>, where it differs; and
    lists of headers that are `parameters`, or to `ignore`."""
    thresholds: list[Threshold] | None = Field(None, min_length=1, max_length=MAX_THRESHOLDS)
    """Per unit of effect. By default about 100 round values up to twice the largest ICER."""
    units: Units = Units()
    population: Population | None = None
    evppi: dict[Label, Group] | None = Field(None, max_length=MAX_GROUPS)
    """Named groups of parameters. By default each parameter alone; `{}` asks for none."""
    evsi: dict[Label, AnyStudy] = Field({}, max_length=MAX_STUDIES)

    @field_validator("thresholds")
    @classmethod
    def _rising(cls, thresholds: list[float] | None) -> list[float] | None:
        return None if thresholds is None else sorted(set(thresholds))


def check_questions(spec: AppraisalSpec, parameter_names: Collection[str], faults: Faults) -> None:
    """`parameter_names` are the keys that the model's `Sample.parameters` will have."""
    if spec.columns and (spec.psa is None or isinstance(spec.psa, FinishedJob)):
        faults.add(("columns",), "columns describes an uploaded psa table, and there is none.")
    asked: list[tuple[Loc, str]] = [
        (("evppi", group, place), name)
        for group, names in (spec.evppi or {}).items()
        for place, name in enumerate(names)
    ]
    for label, study in spec.evsi.items():
        asked += [(("evsi", label, role), name) for role, name in study.measured().items()]
    for loc, name in asked:
        if name not in parameter_names:
            # Matching is slow, so a spec that is wrong throughout gets no more suggestions.
            close = get_close_matches(name[:200], parameter_names) if len(faults.found) < 20 else []
            hint = f"The nearest are {close}." if close else f"There are {[*parameter_names][:20]}."
            faults.add(loc, f"The draws have no parameter {name!r}. {hint}")

    thresholds = len(spec.thresholds or ()) or MAX_DEFAULT_THRESHOLDS
    counts = {
        "evppi": len(parameter_names if spec.evppi is None else spec.evppi),
        "evsi": sum(len(study.n) for study in spec.evsi.values()),
    }
    for table, count in counts.items():
        if count * thresholds > MAX_ROWS:
            faults.add(
                (table,),
                f"The {table} table would have {count:,} rows at each of {thresholds:,} "
                f"thresholds; the limit is {MAX_ROWS:,} rows. Ask for fewer of either.",
            )


def check_psa[S: AppraisalSpec](spec: S, find_job: FindJob) -> Checked[S, Draws | None]:
    """The data are the table's draws, or None when `needs["psa"]` names the job that has them."""
    assert spec.psa is not None
    faults = Faults()
    if isinstance(spec.psa, FinishedJob):
        job = spec.psa.job
        earlier = find_job(job)
        names: list[str] = []
        if isinstance(earlier, AppraisalSpec):
            names = list(earlier.check(find_job).read["parameters"])
            spec = _by_own_names(spec, {name: PARAMETER + name for name in names})
            if spec.evppi and _has_model(earlier, find_job):
                groups = {group: _with_parts(each, names) for group, each in spec.evppi.items()}
                for group in (name for name, each in groups.items() if len(each) > MAX_GROUP_SIZE):
                    message = f"With their parts, these are over {MAX_GROUP_SIZE} parameters."
                    faults.add(("evppi", group), message)
                spec = spec.model_copy(update={"evppi": groups})
            check_questions(spec, names, faults)
        elif earlier is None:
            faults.add(("psa", "job"), f"There is no job {job!r}.")
        else:
            faults.add(("psa", "job"), f"The job {job!r} is a {earlier.kind}, not a decision.")
        faults.raise_if_any()
        named = {"job": job, "parameters": names}
        return Checked(spec, None, named, needs={"psa": job}, names_jobs=frozenset({job}))

    frame: Frame | JoinedSheets | None
    if isinstance(spec.psa, PsaSheets):
        frame = read_sheets(spec.psa, faults)
    else:
        frame = read_table(spec.psa, ("psa",), faults)
    if frame is None or not 2 <= len(frame) <= MAX_DRAWS:
        if frame is not None:
            faults.add(
                ("psa",),
                f"A psa table has 2 to {MAX_DRAWS:,} rows, one a draw, not {len(frame):,}.",
            )
        faults.raise_if_any()
    assert frame is not None
    layout = read_layout(frame.headers, spec.columns, faults)
    layout, warnings = _without_remarks(frame, layout)
    spec = _by_own_names(spec, layout.parameters)
    check_questions(spec, layout.parameters, faults)
    if len(frame) * len(layout.roles()) > MAX_STORED_VALUES:
        faults.add(("psa",), f"A psa table holds at most {MAX_STORED_VALUES:,} numbers.")
    if len(frame) * len(layout.roles()) > MAX_STORED_VALUES or layout.past_limits():
        faults.raise_if_any()
    draws = _read_draws(frame, layout, spec)
    faults.raise_if_any()
    refuse_differences(layout, draws, faults)
    faults.raise_if_any()
    read = {
        "draws": len(frame),
        "strategies": list(layout.cost),
        "parameters": list(layout.parameters),
    }
    return Checked(spec, draws, read, warnings)


def _has_model(spec: Spec | None, find_job: FindJob) -> bool:
    psa = getattr(spec, "psa", None)
    return _has_model(find_job(psa.job), find_job) if isinstance(psa, FinishedJob) else psa is None


def _with_parts(group: list[str], labels: list[str]) -> list[str]:
    """As in the model, a name stands for its subgroups' own values, components and slopes too."""
    found: dict[str, None] = {}
    for name in group:
        parts = [it for it in labels if it == name or it.startswith((f"{name}[", f"{name}."))]
        found |= dict.fromkeys(parts or [name])
    return list(found)


def _without_remarks(frame: Frame | JoinedSheets, layout: Layout) -> tuple[Layout, list[Notice]]:
    """A column of words can be no parameter, whatever else it is."""
    prose = [header for header in layout.parameters.values() if frame.is_prose(header)]
    prose = [it for it in prose if it.removeprefix(PARAMETER) not in layout.heterogeneity]
    if not prose:
        return layout, []
    kept = {name: header for name, header in layout.parameters.items() if header not in prose}
    message = f"These columns hold no numbers, so they are not parameters: {prose[:20]}."
    return replace(layout, parameters=kept), [Notice(code="columns_ignored", message=message)]


def _by_own_names[S: AppraisalSpec](spec: S, headers: Mapping[str, str]) -> S:
    """The spec with each parameter that it calls by its header called by its name instead."""
    names = {header: name for name, header in headers.items() if header not in headers}
    evppi = spec.evppi and {
        label: [names.get(name, name) for name in group] for label, group in spec.evppi.items()
    }
    evsi = {
        label: study.model_copy(
            update={role: names.get(name, name) for role, name in study.measured().items()}
        )
        for label, study in spec.evsi.items()
    }
    return spec.model_copy(update={"evppi": evppi, "evsi": evsi})


def _read_draws(frame: Frame | JoinedSheets, layout: Layout, spec: AppraisalSpec) -> Draws:
    roles = layout.roles()
    draws = Draws(tuple(roles), np.empty((len(roles), len(frame))))
    for role, header in roles.items():
        numbers = draws[role]
        numbers[:] = frame.numbers(header)
        frame.fault(abs(numbers) > MAX_MAGNITUDE, header, f"{header} is beyond {MAX_MAGNITUDE:g}.")
        if header in layout.heterogeneity.values():
            frame.fault(numbers < 0, header, f"{header} is an SD, so it cannot be negative.")
    values = {name: draws[PARAMETER + name] for name in layout.parameters}
    for label, study in spec.evsi.items():
        # A cell that is no number has its fault already.
        readable = {
            name: values[name]
            for name in study.measured().values()
            if name in values and not np.isnan(values[name]).any()
        }
        if found := impossible_arm(study, arm_means(study, readable)):
            frame.faults.add(
                ("evsi", label, found.role),
                found.message,
                row=int(frame.lines[found.draw]),
                column=layout.parameters.get(study.measured().get(found.role, "")),
            )
    return draws
