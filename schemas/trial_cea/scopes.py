"""The populations for which differences are reported, and the names of their draws."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from schemas.faults import Faults, shown
from schemas.reading.labels import label_of
from schemas.results import Bools, Floats
from schemas.trial_cea.design import Design
from schemas.trial_cea.options import Quantity

type Subgroups = dict[str, dict[str, float | str]]


@dataclass(frozen=True)
class Scope:
    kind: Literal["overall", "centre", "new_centre", "subgroup"]
    label: str | None
    arms: tuple[int, ...]
    """Those that have a difference from control here."""
    position: int = 0
    """A centre's place among the trial's and then the new ones."""
    z: Floats | None = None
    """The centre covariates that are given; the others are NaN."""
    among: dict[int, float] = field(default_factory=dict)
    """Only patients with these values of these columns."""
    at: dict[int, float] = field(default_factory=dict)
    """All patients, as if they had these."""

    def name(self, quantity: Quantity, arm: str) -> str:
        where = {
            "overall": "",
            "centre": f", {self.label}",
            "new_centre": ", new centre" + (f": {self.label}" if self.label else ""),
            "subgroup": f", subgroup: {self.label}",
        }
        return f"delta_{quantity}[{arm}{where[self.kind]}]"

    def members(self, design: Design) -> Bools:
        """The patients known to belong."""
        trial = design.trial
        if self.kind == "centre":
            return trial.centre == self.position
        members = design.in_overall[trial.centre]
        for column, value in self.among.items():
            members &= trial.x[column] == value
        return members


def default_subgroups(design: Design) -> Subgroups:
    names = sorted({each.covariate for each in design.options.interactions})
    covariates = design.trial.covariates
    return {
        f"{name}: {level}": {name: level} for name in names for level in covariates[name].levels
    }


def scopes_of(design: Design, subgroups: Subgroups, faults: Faults) -> list[Scope]:
    trial = design.trial
    treated = tuple(range(1, len(trial.arms)))
    scopes = [Scope("overall", None, treated)]
    if design.separate or design.random_differences:
        for centre, (name, known) in enumerate(zip(trial.centres, design.known, strict=True)):
            arms = [a for a in treated if design.hierarchical or (known[0] and known[a])]
            scopes.append(Scope("centre", name, tuple(arms), centre))
    if design.random_differences:
        new: list[tuple[str | None, Floats | None]]
        new = [*design.centres.new.items()] or [(None, None)]
        for position, (label, z) in enumerate(new, len(trial.centres)):
            scopes.append(Scope("new_centre", label, treated, position, z))
    for label, values in subgroups.items():
        scope = _subgroup(design, label, values, faults)
        if not scope.members(design).any():
            faults.add(("subgroups", label), "No patient is in this subgroup.")
        scopes.append(scope)
    return scopes


def _subgroup(design: Design, label: str, values: dict[str, float | str], faults: Faults) -> Scope:
    interacting = sorted({each.covariate for each in design.options.interactions})
    of_centres = design.centres.covariates if design.random_differences else ()
    z, among, at = np.full(len(of_centres), np.nan), dict[int, float](), dict[int, float]()
    if not values:
        faults.add(("subgroups", label), "A subgroup needs a value of some covariate.")
    for name, value in values.items():
        loc = ("subgroups", label, name)
        covariate = design.trial.covariates.get(name)
        if name not in (*interacting, *of_centres):
            faults.add(
                loc,
                f"The differences do not depend on {shown(name)}. Use one of "
                f"{[*interacting, *of_centres]}, or add it to covariates and interactions.",
            )
        elif covariate is not None and covariate.levels:
            if (level := covariate.levels.get(label_of(value))) is None:
                faults.add(loc, f"{name} is one of {list(covariate.levels)}.")
            else:
                among |= zip(covariate.columns, level, strict=True)
        elif isinstance(value, str):
            faults.add(loc, f"{name} is a number, not {shown(value)}.")
        elif covariate is None:
            z[of_centres.index(name)] = value
        else:
            seen = design.trial.x[covariate.columns[0]]
            if not np.nanmin(seen) <= value <= np.nanmax(seen):
                faults.add(loc, f"{name} runs from {np.nanmin(seen):g} to {np.nanmax(seen):g}.")
            at[covariate.columns[0]] = value
    treated = tuple(range(1, len(design.trial.arms)))
    return Scope("subgroup", label, treated, 0, z if of_centres else None, among, at)
