"""Running a model with its scenarios and subgroups, and gathering their tables."""

from collections.abc import Mapping

from models.appraisal.appraise import Appraisal, appraise, thresholds_for
from models.appraisal.sample import Sample
from models.control import Control, ModelFailure
from models.decision import tables as describe
from models.decision.cases import CaseResults, run_case
from models.decision.evaluate import Evaluator
from models.decision.inputs import Inputs
from models.decision.sensitivity import break_even, one_way
from schemas.appraisal.spec import AppraisalSpec
from schemas.decision.plan import Plan, context
from schemas.decision.spec import DecisionSpec
from schemas.decision.streams import stream
from schemas.results import Notice, Outcome, Row

type Tables = dict[str, list[Row]]


def report_model(
    spec: DecisionSpec, plan: Plan, needed: Mapping[str, Outcome], control: Control
) -> tuple[Sample, Tables, list[Notice]]:
    evaluator = Evaluator(Inputs(spec.seed, plan.draws, needed), control)
    with control.timing("modelling"):
        runs = [
            run_case(case, evaluator, 1 / len(plan.cases), detailed=case is plan.cases[0])
            for case in plan.cases
        ]
    base = runs[0]
    with control.timing("appraising"):
        appraiser = _Appraiser(spec, runs, control)
        tables, warnings = appraiser.tables, appraiser.warnings
    tables["base_case"] = describe.base_case_rows(base.whole)
    tables["totals"] = describe.totals_rows(base.whole, base.case.models)
    tables["costs"] = describe.cost_rows(base.whole)
    tables["parameters"] = describe.parameter_rows(base, independent=not needed)
    if trace := describe.trace_rows(base):
        tables["trace"] = trace

    evaluator.stage, evaluator.done = "varying parameters", 0.0
    with control.timing("varying"):
        if spec.one_way:
            tables["one_way"] = one_way(evaluator, base.case, spec.one_way)
        for search in spec.break_even:
            row, notices = break_even(evaluator, base.case, search)
            tables.setdefault("break_even", []).append(row)
            warnings += notices
    return base.whole.sample, tables, warnings


class _Appraiser:
    """Appraises each scenario and subgroup with the same thresholds and random numbers."""

    def __init__(self, spec: DecisionSpec, runs: list[CaseResults], control: Control) -> None:
        self.tables: Tables = {}
        self.warnings = [warning for run in runs for warning in run.warnings]
        self._control = control
        self._appraisals = 0
        self._said: dict[tuple[str, str], list[str]] = {}
        samples = [each.sample for run in runs for each in (run.whole, *run.parts)]
        self._thresholds = thresholds_for(samples, spec)
        for run in runs:
            about = context(run.case.name, None)
            appraisal = self._appraise(run.whole.sample, run.case.questions, about, run is runs[0])
            if run is runs[0]:
                self.tables |= appraisal.tables
            label = {"scenario": run.case.name} if spec.scenarios else {}
            if spec.scenarios:
                self._add("scenario", label, appraisal, describe.base_case_rows(run.whole))
            if spec.subgroups:
                self._add_subgroups(run, label)
        # What holds of every scenario and subgroup is said once.
        for (code, message), places in self._said.items():
            everywhere = len(places) == self._appraisals
            self.warnings += [
                Notice(code=code, message=about + message)
                for about in ([""] if everywhere else places)
            ]

    def _add_subgroups(self, run: CaseResults, label: Row) -> None:
        questions = run.case.questions
        for model, part in zip(run.case.models, run.parts, strict=True):
            population = questions.population and questions.population.model_copy(
                update={"per_year": questions.population.per_year * model.weight}
            )
            own = questions.model_copy(update={"population": population})
            appraisal = self._appraise(part.sample, own, context(run.case.name, model.subgroup))
            labels = {**label, "subgroup": model.subgroup, "weight": model.weight}
            self._add("subgroup", labels, appraisal, describe.base_case_rows(part))
        rows = describe.stratification_rows(run, self._thresholds)
        self.tables.setdefault("stratification", []).extend({**label, **row} for row in rows)

    def _appraise(
        self, sample: Sample, questions: AppraisalSpec, about: str, in_full: bool = False
    ) -> Appraisal:
        if not in_full:  # Only named groups have a column in the side-by-side tables.
            questions = questions.model_copy(update={"evppi": questions.evppi or {}})
        rng = stream(questions.seed, "appraisal")
        try:
            appraisal = appraise(sample, questions, rng, self._control, self._thresholds)
        except ModelFailure as failure:
            if about and type(failure) is ModelFailure:
                raise ModelFailure(failure.code, f"{about}{failure}") from None
            raise
        self._appraisals += 1
        for each in appraisal.warnings:
            self._said.setdefault((each.code, each.message), []).append(about)
        return appraisal

    def _add(self, kind: str, labels: Row, appraisal: Appraisal, base_case: list[Row]) -> None:
        fixed = {row["strategy"]: row for row in base_case}
        columns = ("cost", "effect", "icer", "status")
        self.tables.setdefault(f"{kind}s", []).extend({**labels, **r} for r in appraisal.headline)
        self.tables.setdefault(f"{kind}_strategies", []).extend(
            {**labels, **row, **{f"base_case_{c}": fixed[row["strategy"]][c] for c in columns}}
            for row in appraisal.tables["strategies"]
        )
