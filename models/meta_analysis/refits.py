"""Tables that each take several further fits: node splits, and leaving one study out."""

from dataclasses import dataclass, field

import numpy as np

from models.control import Control, ModelFailure
from models.inference.sampling import sampling_warnings
from models.meta_analysis.deviance import deviance_tables
from models.meta_analysis.effects import comparison_rows, comparisons, sums_of
from models.meta_analysis.fit import Fit, fit
from schemas.faults import InvalidSpec
from schemas.meta_analysis.evidence import Evidence
from schemas.meta_analysis.omission import without_study
from schemas.meta_analysis.terms import INCONSISTENCY
from schemas.results import Floats, Notice, Row


@dataclass
class Refits:
    """Further fits of one job. It has converged only if they all have."""

    control: Control
    converged: bool = True
    warnings: list[Notice] = field(default_factory=list)

    def fit(self, purpose: str, evidence: Evidence, sums: dict[str, Floats]) -> Fit:
        try:
            refit = fit(evidence, sums, self.control)
        except ModelFailure as failure:
            raise ModelFailure(failure.code, f"{purpose}: {failure}") from None
        self.converged &= refit.posterior.converged
        self.warn(purpose, sampling_warnings(refit.posterior))
        return refit

    def warn(self, purpose: str, warnings: list[Notice]) -> None:
        self.warnings += [
            Notice(code=each.code, message=f"{purpose}: {each.message}") for each in warnings
        ]

    def node_splits(self, whole: Fit) -> list[Row]:
        """Direct against indirect evidence, one comparison at a time (Dias et al. 2010)."""
        evidence, rows = whole.evidence, []
        for pair in evidence.splittable():
            versus, treatment = (evidence.network.treatments[t] for t in pair)
            split = evidence.with_split(pair)
            indirect, difference = (
                split.weights(treatment, versus),
                split.terms.unit_vector(INCONSISTENCY),
            )
            sums = {"direct": indirect + difference, "indirect": indirect, "difference": difference}
            refit = self.fit(f"Splitting {treatment!r} against {versus!r}", split, sums)
            network = evidence.weights(treatment, versus) @ whole.stored[whole.layout.coefficients]
            row: Row = {"treatment": treatment, "versus": versus}
            row |= {"network": float(network.mean()), "network_sd": float(network.std(ddof=1))}
            row["network_lower"], row["network_upper"] = np.quantile(
                network, [0.025, 0.975]
            ).tolist()
            for name in sums:
                summary = refit.summary(name)
                row[name] = summary["mean"]
                row |= {f"{name}_{column}": summary[column] for column in ("sd", "lower", "upper")}
            above = float((refit.draws("difference") > 0).mean())
            unbounded = any(refit.summary(name)["decided_by_prior"] for name in sums)
            row |= {"p": 2 * min(above, 1 - above), "decided_by_prior": unbounded}
            rows.append(row | _tau(refit) | deviance_tables(refit)["fit"][0])
        return rows

    def leave_one_out(self, evidence: Evidence) -> list[Row]:
        rows = []
        for study in evidence.network.studies:
            try:
                rest = without_study(evidence, study)
            except InvalidSpec as refusal:
                message = f"The model cannot be fitted without {study!r}. {refusal}"
                self.warnings.append(Notice(code="study_is_essential", message=message))
                continue
            wanted = comparisons(rest)["effects"]
            refit = self.fit(f"Without {study!r}", rest, sums_of({"effects": wanted}))
            effects = comparison_rows(refit, wanted, predictive=False)
            rows += [{"without": study, **row, **_tau(refit)} for row in effects]
        return rows


def _tau(refit: Fit) -> Row:
    return {"tau": next((row["median"] for row in refit.summaries[refit.layout.tau]), None)}
