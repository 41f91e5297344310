"""The tables on the value of further research: `evppi`, `evsi`, `designs` and `regressions`."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from models.appraisal.decision import Decision, Estimate
from models.appraisal.designs import design_rows, design_warnings, evsi_rows
from models.appraisal.evppi import DRAWS_PER_COLUMN, MIN_DRAWS, Partial, partial_information
from models.appraisal.evsi import sample_information
from models.appraisal.population import people
from models.control import Control
from schemas.appraisal.spec import AppraisalSpec
from schemas.results import Notice, Row


def value_research(
    decision: Decision,
    evpi: Estimate,
    spec: AppraisalSpec,
    rng: np.random.Generator,
    control: Control,
) -> tuple[dict[str, list[Row]], list[Notice]]:
    alone = {name: [name] for name in decision.sample.parameters}
    groups = alone if spec.evppi is None else spec.evppi
    levels = decision.thresholds.tolist()
    affected = float(people(spec.population)) if spec.population else None
    tables: dict[str, list[Row]] = {"evppi": [], "evsi": [], "designs": [], "regressions": []}
    warnings: list[Notice] = []

    def fit(kind: str, label: str, names: Iterable[str], tick: Callable[[], None]) -> Partial:
        tick()
        found = partial_information(decision, names, evpi, tick)
        tables["regressions"].append(
            {"table": kind, "name": label, "method": found.method, **found.check}
        )
        return found

    for done, (label, names) in enumerate(groups.items()):
        found = fit("evppi", label, names, partial(control.report, "evppi", done / len(groups)))
        tables["evppi"] += _evppi_rows(label, found, levels, affected)

    # Every study starts from one seed, so that none depends on which others are asked for.
    seed = rng.integers(2**63)
    for done, (label, study) in enumerate(spec.evsi.items()):
        tick = partial(control.report, "evsi", done / len(spec.evsi))
        found = fit("evsi", label, study.measured().values(), tick)
        curve = sample_information(decision, label, study, found, np.random.default_rng(seed), tick)
        tables["evsi"] += evsi_rows(label, study, curve, spec.population, levels)
        if curve is not None and not curve.steady:
            tables["regressions"][-1]["adequate"] = False
        if curve is not None and spec.population is not None:
            designs = design_rows(label, study, curve, spec.population, levels)
            tables["designs"] += designs
            warnings += design_warnings(label, designs)
    if spec.evsi and spec.population is None:
        message = "ENBS and the best size of a study need a population."
        warnings.append(Notice(code="no_population", message=message))
    return tables, _regression_warnings(tables["regressions"], len(decision.sample)) + warnings


def _evppi_rows(
    label: str, found: Partial, levels: list[float], affected: float | None
) -> list[Row]:
    values = errors = [None] * len(levels)
    if found.estimate is not None:
        values, errors = found.estimate.value.tolist(), found.estimate.se.tolist()
    return [
        {
            "group": label,
            "threshold": at,
            "evppi": value,
            "se": se,
            "population_evppi": None if value is None or affected is None else affected * value,
            "method": found.method,
        }
        for at, value, se in zip(levels, values, errors, strict=True)
    ]


def _regression_warnings(checks: list[Row], draws: int) -> list[Notice]:
    def listed(names: list[str]) -> str:
        more = f" and {len(names) - 20} more" if len(names) > 20 else ""
        return ", ".join(names[:20]) + more

    messages = {
        "too_few_draws": (
            [repr(row["name"]) for row in checks if row["method"] == "too_few_draws"],
            f"{draws} draws are too few to value information on {{}}. It takes {MIN_DRAWS}, and "
            f"{DRAWS_PER_COLUMN} for each parameter, cost and effect; thousands are better.",
        ),
        "constant_parameters": (
            list(dict.fromkeys(row["constant"] for row in checks if row["constant"])),
            "There is nothing to learn about parameters that are the same in every draw: {}.",
        ),
        "collinear_parameters": (
            [f"{row['collinear']} (in {row['name']!r})" for row in checks if row["collinear"]],
            "These parameters are linear in others of their group, so they add nothing to it: {}.",
        ),
        "poor_fit": (
            [repr(row["name"]) for row in checks if row["adequate"] is False],
            "The regression misses part of the relation between net benefit and {}. The values "
            "given are those of the decisions that it found, so the truth may be higher. Use more "
            "draws, or add the quantity through which the parameters act to their group.",
        ),
    }
    return [
        Notice(code=code, message=message.format(listed(names)))
        for code, (names, message) in messages.items()
        if names
    ]
