"""Finding what a parameter asks for in its source."""

import numpy as np

from schemas.appraisal.columns import COST, EFFECT, HETEROGENEITY, PARAMETER
from schemas.decision.findings import Findings
from schemas.decision.parameters import SUMMARIES, FromSource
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
        self._subsets: dict[tuple[Source, tuple[str, ...], bool], Source | None] = {}
        self._utilities: dict[tuple[str, str], list[MeanUtility]] = {}

    def find(
        self, asked: FromSource, source: Source, label: str, loc: Loc
    ) -> Column | Contrast | Utility | None:
        """None after a fault. `label` tells the source from those that are independent of it."""
        if isinstance(source.checked.data, Valuation):
            asked = as_state(asked, source.checked.data.study)
        if asked.state is not None or asked.states is not None:
            return self._utility(asked, source, label, loc)
        if asked.quantity is not None:
            if not self._has(source, asked.quantity, (*loc, "quantity")):
                return None
            return Column(label, self._supply.need(source, label, loc), asked.quantity)
        if not isinstance(source.checked.spec, MetaAnalysisSpec):
            self._findings.fault(
                (*loc, "treatment"),
                f'{asked.source!r} is a {source.checked.spec.kind}. Name a "quantity" of it.',
            )
            return None
        return self._contrast(asked, source, label, loc)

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

    def _contrast(self, asked: FromSource, source: Source, label: str, loc: Loc) -> Contrast | None:
        findings, earlier = self._findings, self._findings.count
        network = source.checked.data.network
        treatment, versus = asked.treatment or "", asked.versus or network.treatments[0]
        for field, name in (("treatment", treatment), ("versus", versus)):
            findings.member((*loc, field), name, network.treatments, "treatment")
        for study in asked.studies():
            findings.member((*loc, "study"), study, network.studies, "study")
        if asked.at:
            findings.fault((*loc, "at"), f"The source {asked.source!r} has no covariates.")
        random = source.checked.spec.effects == "random"
        if random and asked.summary is None:
            findings.fault(
                (*loc, "summary"),
                f"The source {asked.source!r} has random effects, and the decision can turn on "
                f"how they are summarised. Choose a summary: one of {SUMMARIES}.",
            )
        if findings.count > earlier:
            return None

        summary = asked.summary or "mean"
        if summary == "study":
            subset = self._subset(asked, source, (treatment, versus), loc)
            if subset is None:
                return None
            source, label = subset, f"{label}: {', '.join(asked.studies())}"
            summary = "predictive" if asked.predictive else "mean"
        elif not random and summary != "mean":
            findings.warn(
                "no_heterogeneity",
                f"The source {asked.source!r} has fixed effects, so its {summary} summary is the "
                "same as its mean.",
            )
            summary = "mean"
        reason = source.checked.data.why_unusable(treatment, versus)
        if reason:
            alone = f"Fitted to {asked.studies()} alone: " if asked.summary == "study" else ""
            findings.fault((*loc, "treatment"), alone + reason)
            return None
        need = self._supply.need(source, label, loc)
        own = asked.studies()[0] if summary == "shrunken" else None
        return Contrast(label, need, source.checked.data.network, treatment, versus, summary, own)

    def _subset(
        self, asked: FromSource, source: Source, compared: tuple[str, str], loc: Loc
    ) -> Source | None:
        """The fit of the chosen studies alone, under the source's priors."""
        spec: MetaAnalysisSpec = source.checked.spec
        network, studies = source.checked.data.network, asked.studies()
        arms = np.concatenate([network.arms_of(study) for study in studies])
        present = {network.treatments[code] for code in network.treatment[arms]}
        if not present.issuperset(compared):
            self._findings.fault(
                (*loc, "study"),
                f"{studies} did not include {sorted(set(compared) - present)}. The study summary "
                "uses nothing else; shrunken can borrow from the rest of the network.",
            )
            return None
        own_priors = {
            name: each for name, each in spec.priors.treatments.items() if name in present
        }
        if spec.reference not in present and (
            own_priors or (spec.priors.effect and spec.priors.effect.mean)
        ):
            self._findings.fault(
                (*loc, "study"),
                f"The source's priors are for effects against {spec.reference!r}, which {studies} "
                "did not include. Give these studies a source of their own.",
            )
            return None
        key = (source, tuple(studies), asked.predictive)
        if key not in self._subsets:
            tau = spec.priors.tau if asked.predictive else None
            update: dict[str, object] = {
                "name": None,
                "effects": "random" if asked.predictive else "fixed",
                "reference": spec.reference if spec.reference in present else None,
                "priors": spec.priors.model_copy(update={"tau": tau, "treatments": own_priors}),
            }
            alone = source.checked.data.restricted(studies).model_copy(update=update)
            self._subsets[key] = self._supply.check(alone, (*loc, "study"))
        return self._subsets[key]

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
        if "strategies" in read and not quantity.startswith(HETEROGENEITY):
            columns = [prefix + name for prefix in (COST, EFFECT) for name in read["strategies"]]
            columns += [PARAMETER + name for name in read["parameters"]]
            return self._findings.member(loc, quantity, columns, "quantity")
        return True
