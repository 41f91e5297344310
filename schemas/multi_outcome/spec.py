"""The `multi_outcome` job."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from schemas.base import MAX_STORED_VALUES, Checked, FindJob, Spec
from schemas.faults import Faults, Loc, shown
from schemas.frame import read_table
from schemas.multi_outcome import names, structure
from schemas.multi_outcome.comparisons import DATA, Comparisons
from schemas.multi_outcome.correlations import read_correlations, scaled, why_not_definite
from schemas.multi_outcome.priors import Priors, resolve_priors
from schemas.multi_outcome.reports import Role, read_reports
from schemas.multi_outcome.signs import resolve_signs
from schemas.multi_outcome.trials import Trials
from schemas.reading.labels import clean_label
from schemas.results import Floats, Notice
from schemas.tables import Table

Factor = Annotated[float, Field(ge=0, le=2)]


@dataclass(frozen=True)
class Evidence:
    trials: Trials
    correlations: Floats
    """As given, in the order of `trials.outcomes`."""
    quantities: names.Quantities


class MultiOutcomeSpec(Spec):
    """A synthesis of trials that report different instruments, with the mappings between them."""

    kind: Literal["multi_outcome"]
    data: Table
    """One row an arm and instrument: study, treatment, outcome, then diff and se, or arm data."""
    columns: dict[Role, str] = {}
    """The table's own header for each role, where it differs."""
    correlations: Table
    """Between patients' scores: a row and a column for each instrument."""
    baseline_outcome: str
    """The instrument that `tau` is on. Random mappings vary against it."""
    mapping: Literal["fixed", "random"] = "random"
    effects: Literal["fixed", "random"] = "random"
    treatments: Literal["pooled", "separate"] = "pooled"
    """One effect for all active treatments, or one each."""
    reference: str | None = None
    """The control. Needed where the table does not show which treatment that is."""
    baseline_correlation: float = Field(0.5, gt=-1, lt=1)
    """Between a patient's baseline and follow-up scores, where no SD of the change is given."""
    correlation_scale: Factor = 1.0
    """Multiplies every correlation between two instruments."""
    sensitivity: list[Factor] = Field([], max_length=10)
    """Other values of `correlation_scale` to fit, such as [0.9, 1.1]."""
    signs: dict[str, Literal[1, -1]] = {}
    """Of mappings from the baseline outcome. By default, those of the correlations with it."""
    priors: Priors = Priors()

    @staticmethod
    def required_in_schedule(document: Mapping[str, Any]) -> tuple[str, ...]:
        return ("reference",) if document.get("treatments") == "separate" else ()

    def check(self, find_job: FindJob) -> "Checked[MultiOutcomeSpec, Evidence]":
        faults = Faults()
        if self.effects == "fixed" and self.priors.tau is not None:
            faults.add(("priors", "tau"), "Fixed effects have no tau. Remove one or the other.")
        if self.mapping == "fixed" and self.priors.cv is not None:
            faults.add(("priors", "cv"), "Fixed mappings have no cv. Remove one or the other.")
        matrix = read_table(self.correlations, ("correlations",), faults)
        trials, warnings = self._read_trials(faults)
        structure.check_links(trials, faults)
        correlations = None if matrix is None else read_correlations(matrix, trials.outcomes)
        faults.raise_if_any()
        assert correlations is not None

        self._check_scales(trials, correlations, faults)
        signs, conflicts = resolve_signs(trials, correlations, self.signs, faults)
        pooled = self.treatments == "pooled"
        quantities = names.Quantities(
            trials, pooled, self.effects == "random", self.mapping == "random"
        )
        priors, moved = resolve_priors(
            self.priors,
            trials,
            faults,
            effects=len(quantities.treatments),
            random_effects=quantities.random_effects,
            random_mappings=quantities.random_mappings,
        )
        self._check_draws(len(quantities.stored), faults)
        faults.raise_if_any()

        resolved = {
            "baseline_outcome": trials.outcomes[0],
            "reference": trials.treatments[0],
            "signs": signs,
        }
        read = {
            "studies": len(trials.studies),
            "arms": len(trials.arm_study),
            "data_points": len(trials.diff),
            "outcomes": list(trials.outcomes),
            "treatments": list(trials.treatments),
            **resolved,
            "priors": priors.model_dump(exclude_none=True),
        }
        warnings += [*conflicts, *moved, *(structure.pooling_warnings(trials) if pooled else [])]
        spec = self.model_copy(update={**resolved, "priors": priors})
        evidence = Evidence(trials, correlations, quantities)
        return Checked(spec, evidence, read, warnings, studies=trials.studies)

    def _read_trials(self, outer: Faults) -> tuple[Trials, list[Notice]]:
        """Raises, with the `outer` faults too, at the first stage that later ones cannot follow."""
        earlier_faults = len(outer.found)

        def stop_if_faulty() -> None:
            if len(outer.found) > earlier_faults:
                outer.raise_if_any()

        frame = read_table(self.data, DATA, outer)
        stop_if_faulty()
        assert frame is not None
        columns = {str(role): header for role, header in self.columns.items()}
        reports = read_reports(frame, columns, self.baseline_correlation)
        stop_if_faulty()
        assert reports is not None
        reference = clean_label(self.reference or "") or None
        structure.check_labels(reports, reference, outer)
        stop_if_faulty()
        comparisons = Comparisons(reports, reference, outer)
        comparisons.choose_reference(pooled=self.treatments == "pooled")
        stop_if_faulty()
        comparisons.compare()
        stop_if_faulty()
        baseline = clean_label(self.baseline_outcome)
        outcomes = sorted({difference.outcome for difference in comparisons.differences})
        if baseline not in outcomes:
            among = f"is not among the outcomes that trials compare: {shown(outcomes)}."
            outer.add(("baseline_outcome",), f"{shown(baseline)} {among}")
        stop_if_faulty()
        trials = comparisons.trials(baseline)
        structure.check_size(trials, outer, pooled=self.treatments == "pooled")
        stop_if_faulty()
        return trials, comparisons.warnings

    def _check_scales(self, trials: Trials, correlations: Floats, faults: Faults) -> None:
        factors: dict[Loc, float] = {("correlation_scale",): self.correlation_scale}
        factors |= {("sensitivity", at): factor for at, factor in enumerate(self.sensitivity)}
        for loc, factor in factors.items():
            if problem := why_not_definite(scaled(correlations, factor), trials.outcomes):
                faults.add(loc, f"Scaled by {factor:g}, the correlation matrix is {problem}")

    def _check_draws(self, quantities: int, faults: Faults) -> None:
        most = MAX_STORED_VALUES // quantities
        for name, draws in (("ess", 2 * self.sampling.ess), ("min_draws", self.sampling.min_draws)):
            if draws > most:
                faults.add(
                    ("sampling", name),
                    f"This fit has {quantities:,} quantities, so at most {most:,} draws can be "
                    f"stored, and this needs about {draws:,}. Ask for fewer.",
                )
