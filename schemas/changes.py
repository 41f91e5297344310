"""What differs between two results, of any kind. Tables are recognised by their columns."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from math import hypot, isclose
from statistics import NormalDist
from typing import Any

import numpy as np
from pydantic import BaseModel

from schemas.results import Floats, Row

FALSE_ALARMS = 0.01
"""The chance that Monte Carlo error alone gets any estimate of a comparison listed."""
LEAST_ERRORS = 3
MAX_ESTIMATES = 1000
_BATCHES = 50
_PLACES = ("scope", "centre", "subgroup")
_DATA = ("observed", "observed_se")
"""They stand among a study's labels, but correcting it does not make it another."""
_MEANING = ("link", "measure", "reference", "control")
"""Fields of a spec under whose other values the same name is another quantity."""

type Labels = tuple[tuple[str, Any], ...]
type Tables = Mapping[str, list[Row]]


class Changes(BaseModel):
    since: str | None = None
    """The job that is compared with. Null for a schedule's first result."""
    studies_added: list[str] = []
    studies_removed: list[str] = []
    estimates: list[Row] = []
    """Posterior means that moved by more than Monte Carlo error: `table`, the row's labels, any
    `source`, and `before`, `after`, `change` and its `mcse`."""
    estimates_moved: int = 0
    """How many moved. Past 1,000, those that moved by most errors are listed."""
    optimal: list[Row] = []
    """The thresholds at which the best strategy changed: `threshold`, `before`, `after`."""
    evpi: list[Row] = []
    """The thresholds at which EVPI changed: `threshold`, `before`, `after`, `change`, its `se`,
    `beyond_error` and `population_change`."""


@dataclass(frozen=True)
class Estimate:
    mean: float
    mcse: float


@dataclass(frozen=True)
class Digest:
    """All that a comparison needs of one job."""

    studies: Mapping[str, frozenset[str]]
    """By the name of the source that read them; '' is the job itself."""
    estimates: Mapping[Labels, Estimate]
    tables: Tables


def compare(before: Digest, after: Digest, since: str) -> Changes:
    moved = _moved(before.estimates, after.estimates)
    cut = sorted(errors for errors, _ in moved)[-MAX_ESTIMATES:]
    return Changes(
        since=since,
        studies_added=_only_in(after.studies, before.studies),
        studies_removed=_only_in(before.studies, after.studies),
        estimates=[row for errors, row in moved if errors >= cut[0]][:MAX_ESTIMATES],
        estimates_moved=len(moved),
        optimal=list(_optimal(before.tables, after.tables)),
        evpi=list(_evpi(before.tables, after.tables)),
    )


def tabled_estimates(tables: Tables, source: str, spec: Any = None) -> dict[Labels, Estimate]:
    """Every row with a mean and its Monte Carlo error, by the labels that come before them."""
    meaning = [(field, value) for field in _MEANING if (value := getattr(spec, field, None))]
    found = []
    for table, rows in tables.items():
        where = (*[("source", source)] * bool(source), ("table", table))
        for row in rows if rows and "mcse" in rows[0] else ():
            mcse = row.get("mcse") if row.get("sd") != 0 else 0.0
            if row.get("mean") is not None and mcse is not None:
                leading = takewhile(lambda cell: cell[0] != "mean", row.items())
                labels = (cell for cell in leading if cell[0] not in _DATA)
                scalars = ((key, it) for key, it in labels if not isinstance(it, list | dict))
                unsaid = (it for it in meaning if it[0] != "reference" or "versus" not in row)
                found.append(((*where, *unsaid, *scalars), Estimate(row["mean"], mcse)))
    uses = Counter(labels for labels, _ in found)
    return {labels: estimate for labels, estimate in found if uses[labels] == 1}


