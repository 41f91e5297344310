"""Finding the effect, or the baseline, that a parameter asks of a meta-analysis."""

from schemas.decision.covariates import Covariates, read_covariates
from schemas.decision.findings import Findings
from schemas.decision.parameters import SUMMARIES, FromSource
from schemas.decision.plan import Contrast, Slope
from schemas.decision.sources import Source, Supply
from schemas.decision.subsets import subset_model, treatments_in
from schemas.faults import InvalidSpec, Loc
from schemas.meta_analysis.evidence import Evidence
from schemas.meta_analysis.network import ZERO
from schemas.results import Floats


class Contrasts:
    def __init__(self, supply: Supply, findings: Findings) -> None:
        self._supply = supply
        self._findings = findings
        self._subsets: dict[tuple[Source, str], Source] = {}

    def find(self, asked: FromSource, source: Source, label: str, loc: Loc) -> Contrast | None:
        """None after a fault."""
        findings, earlier = self._findings, self._findings.count
        evidence: Evidence = source.checked.data
        compared = self._compared(asked, evidence, loc)
        for study in asked.studies():
            findings.member((*loc, "study"), study, evidence.network.studies, "study")
        at = None
        if asked.at and not evidence.regressors:
            findings.fault((*loc, "at"), f"The source {asked.source!r} has no covariates.")
        elif asked.at or asked.summary != "study":
            at = read_covariates(asked.at, asked.weights, evidence, loc, findings)
        random = evidence.options.effects == "random"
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
            subset = self._subset(asked, source, compared, at, loc)
            if subset is None:
                return None
            source, label = subset, f"{label}: {', '.join(asked.studies())}"
            evidence, summary = source.checked.data, "predictive" if asked.predictive else "mean"
        if not random and summary != "mean":
            findings.warn(
                "no_heterogeneity",
                f"The source {asked.source!r} has fixed effects, so its {summary} summary is the "
                "same as its mean.",
            )
            summary = "mean"
        weights, slopes = self._weights(evidence, compared, at or Covariates(), str(loc[-1]))
        if asked.base is not None and any(slope.formula for slope in slopes):
            findings.fault(
                (*loc, "base"),
                "A fixed base value could not follow the expression in `at` through subgroups, "
                "scenarios and sensitivity analyses. Remove one or the other.",
            )
            return None
        if not self._bounded(
            asked, evidence, compared, [weights, *(s.weights for s in slopes)], loc
        ):
            return None
        need = self._supply.need(source, label, loc)
        own = asked.studies()[0] if summary == "shrunken" else None
        return Contrast(label, need, evidence, *compared, summary, own, weights, slopes)

    def _compared(self, asked: FromSource, evidence: Evidence, loc: Loc) -> tuple[str, str]:
        findings, treatments = self._findings, evidence.network.treatments
        groups = evidence.options.groups
        group_of = {name: group for group, members in groups.items() for name in members}
        treatment, versus = (
            name if name in treatments else group_of.get(name, name)
            for name in (asked.treatment or ZERO, asked.versus or treatments[0])
        )
        if evidence.pools_baselines:
            pools = f"The source {asked.source!r} pools the baseline of {treatments[1]!r}"
            if asked.versus is not None:
                findings.fault(
                    (*loc, "versus"), f"{pools}, which is against nothing. Leave it out."
                )
            if treatment not in treatments:
                findings.fault((*loc, "treatment"), f"{pools}, not of {asked.treatment!r}.")
            return treatments[1], ZERO
        if asked.treatment is None:
            findings.fault(loc, f'Give a "treatment", or a "quantity", of {asked.source!r}.')
            return treatment, versus
        for field, name in (("treatment", treatment), ("versus", versus)):
            findings.member((*loc, field), name, treatments, "treatment")
        if treatment == versus and treatment in groups:
            findings.warn(
                "same_group",
                f"The source {asked.source!r} has both treatments of {loc[-1]} in the group "
                f"{treatment!r}, so that effect is 0.",
            )
        return treatment, versus

    def _weights(
        self, evidence: Evidence, compared: tuple[str, str], at: Covariates, parameter: str
    ) -> tuple[Floats, tuple[Slope, ...]]:
        treatment, versus = map(evidence.network.treatments.index, compared)
        weights, slopes = evidence.weights(*compared), []
        for regressor, by_treatment in zip(evidence.regressors, evidence.terms.slopes, strict=True):
            column, slope = (
                regressor.covariate.column,
                by_treatment[treatment] - by_treatment[versus],
            )
            if not slope.any():
                continue
            mean = at.mean(regressor)
            weights = weights + slope * (mean - regressor.centre)
            if column not in at.fixed:
                slopes.append(
                    Slope(regressor, slope, mean, at.formulas.get(column), at.mixes.get(column))
                )
            for value in at.extremes(column):
                wanted = regressor.value_at({column: value})
                for sentence in evidence.beyond_data(regressor, wanted, compared):
                    self._findings.warn("extrapolation", f"For {parameter}, {sentence}")
        return weights, tuple(slopes)

    def _bounded(
        self,
        asked: FromSource,
        evidence: Evidence,
        compared: tuple[str, str],
        sums: list[Floats],
        loc: Loc,
    ) -> bool:
        if not any(evidence.left_by_priors.frees(each) for each in sums):
            return True
        if evidence.pools_baselines:
            reason = "The data do not bound the baseline, so a vague prior would decide it."
        else:
            reason = evidence.why_unusable(*compared) or (
                "The data do not bound the covariates' slopes (arms with no events, or only "
                "events), so a vague prior would decide this effect. Give them a narrower prior."
            )
        alone = f"Fitted to {asked.studies()} alone: " if asked.summary == "study" else ""
        self._findings.fault((*loc, "treatment"), alone + reason)
        return False

    def _subset(
        self,
        asked: FromSource,
        source: Source,
        compared: tuple[str, str],
        at: Covariates | None,
        loc: Loc,
    ) -> Source | None:
        """The fit of the chosen studies alone, under the source's priors."""
        evidence: Evidence = source.checked.data
        options, studies, loc = evidence.options, asked.studies(), (*loc, "study")
        present = treatments_in(evidence, studies)
        if lacking := sorted(set(compared) - present - {ZERO}):
            self._findings.fault(
                loc,
                f"{studies} did not include {lacking}. The study summary uses nothing else; "
                "shrunken can borrow from the rest of the network.",
            )
            return None
        priors = options.priors
        against_reference = present & priors.treatments.keys() or (
            priors.effect and priors.effect.mean
        )
        if against_reference and options.reference not in present:
            self._findings.fault(
                loc,
                f"The source's priors are for effects against {options.reference!r}, which "
                f"{studies} did not include. Give these studies a source of their own.",
            )
            return None
        random = asked.predictive and options.effects == "random"
        model = subset_model(evidence, studies, random, at)
        key = (source, model.model_dump_json(exclude={"data"}))
        if key not in self._subsets:
            try:
                self._subsets[key] = Source(model.check(lambda _: None))
            except InvalidSpec as error:
                self._findings.fault(loc, f"Fitted to {studies} alone: {error}")
                return None
        kept = {each.column for each in model.covariates}
        dropped = [each.column for each in options.covariates if each.column not in kept]
        if dropped and at is not None:
            self._findings.warn(
                "covariates_dropped",
                f"{studies} alone cannot identify the covariates {dropped}, so {loc[-2]} is the "
                "effect at these studies' own values of them, not at those in `at`.",
            )
        return self._subsets[key]
