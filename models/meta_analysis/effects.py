"""The tables of relative effects: against the reference, all pairs, and at covariate values."""

import math
from dataclasses import dataclass

import numpy as np

from models.meta_analysis.fit import Fit
from models.meta_analysis.predictive import predictive_intervals
from schemas.meta_analysis.evidence import At, Evidence
from schemas.meta_analysis.outcomes import RATIOS
from schemas.results import Floats, Row


@dataclass(frozen=True)
class Comparison:
    treatment: str
    versus: str
    weights: Floats
    at: At | None = None

    @property
    def name(self) -> str:
        return f"{self.treatment!r} against {self.versus!r}" + (f" at {self.at}" if self.at else "")


def comparisons(evidence: Evidence) -> dict[str, list[Comparison]]:
    """What each table reports."""
    treatments, terms = evidence.network.treatments, evidence.terms

    def against(versus: int, effects: Floats, at: At | None = None) -> list[Comparison]:
        return [
            Comparison(treatments[t], treatments[versus], effects[t] - effects[versus], at)
            for t in range(versus + 1, len(treatments))
        ]

    if evidence.options.consistency == "ume":
        unit = np.eye(len(terms.names))
        # Each pair is turned as under consistency, so that the two fits can be laid side by side.
        pairs = [
            Comparison(
                treatments[max(pair)], treatments[min(pair)], unit[at] * np.sign(pair[1] - pair[0])
            )
            for pair, at in terms.direct.items()
        ]
    else:
        pairs = [
            each for versus in range(len(treatments)) for each in against(versus, terms.effects)
        ]
    tables = {"effects": [each for each in pairs if each.versus == treatments[0]]}
    if not evidence.pools_baselines:
        tables["contrasts"] = pairs
    if settings := evidence.options.settings:
        tables["predictions"] = [
            each for at in settings for each in against(0, terms.effects_at(at), at)
        ]
    return tables


def sums_of(tables: dict[str, list[Comparison]]) -> dict[str, Floats]:
    return {each.name: each.weights for table in tables.values() for each in table}


def comparison_rows(fit: Fit, wanted: list[Comparison], *, predictive: bool) -> list[Row]:
    rows = [
        {"treatment": each.treatment, "versus": each.versus or None}
        | {f"at[{name}]": value for name, value in (each.at or {}).items()}
        | fit.summary(each.name)
        for each in wanted
    ]
    if predictive:
        intervals = [[None, None]] * len(rows)
        if fit.layout.design.random:
            effects = np.array([fit.draws(each.name) for each in wanted])
            rng = np.random.default_rng(fit.evidence.options.seed)
            intervals = predictive_intervals(
                effects, fit.stored[fit.layout.tau.start], rng
            ).tolist()
        for row, (lower, upper) in zip(rows, intervals, strict=True):
            row |= {"pred_lower": lower, "pred_upper": upper}
    return with_ratios(fit.evidence, rows)


def with_ratios(evidence: Evidence, rows: list[Row]) -> list[Row]:
    """Adds the median and the intervals on the natural scale, where effects are log ratios."""
    if evidence.options.measure in RATIOS and not evidence.pools_baselines:
        for row in rows:
            for column in ("median", "lower", "upper", "pred_lower", "pred_upper"):
                if column in row:
                    shown = row[column] is not None and row[column] < 700
                    name = "ratio" if column == "median" else f"ratio_{column}"
                    row[name] = math.exp(row[column]) if shown else None
    return rows
