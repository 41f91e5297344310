"""What a study is worth to the population, less its cost, and the size that does best."""

import numpy as np

from models.appraisal.evsi import Curve
from models.appraisal.population import people
from schemas.appraisal.spec import Population
from schemas.appraisal.studies import Study
from schemas.results import Floats, Ints, Notice, Row

_VALUES = ("evsi", "se", "population_evsi", "cost", "enbs", "enbs_se")


def _worth(
    study: Study, curve: Curve | None, population: Population | None, sizes: Ints, thresholds: int
) -> dict[str, Floats]:
    """Those of `_VALUES` that can be known, `[size, threshold]`."""
    patients = study.arms * sizes
    cost = study.fixed_cost + patients * study.cost_per_patient
    worth = {"cost": np.repeat(cost[:, None], thresholds, axis=1)}
    if curve is None:
        return worth
    estimate = curve.at(sizes)
    worth |= {"evsi": estimate.value, "se": estimate.se}
    if population is None:
        return worth
    wait = study.delay + patients / (study.recruitment_per_year or np.inf)
    benefiting = study.uptake * people(population, wait)[:, None]
    total = benefiting * estimate.value
    return worth | {
        "population_evsi": total,
        "enbs": total - worth["cost"],
        "enbs_se": benefiting * estimate.se,
    }


def evsi_rows(
    label: str,
    study: Study,
    curve: Curve | None,
    population: Population | None,
    levels: list[float],
) -> list[Row]:
    worth = _worth(study, curve, population, np.array(study.n), len(levels))
    places = [(n, at) for n in study.n for at in levels]
    columns = [worth[k].ravel().tolist() if k in worth else [None] * len(places) for k in _VALUES]
    names = ("study", "n", "threshold", *_VALUES)
    return [
        dict(zip(names, (label, *place, *cells), strict=True))
        for place, *cells in zip(places, *columns, strict=True)
    ]


def design_rows(
    label: str, study: Study, curve: Curve, population: Population, levels: list[float]
) -> list[Row]:
    between = np.geomspace(study.n[0], study.n[-1], 500).round().astype(np.int64)
    sizes = np.union1d(study.n, between)
    worth = _worth(study, curve, population, sizes, len(levels))
    return [
        {
            "study": label,
            "threshold": levels[column],
            "n": int(sizes[best]),
            **{name: float(worth[name][best, column]) for name in _VALUES},
            "worthwhile": bool(worth["enbs"][best, column] > 0),
            "at_edge": best in (0, len(sizes) - 1),
        }
        for column, best in enumerate(worth["enbs"].argmax(axis=0).tolist())
    ]


def design_warnings(label: str, rows: list[Row]) -> list[Notice]:
    # Far from the ICER no study pays, so the edge is of interest where one does, if it ever does.
    paying = [row for row in rows if row["worthwhile"]]
    warnings = []
    if not paying:
        message = f"At no size or threshold tried is the study {label!r} worth its cost."
        warnings.append(Notice(code="study_not_worthwhile", message=message))
    for n in sorted({row["n"] for row in paying or rows if row["at_edge"]}):
        at = [row["threshold"] for row in paying or rows if row["n"] == n]
        where = f"{at[0]:,g}" if len(at) == 1 else f"{len(at)} from {at[0]:,g} to {at[-1]:,g}"
        message = (
            f"The best size of the study {label!r}, {n:,} per arm, is at the edge of those tried "
            f"(thresholds: {where}). A size beyond it may do better: widen n."
        )
        warnings.append(Notice(code="best_size_at_edge", message=message))
    return warnings