def strategy_estimates(
    quantity: str, draws: Mapping[str, Floats], versus: str | None
) -> dict[Labels, Estimate]:
    """Each strategy's mean and, as their noise is largely shared, its lead over `versus`."""
    found: dict[Labels, Estimate] = {}
    for strategy, values in draws.items():
        labels = (("table", "strategies"), ("strategy", strategy), ("quantity", quantity))
        found[labels] = _estimate(values)
        if versus is not None and strategy != versus:
            found[(*labels, ("versus", versus))] = _estimate(values - draws[versus])
    return found


def _estimate(draws: Floats) -> Estimate:
    """Draws that come from a chain are correlated, which the means of batches allow for."""
    batches = np.array([each.mean() for each in np.array_split(draws, min(_BATCHES, len(draws)))])
    mcse = max(each.std(ddof=1) / np.sqrt(len(each)) for each in (draws, batches))
    return Estimate(float(draws.mean()), float(mcse))


def _only_in(these: Mapping[str, frozenset[str]], those: Mapping[str, frozenset[str]]) -> list[str]:
    """Source by source, where both have studies under that name."""
    anywhere = frozenset().union(*those.values())
    only = (names - (those.get(at) or anywhere) for at, names in these.items())
    return sorted(frozenset().union(*only))


def _moved(
    before: Mapping[Labels, Estimate], after: Mapping[Labels, Estimate]
) -> list[tuple[float, Row]]:
    shared = [labels for labels in after if labels in before]
    least = max(LEAST_ERRORS, -NormalDist().inv_cdf(FALSE_ALARMS / 2 / max(len(shared), 1)))
    moved = []
    for labels in shared:
        old, new = before[labels], after[labels]
        change, mcse = new.mean - old.mean, hypot(old.mcse, new.mcse)
        if abs(change) > least * mcse and not isclose(old.mean, new.mean):
            numbers = {"before": old.mean, "after": new.mean, "change": change, "mcse": mcse}
            moved.append((abs(change) / mcse if mcse else np.inf, dict(labels) | numbers))
    return moved


def _place(row: Row) -> Labels:
    return tuple((key, row[key]) for key in _PLACES if key in row)


def _frontiers(tables: Tables) -> dict[Labels, list[Row]]:
    frontiers = defaultdict(list)
    for row in tables.get("strategies") or tables.get("icer", []):
        frontiers[_place(row)].append(row)
    return frontiers


def best_strategies(strategies: list[Row], threshold: float) -> list[str]:
    net = {row["strategy"]: threshold * row["effect"] - row["cost"] for row in strategies}
    most = max(net.values())
    return sorted(name for name, benefit in net.items() if isclose(benefit, most, rel_tol=1e-12))


def _optimal(before: Tables, after: Tables) -> Iterator[Row]:
    """At the thresholds of either result, as default thresholds move with the data."""
    thresholds = sorted({row["threshold"] for it in (before, after) for row in it.get("evpi", [])})
    earlier = _frontiers(before)
    for place, strategies in _frontiers(after).items():
        for threshold in thresholds if place in earlier else ():
            old, new = (
                best_strategies(earlier[place], threshold),
                best_strategies(strategies, threshold),
            )
            if set(old).isdisjoint(new):
                yield dict(place) | {"threshold": threshold, "before": old[0], "after": new[0]}


def _evpi(before: Tables, after: Tables) -> Iterator[Row]:
    earlier = {(_place(row), row["threshold"]): row for row in before.get("evpi", [])}
    for new in after.get("evpi", []):
        old = earlier.get((_place(new), new["threshold"]))
        if old is None:
            continue
        change, se = new["evpi"] - old["evpi"], hypot(old["se"] or 0, new["se"] or 0)
        totals = (old.get("population_evpi"), new.get("population_evpi"))
        total_change = None if totals[0] is None or totals[1] is None else totals[1] - totals[0]
        if change or total_change:
            yield dict(_place(new)) | {
                "threshold": new["threshold"],
                "before": old["evpi"],
                "after": new["evpi"],
                "change": change,
                "se": se,
                "beyond_error": abs(change) > LEAST_ERRORS * se,
                "population_change": total_change,
            }
