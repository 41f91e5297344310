"""From a sample and a spec to the tables of a decision."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, floor, log, log10

import numpy as np

from models.appraisal.decision import Decision
from models.appraisal.frontier import frontier
from models.appraisal.population import people
from models.appraisal.research import value_research
from models.appraisal.sample import Sample
from models.control import Control
from schemas.appraisal.spec import AppraisalSpec
from schemas.results import Floats, Notice, Row
from schemas.units import USUAL_THRESHOLD

SORTED = Notice(
    code="draws_in_order",
    message=(
        "Costs and effects drift from the first draw to the last. The draws were taken to be "
        "independent ones that have been sorted. If they are a chain in its own order, it has not "
        "mixed, and the standard errors are too small."
    ),
)


@dataclass(frozen=True)
class Appraisal:
    tables: dict[str, list[Row]]
    """`strategies`, `ceac`, `ceaf`, `evpi`, `evppi`, `evsi`, `designs` and `regressions`."""
    warnings: list[Notice]
    headline: list[Row]
    """One flat row a threshold, ready to stand beside those of other scenarios: `threshold`; the
    `optimal` strategy with its `icer` and `probability`; `icer[s]`, `status[s]` and
    `probability[s]` of each strategy; `evpi` and `population_evpi`; `evppi[g]` and
    `population_evppi[g]` of each named group; and `n[study]`, `evsi[study]`,
    `population_evsi[study]` and `enbs[study]` at each study's best size."""


def thresholds_for(samples: Iterable[Sample], spec: AppraisalSpec) -> list[float]:
    """The spec's thresholds, or round ones from 0 to twice the largest ICER of any sample."""
    if spec.thresholds is not None:
        return list(spec.thresholds)
    rows = [row for each in samples for row in frontier(each.strategies, each.cost, each.effect)]
    top = 2 * max((row["icer"] for row in rows if row["icer"]), default=25_000)
    power = floor(log10(top / 100))
    step = min((1, 2, 2.5, 4, 5, 10), key=lambda step: abs(log(100 * step * 10.0**power / top)))
    steps = ceil(top / (step * 10.0**power) - 1e-9)
    levels = {float(f"{place * step}e{power}") for place in range(steps + 1)}
    # One very dear strategy makes the steps longer than any threshold that a payer has.
    return sorted(levels | {min(USUAL_THRESHOLD, max(levels))})


def appraise(
    sample: Sample,
    spec: AppraisalSpec,
    rng: np.random.Generator,
    control: Control,
    thresholds: Sequence[float] | None = None,
) -> Appraisal:
    """Pass `thresholds`, from `thresholds_for`, when several samples must share them.

    Raises `ModelFailure` if a study's probability or rate is out of range in some draw.
    """
    levels = list(thresholds or thresholds_for([sample], spec))
    decision = Decision(sample, np.array(levels, float))
    warnings: list[Notice] = []
    if decision.batches.drift(decision.scores):
        shuffled = sample.in_order(rng.permutation(len(sample)))
        decision = Decision(shuffled, decision.thresholds)
        warnings.append(SORTED)
    probability, evpi = decision.with_perfect_information(control)
    affected = float(people(spec.population)) if spec.population else None

    tables = {"strategies": frontier(sample.strategies, sample.cost, sample.effect)}
    tables["ceac"] = _ceac(decision, probability)
    tables["ceaf"] = [
        {name: cell for name, cell in row.items() if name != "optimal"}
        for row in tables["ceac"]
        if row["optimal"]
    ]
    tables["evpi"] = [
        {"threshold": at, "evpi": value, "se": se, "population_evpi": affected and affected * value}
        for at, value, se in zip(levels, evpi.value.tolist(), evpi.se.tolist(), strict=True)
    ]
    research, cautions = value_research(decision, evpi, spec, rng, control)
    tables |= research
    return Appraisal(tables, warnings + cautions, _headline(tables, spec))


def _ceac(decision: Decision, probability: Floats) -> list[Row]:
    columns = [each.T.tolist() for each in (probability, decision.is_optimal, decision.net_benefit)]
    return [
        {"threshold": at, "strategy": name, "probability": p, "optimal": best, "net_benefit": net}
        for at, *cells in zip(decision.thresholds.tolist(), *columns, strict=True)
        for name, p, best, net in zip(decision.sample.strategies, *cells, strict=True)
    ]


def _headline(tables: dict[str, list[Row]], spec: AppraisalSpec) -> list[Row]:
    strategies = {row["strategy"]: row for row in tables["strategies"]}
    rows: dict[float, Row] = {}
    for row in sorted(tables["ceaf"], key=lambda row: (row["threshold"], row["strategy"])):
        at, name = row["threshold"], row["strategy"]
        if at in rows:
            rows[at]["optimal"] += f" or {name}"
            rows[at]["probability"] += row["probability"]
        else:
            icer, p = strategies[name]["icer"], row["probability"]
            rows[at] = {"threshold": at, "optimal": name, "icer": icer, "probability": p}
    for row in tables["ceac"]:
        name = row["strategy"]
        rows[row["threshold"]] |= {
            f"icer[{name}]": strategies[name]["icer"],
            f"status[{name}]": strategies[name]["status"],
            f"probability[{name}]": row["probability"],
        }
    for row in tables["evpi"]:
        rows[row["threshold"]] |= {name: row[name] for name in ("evpi", "population_evpi")}
    for table, label, names in (
        (tables["evppi"] if spec.evppi else [], "group", ("evppi", "population_evppi")),
        (tables["designs"], "study", ("n", "evsi", "population_evsi", "enbs")),
    ):
        for row in table:
            rows[row["threshold"]] |= {f"{name}[{row[label]}]": row[name] for name in names}
    return list(rows.values())
