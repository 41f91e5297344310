"""What a meta-analysis's effects are, and how they are written."""

from dataclasses import dataclass

from reports.charts.forest import ratio
from reports.stored import Stored
from reports.wording import interval, ratio_interval
from schemas.results import Row

_MEASURES = {
    "probit": "Difference in probits",
    "mean_difference": "Mean difference (the outcome's units)",
    "smd": "Standardised mean difference",
}
_BASELINES = {"logit": "Log odds", "cloglog": "Log hazard", "log": "Log rate", "probit": "Probit"}


@dataclass(frozen=True)
class Scale:
    name: str
    is_ratio: bool

    @classmethod
    def of(cls, stored: Stored) -> "Scale":
        if not compares(stored):
            return cls(_BASELINES.get(stored.spec["link"], "Mean"), False)
        measure = stored.spec["measure"]
        name = _MEASURES.get(measure, measure.replace("_", " ").capitalize())
        return cls(name, measure.endswith("_ratio"))

    @property
    def axis(self) -> str:
        return f"{self.name} (log scale)" if self.is_ratio else self.name

    def shown(self, value: float) -> float:
        return ratio(value) if self.is_ratio else value

    def estimate(self, row: Row, sign: int = 1, prefix: str = "") -> str:
        """The median and interval; with a `sign` of -1, of the opposite comparison."""
        ends = sorted(self.shown(sign * row[prefix + end]) for end in ("lower", "upper"))
        write = ratio_interval if self.is_ratio else interval
        return write(self.shown(sign * row["median"]), ends[0], ends[1])


def compares(stored: Stored) -> bool:
    return stored.spec.get("synthesis") != "baseline"


def has_spreads(stored: Stored) -> bool:
    return stored.spec["effects"] == "random" or bool(stored.spec.get("covariates"))


def direction(stored: Stored) -> str:
    better = stored.spec.get("better")
    return f" {better.capitalize()} values are better." if better else ""
