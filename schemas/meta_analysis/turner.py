"""Predictive priors for heterogeneity in log odds ratios, by type of outcome and comparison."""

from typing import Literal, get_args

from schemas.base import Strict
from schemas.spread_priors import LogNormalSpread

CITATION = (
    "Turner, Jackson, Wei, Thompson and Higgins (2015), Statistics in Medicine 34:984, Table IV, "
    "as tabulated in the R package bayesmeta 3.4"
)

Comparison = Literal[
    "drug_vs_control",
    "drug_vs_drug",
    "non_drug_vs_control",
    "non_drug_vs_drug",
    "non_drug_vs_non_drug",
]
OutcomeType = Literal[
    "all_cause_mortality",
    "obstetric",
    "cause_specific_mortality_or_major_morbidity",
    "resource_use",
    "surgical_or_device_success",
    "withdrawals",
    "internal_or_structural",
    "general_physical_health",
    "adverse_events",
    "infection_or_new_disease",
    "signs_or_symptoms",
    "pain",
    "quality_of_life",
    "mental_health",
    "biological_markers",
    "subjective",
]

# The means, then the SDs, of log(tau²), for each comparison in the order above.
_LOG_VARIANCE = {
    "all_cause_mortality": (
        (-3.95, -4.18, -4.17, -2.92, -3.5),
        (1.34, 1.41, 1.55, 1.02, 1.26),
    ),
    "obstetric": (
        (-3.52, -3.75, -3.74, -2.49, -3.08),
        (1.74, 1.79, 1.91, 1.5, 1.68),
    ),
    "cause_specific_mortality_or_major_morbidity": (
        (-3.71, -3.95, -3.93, -2.68, -3.27),
        (1.74, 1.79, 1.91, 1.51, 1.68),
    ),
    "resource_use": (
        (-2.34, -2.58, -2.56, -1.31, -1.9),
        (1.74, 1.79, 1.91, 1.5, 1.68),
    ),
    "surgical_or_device_success": (
        (-2.14, -2.37, -2.36, -1.11, -1.69),
        (1.74, 1.79, 1.91, 1.5, 1.68),
    ),
    "withdrawals": (
        (-2.99, -3.23, -3.21, -1.96, -2.55),
        (1.74, 1.79, 1.91, 1.51, 1.68),
    ),
    "internal_or_structural": (
        (-2.71, -2.94, -2.93, -1.67, -2.26),
        (1.74, 1.79, 1.92, 1.51, 1.68),
    ),
    "general_physical_health": (
        (-2.29, -2.53, -2.51, -1.26, -1.85),
        (1.53, 1.58, 1.72, 1.25, 1.46),
    ),
    "adverse_events": (
        (-1.87, -2.1, -2.1, -0.84, -1.43),
        (1.52, 1.58, 1.71, 1.24, 1.45),
    ),
    "infection_or_new_disease": (
        (-2.49, -2.73, -2.71, -1.46, -2.05),
        (1.52, 1.58, 1.71, 1.24, 1.45),
    ),
    "signs_or_symptoms": (
        (-2.06, -2.29, -2.28, -1.03, -1.61),
        (1.51, 1.58, 1.71, 1.24, 1.45),
    ),
    "pain": (
        (-1.83, -2.06, -2.05, -0.8, -1.38),
        (1.52, 1.58, 1.71, 1.25, 1.45),
    ),
    "quality_of_life": (
        (-2.54, -2.78, -2.77, -1.51, -2.1),
        (1.54, 1.6, 1.73, 1.27, 1.47),
    ),
    "mental_health": (
        (-2.12, -2.35, -2.34, -1.09, -1.67),
        (1.53, 1.6, 1.72, 1.27, 1.47),
    ),
    "biological_markers": (
        (-1.77, -2.0, -1.99, -0.74, -1.33),
        (1.52, 1.58, 1.71, 1.24, 1.45),
    ),
    "subjective": (
        (-2.7, -2.93, -2.92, -1.67, -2.26),
        (1.52, 1.58, 1.71, 1.25, 1.45),
    ),
}


class TurnerPrior(Strict):
    dist: Literal["turner"]
    outcome: OutcomeType
    comparison: Comparison

    def lognormal(self) -> LogNormalSpread:
        means, sds = _LOG_VARIANCE[self.outcome]
        at = get_args(Comparison).index(self.comparison)
        return LogNormalSpread(dist="lognormal", meanlog=means[at], sdlog=sds[at], on="tau_squared")
