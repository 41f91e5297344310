"""What `htafit run` prints for each job kind. A kind that is not listed shows all its tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Section:
    table: str
    title: str | Callable[[dict[str, Any]], str]
    """It may quote the resolved spec, as in `{reference}`."""
    columns: tuple[str, ...] = ()
    """All, if empty. A column with no values is left out, and `at` stands for every `at[...]`."""
    spread: tuple[str, str] | None = None
    """Give each value of the first column a column of its own, filled from the second."""
    only: str | None = None
    """A pattern that the first column must match."""
    needs: str | None = None
    """A column without which there is nothing to show."""


_INTERVAL = ("mean", "sd", "median", "lower", "upper", "decided_by_prior")
_RATIO = ("ratio", "ratio_lower", "ratio_upper")
_VARIATION = ("threshold", "optimal", "icer", "probability", "evpi")


def _scale(spec: dict[str, Any]) -> str:
    if spec["synthesis"] == "baseline":
        return f"({spec['link']} scale, 95% intervals)"
    measure = spec["measure"].replace("_", " ")
    return f"({'log ' * measure.endswith('ratio')}{measure}, 95% intervals)"


def _effects_title(spec: dict[str, Any]) -> str:
    what = "Pooled baseline on" if spec["synthesis"] == "baseline" else "Effects against"
    where = ", at the covariates' centres" * bool(spec["covariates"])
    return f"{what} {spec['reference']}{where} {_scale(spec)}"


def _trial_title(spec: dict[str, Any]) -> str:
    return "Overall cost-effectiveness" + ", with the effect avoided" * (spec["better"] == "lower")


LAYOUTS: dict[str, tuple[Section, ...]] = {
    "meta_analysis": (
        Section(
            "effects",
            _effects_title,
            ("treatment", *_INTERVAL, "pred_lower", "pred_upper"),
        ),
        Section(
            "effects", "As ratios (medians, 95% intervals)", ("treatment", *_RATIO), needs="ratio"
        ),
        Section(
            "predictions",
            lambda spec: f"Effects at other values {_scale(spec)}",
            ("treatment", "at", "mean", "lower", "upper", "decided_by_prior", *_RATIO),
        ),
        Section(
            "node_splits",
            "Direct against indirect evidence (a small p means that they disagree)",
            ("treatment", "versus", "direct", "indirect", "p", "decided_by_prior"),
        ),
        Section("absolute", "Absolute outcomes", ("treatment", "summary", "category", *_INTERVAL)),
        Section("parameters", "Parameters", ("name", *_INTERVAL), only=r"tau|beta\[.*"),
        Section("ranks", "Ranks", ("treatment", "mean_rank", "sucra", "p_best")),
        Section("fit", "Fit"),
    ),
    "model_selection": (
        Section(
            "models",
            "Models (best: within 3 of the lowest DIC)",
            ("step", "label", "resdev", "pd", "dic", "tau", "key", "best"),
        ),
        Section(
            "effects",
            lambda spec: f"Effects in the best models {_scale(spec)}",
            ("label", "treatment", "versus", "at", "mean", "lower", "upper", "decided_by_prior"),
        ),
        Section(
            "models", "Jobs to name as a decision's source", ("best", "label", "job"), only="True"
        ),
    ),
    "valuation": (
        Section(
            "fitted", "Valued states", ("country", "state", "n", "observed", "predicted", "sd")
        ),
        Section("holdout", "Held-out states"),
        Section("accuracy", "Predicted against observed means"),
        Section("parameters", "Parameters", ("name", *_INTERVAL), only=r"(?!deviation\[).*"),
    ),
    "trial_cea": (
        Section(
            "increments",
            "Differences from {control} ({pooling} analysis, 95% intervals)",
            ("scope", "centre", "subgroup", "arm", "quantity", "mean", "sd", "lower", "upper"),
        ),
        Section("parameters", "Parameters", ("name", *_INTERVAL), only=r"(tau|beta)_.*"),
        Section(
            "icer",
            _trial_title,
            ("scope", "strategy", "cost", "effect", "icer", "status"),
            only="overall",
        ),
        Section(
            "net_benefit",
            "Overall incremental net benefit",
            ("scope", "arm", "threshold", "mean", "lower", "upper"),
            only="overall",
        ),
        Section(
            "ceac",
            "Overall probability of being cost-effective",
            ("scope", "threshold", "strategy", "probability"),
            only="overall",
        ),
        Section("evpi", "Overall EVPI", ("scope", "threshold", "evpi", "se"), only="overall"),
        Section("fit", "Fit"),
    ),
    "multi_outcome": (
        Section(
            "effects",
            "Effects against the reference (95% intervals)",
            ("outcome", "treatment", *_INTERVAL, "pred_lower", "pred_upper"),
        ),
        Section("parameters", "Parameters", ("name", *_INTERVAL), only=r"tau|cv|mapping\[.*"),
        Section("deviance", "Deviance by study"),
        Section("fit", "Fit"),
        Section("sensitivity_fit", "Fit with scaled correlations"),
    ),
    "decision": (
        Section("strategies", "Strategies", ("strategy", "cost", "effect", "icer", "status")),
        Section(
            "base_case", "Deterministic base case", ("strategy", "cost", "effect", "icer", "status")
        ),
        Section(
            "ceac",
            "Probability of being cost-effective (* has the highest expected net benefit)",
            ("threshold",),
            spread=("strategy", "probability"),
        ),
        Section(
            "evpi",
            "Expected value of perfect information",
            ("threshold", "evpi", "se", "population_evpi"),
        ),
        Section(
            "evppi",
            "Expected value of perfect information on some parameters",
            ("threshold",),
            spread=("group", "evppi"),
        ),
        Section("designs", "Best size of each study, per arm", ("study", "threshold", "n", "enbs")),
        Section("scenarios", "Scenarios", ("scenario", *_VARIATION)),
        Section("subgroups", "Subgroups", ("scenario", "subgroup", *_VARIATION)),
        Section(
            "break_even",
            "Break-even values",
            ("parameter", "strategy", "versus", "threshold", "base_case", "probabilistic"),
        ),
    ),
}
