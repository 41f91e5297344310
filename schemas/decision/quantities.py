"""Finding what a parameter asks for in its source."""

from schemas.appraisal.columns import COST, EFFECT, HETEROGENEITY, PARAMETER
from schemas.decision.contrasts import Contrasts
from schemas.decision.findings import Findings
from schemas.decision.parameters import FromSource
from schemas.decision.plan import Column, Contrast, Utility
from schemas.decision.sources import Source, Supply
from schemas.faults import InvalidSpec, Loc
from schemas.meta_analysis.quantities import stored_quantities
from schemas.meta_analysis.spec import MetaAnalysisSpec
from schemas.multi_outcome.spec import MultiOutcomeSpec
from schemas.valuation.check import Valuation
from schemas.valuation.request import MeanUtility, as_state, mean_utility


class Quantities:
    def __init__(self, supply: Supply, findings: Findings) -> None:
        self._supply = supply
        self._findings = findings
        self._contrasts = Contrasts(supply, findings)
        self._utilities: dict[tuple[str, str], list[MeanUtility]] = {}

    def find(
        self, asked: FromSource, source: Source, label: str, loc: Loc
    ) -> Column | Contrast | Utility | None:
        """None after a fault. `label` tells the source from those that are independent of it."""
        if reason := _why_no_source(source):
            self._findings.fault((*loc, "source"), f"{asked.source!r} {reason}")
            return None
        if isinstance(source.checked.data, Valuation):
            asked = as_state(asked, source.checked.data.study)
        if asked.state is not None or asked.states is not None:
            return self._utility(asked, source, label, loc)
        if asked.quantity is not None:
            if not self._has(source, asked.quantity, (*loc, "quantity")):
                return None
            lower = getattr(source.checked.spec, "better", None) == "lower"
            if lower and asked.quantity.startswith(("delta_effect", "mean_effect")):
                self._findings.warn(
                    "lower_is_better",
                    f"Lower effects are better in {asked.source!r}, and {asked.quantity} keeps its "
                    "sign. A decision takes more effect as better, so its model must subtract it.",
                )
            return Column(label, self._supply.need(source, label, loc), asked.quantity)
        if not isinstance(source.checked.spec, MetaAnalysisSpec):
            self._findings.fault(
                (*loc, "treatment"),
                f'{asked.source!r} is a {source.checked.spec.kind}. Name a "quantity" of it.',
            )
            return None
        return self._contrasts.find(asked, source, label, loc)

    def _utility(self, asked: FromSource, source: Source, label: str, loc: Loc) -> Utility | None:
        valuation = source.checked.data
        if not isinstance(valuation, Valuation):
            kind = source.checked.spec.kind
            self._findings.fault(loc, f"{asked.source!r} is a {kind}, which has no health states.")
            return None
        try:
            wanted = mean_utility(asked, valuation)
        except InvalidSpec as error:
            self._findings.adopt(loc, error)
            return None
        need = self._supply.need(source, label, loc)
        together = self._utilities.setdefault((label, need), [])
        if wanted not in together:
            together.append(wanted)
        return Utility(label, need, valuation, together, together.index(wanted))

    def _has(self, source: Source, quantity: str, loc: Loc) -> bool:
        """Where a kind's columns are not known beforehand, the run looks for the quantity."""
        read = source.checked.read
        if isinstance(source.checked.spec, MetaAnalysisSpec):
            evidence = source.checked.data
            unbounded = dict(stored_quantities(evidence, evidence.left_by_priors))
            if unbounded.get(quantity):
                self._findings.fault(
                    loc,
                    f"The data do not bound {quantity} (arms with no events, or only events), so "
                    "a vague prior would decide it.",
                )
                return False
            return self._findings.member(loc, quantity, unbounded, "quantity")
        if isinstance(source.checked.spec, MultiOutcomeSpec):
            stored = source.checked.data.quantities.stored
            return self._findings.member(loc, quantity, stored, "quantity")
        if "increments" in read and quantity.startswith("delta_"):
            return self._findings.member(loc, quantity, read["increments"], "quantity")
        if "strategies" in read and not quantity.startswith(HETEROGENEITY):
            columns = [prefix + name for prefix in (COST, EFFECT) for name in read["strategies"]]
            columns += [PARAMETER + name for name in read["parameters"]]
            return self._findings.member(loc, quantity, columns, "quantity")
        return True


def _why_no_source(source: Source) -> str | None:
    spec = source.checked.spec
    if spec.kind == "model_selection":
        return 'compares models. Choose one, and give the "job" of its row in the table models.'
    if isinstance(spec, MetaAnalysisSpec) and spec.consistency == "ume":
        return (
            "has unrelated mean effects, which need not agree with each other, so they cannot "
            'rank strategies. Use "consistency": "assume".'
        )
    return None
