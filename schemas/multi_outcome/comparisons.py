"""From reported rows to differences between arms, each against its study's comparator."""

import math
import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from schemas.faults import Faults, shown
from schemas.multi_outcome.reports import Report
from schemas.multi_outcome.trials import Trials
from schemas.results import Notice

MAX_ARMS = 10
"""In one study."""
UNNAMED_REFERENCE = "control"
DATA = ("data",)
_CONTROL = re.compile(r"placebo|control|sham|(usual|standard) care|no treatment", re.IGNORECASE)
"""The one treatment in every study can as well be the drug, against several controls."""


class Difference(NamedTuple):
    study: str
    treatment: str
    outcome: str
    versus: str
    diff: float
    arm_se: float
    versus_se: float


def _has_diff(report: Report) -> bool:
    return not math.isnan(report.diff)


def _has_mean(report: Report) -> bool:
    return not math.isnan(report.mean)


class Comparisons:
    """Faults go to `faults`; the other attributes are complete only if there are none."""

    def __init__(self, reports: list[Report], reference: str | None, faults: Faults) -> None:
        self._faults = faults
        self._studies: dict[str, list[Report]] = defaultdict(list)
        for report in sorted(reports, key=lambda report: report[:3]):
            self._studies[report.study].append(report)
        self.warnings: list[Notice] = []
        self.differences: list[Difference] = []
        self._comparators: dict[str, str] = {}
        self._named = {study: self._named_comparator(study, reference) for study in self._studies}
        self.reference = reference

    def _fault(self, report: Report, message: str) -> None:
        self._faults.add(DATA, message, row=report.line)

    def _named_comparator(self, study: str, reference: str | None) -> str | None:
        """What the study's differences are against, if it has any and the table says."""
        reports = self._studies[study]
        compared = {report.treatment for report in reports if _has_diff(report)}
        if not compared:
            return None
        named = {report.versus for report in reports if _has_diff(report) and report.versus}
        if not named:
            named = {report.treatment for report in reports} - compared
            named = {reference} if reference is not None and reference in named else named
        if len(named) > 1 or named & compared:
            self._fault(
                reports[0],
                f"The differences of study {shown(study)} must all be against one arm, which has "
                f"no diff itself; it could be {shown(sorted(named))}.",
            )
        return min(named, default=None)

    def _unnamed(self) -> list[str]:
        return [
            study
            for study, reports in self._studies.items()
            if self._named[study] is None and any(map(_has_diff, reports))
        ]

    def choose_reference(self, *, pooled: bool) -> None:
        """Only where the table leaves no doubt, if the choice changes the model or a sign."""
        if self.reference is not None:
            return
        reports = [report for rows in self._studies.values() for report in rows]
        named = set(filter(None, self._named.values()))
        studies = Counter(treatment for _, treatment in {report[:2] for report in reports})
        compared = {report.treatment for report in reports if _has_diff(report)}
        everywhere = [name for name, count in studies.items() if count == len(self._studies)]
        controls = list(filter(_CONTROL.fullmatch, studies))
        if len(self._unnamed()) == len(self._studies):
            self.reference = UNNAMED_REFERENCE
        elif len(named) == 1 and not named & compared:
            self.reference = min(named)
        elif not compared and len(everywhere) == 1 and controls == everywhere:
            self.reference = everywhere[0]
        elif not pooled and not self._unnamed():
            studies.update(filter(None, self._named.values()))
            self.reference = min(studies, key=lambda name: (-studies[name], name))
        else:
            self._faults.add(
                ("reference",),
                "Name the control treatment, which effects are against, in reference. The "
                f"table has {shown(sorted({*studies, *named}))}.",
            )

    def compare(self) -> None:
        assert self.reference is not None
        for study, reports in self._studies.items():
            earlier = len(self.differences), len(self._faults.found)
            arms = {report.treatment for report in reports}
            if any(map(_has_diff, reports)):
                comparator = self._named[study] or self.reference
            else:
                arms = {report.treatment for report in reports if _has_mean(report)} or arms
                comparator = self.reference if self.reference in arms else min(arms)
            self._comparators[study] = comparator
            if len(arms | {comparator}) > MAX_ARMS:
                self._fault(reports[0], f"Study {shown(study)} has more than {MAX_ARMS} arms.")
                continue
            by_outcome: dict[str, list[Report]] = defaultdict(list)
            for report in reports:
                by_outcome[report.outcome].append(report)
            for rows in by_outcome.values():
                (self._given if any(map(_has_diff, rows)) else self._from_arms)(rows, comparator)
            if earlier == (len(self.differences), len(self._faults.found)):
                self._fault(
                    reports[0],
                    f"Study {shown(study)} has no outcome in two arms, so it compares nothing. "
                    "Add its other arms or leave it out.",
                )

    def _given(self, rows: list[Report], comparator: str) -> None:
        control_se = next((row.se for row in rows if row.treatment == comparator), math.nan)
        for row in rows:
            if row.treatment == comparator:
                if _has_diff(row):
                    self._fault(
                        row,
                        f"{shown(comparator)} is the reference, so it cannot have a difference "
                        "against itself. Name what this row is against in a column versus.",
                    )
            elif not _has_diff(row):
                if _has_mean(row) or not math.isnan(row.se):
                    self._fault(row, "diff is empty, but this arm is not the study's comparator.")
            elif control_se >= row.se:
                self._fault(
                    row,
                    f"The se of a difference, {row.se:g}, must be above that of its comparator's "
                    f"mean, {control_se:g}. The comparator's row takes an se, not an SD.",
                )
            else:
                shared = row.se / math.sqrt(2) if math.isnan(control_se) else control_se
                own = math.sqrt(row.se**2 - shared**2)
                self.differences.append(Difference(*row[:3], comparator, row.diff, own, shared))

    def _from_arms(self, rows: list[Report], comparator: str) -> None:
        for row in rows:
            if row.treatment != comparator and not _has_mean(row) and not math.isnan(row.se):
                self._fault(row, "This row has a standard error, but no diff or mean.")
        rows = sorted(filter(_has_mean, rows), key=lambda row: row.treatment != comparator)
        if len(rows) == 1:
            message = (
                f"Only one arm of study {shown(rows[0].study)} reports {shown(rows[0].outcome)}, "
                f"so row {rows[0].line} compares nothing and is not used."
            )
            self.warnings.append(Notice(code="outcome_in_one_arm", message=message))
        self.differences += [
            Difference(*row[:3], rows[0].treatment, row.mean - rows[0].mean, row.se, rows[0].se)
            for row in rows[1:]
        ]

    def trials(self, baseline_outcome: str) -> Trials:
        assert self.reference is not None
        rows = sorted(self.differences)
        arms = sorted(
            {(row.study, name) for row in rows for name in (row.treatment, row.versus)},
            key=lambda arm: (arm[0], arm[1] != self._comparators[arm[0]], arm[1]),
        )
        studies = tuple(self._studies)
        treatments = (self.reference, *sorted({name for _, name in arms} - {self.reference}))
        outcomes = (baseline_outcome, *sorted({row.outcome for row in rows} - {baseline_outcome}))
        study, treatment, outcome, arm = (
            {name: place for place, name in enumerate(names)}
            for names in (studies, treatments, outcomes, arms)
        )
        return Trials(
            studies,
            treatments,
            outcomes,
            np.array([study[name] for name, _ in arms]),
            np.array([treatment[name] for _, name in arms]),
            np.array([outcome[row.outcome] for row in rows]),
            np.array([arm[row.study, row.treatment] for row in rows]),
            np.array([arm[row.study, row.versus] for row in rows]),
            *np.array([row[4:] for row in rows]).T.copy(),
        )
