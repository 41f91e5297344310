"""The `trial_cea` job."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from schemas.base import Checked, FindJob
from schemas.faults import Faults, shown
from schemas.frame import Frame, read_table
from schemas.results import Notice
from schemas.trial_cea.centres import read_centres
from schemas.trial_cea.design import Design, design_of
from schemas.trial_cea.identification import check_identified
from schemas.trial_cea.limits import check_cells, check_size
from schemas.trial_cea.notices import missing_counts, notices
from schemas.trial_cea.options import MAX_SUBGROUPS, QUANTITIES, Quantity, TrialOptions
from schemas.trial_cea.patients import read_trial
from schemas.trial_cea.priors import Priors
from schemas.trial_cea.scopes import Scope, default_subgroups, scopes_of
from schemas.trial_cea.terms import (
    Scale,
    Term,
    check_interactions,
    resolve_priors,
    scale_of,
    terms_of,
)


@dataclass(frozen=True)
class Analysis:
    design: Design
    scales: dict[Quantity, Scale]
    terms: list[Term]
    priors: Priors
    scopes: list[Scope]

    def increment_names(self) -> list[str]:
        """In the order in which they lead the draws."""
        arms = self.design.trial.arms
        return [
            scope.name(quantity, arms[arm])
            for scope in self.scopes
            for quantity in QUANTITIES
            for arm in scope.arms
        ]


class TrialCeaSpec(TrialOptions):
    """Cost-effectiveness from a trial's patients, overall and for each centre."""

    kind: Literal["trial_cea"]

    def check(self, find_job: FindJob) -> "Checked[TrialCeaSpec, Analysis]":
        faults = Faults()
        frame, design, centres = self._read(faults)
        check_cells(design, faults)
        faults.raise_if_any()
        check_identified(design, faults)
        check_interactions(design, faults)
        _check_shift(design, faults)
        faults.raise_if_any()

        scales = {quantity: scale_of(design, quantity) for quantity in QUANTITIES}
        terms = [term for quantity in QUANTITIES for term in terms_of(design, quantity)]
        priors = resolve_priors(design, scales, terms, faults)
        subgroups = default_subgroups(design) if self.subgroups is None else self.subgroups
        if len(subgroups) > MAX_SUBGROUPS:
            faults.add(("subgroups",), f"Name at most {MAX_SUBGROUPS} subgroups.")
        analysis = Analysis(design, scales, terms, priors, scopes_of(design, subgroups, faults))
        check_size(design, len(terms), analysis.scopes, faults)
        names = Counter([*analysis.increment_names(), *(term.name for term in terms)])
        for name in (name for name, count in names.items() if count > 1):
            faults.add(("data",), f"Two results would be called {shown(name)}. Change a label.")
        faults.raise_if_any()

        resolved = {"control": design.trial.arms[0], "priors": priors, "subgroups": subgroups}
        spec = design.options.model_copy(update=resolved)
        assert isinstance(spec, TrialCeaSpec)
        warnings = [
            Notice(code=code, message=message)
            for code, message in notices(design, frame, analysis.scopes)
        ]
        return Checked(spec, analysis, _understood(analysis, centres), warnings)

    def _read(self, faults: Faults) -> tuple[Frame, Design, int]:
        """The table, the design and the number of centres, or `InvalidSpec`."""
        frame = read_table(self.data, ("data",), faults)
        read = None if frame is None else read_trial(frame, self)
        faults.raise_if_any()
        assert frame is not None and read is not None
        trial, centre_of_row = read
        centres = read_centres(self, frame, trial.centres, centre_of_row, faults)
        design = None if centres is None else design_of(self, trial, centres, faults)
        faults.raise_if_any()
        assert design is not None
        return frame, design, len(trial.centres)


def _check_shift(design: Design, faults: Faults) -> None:
    options, arms = design.options, design.trial.arms
    for quantity in QUANTITIES:
        for arm, shift in getattr(options.missing_shift, quantity).items():
            loc = ("missing_shift", quantity, arm)
            if arm not in arms:
                faults.add(loc, f"{shown(arm)} is not among the arms: {list(arms)}.")
            if options.distribution(quantity) == "bernoulli" and abs(shift) > 1:
                faults.add(loc, "A shift in a probability lies between -1 and 1.")


def _understood(analysis: Analysis, centres: int) -> dict[str, Any]:
    trial, options = analysis.design.recorded, analysis.design.options
    return {
        "patients": len(trial.arm),
        "centres": centres,
        "arms": list(trial.arms),
        "control": trial.arms[0],
        "pooling": options.pooling,
        "randomisation": options.randomisation,
        "missing": missing_counts(trial),
        "covariates": list(trial.column_names),
        "new_centres": [s.label for s in analysis.scopes if s.kind == "new_centre" and s.label],
        "increments": analysis.increment_names(),
        "priors": analysis.priors.model_dump(exclude_none=True),
    }
