"""The spondylitis example as a spec, and small helpers."""

import csv

from tests.support import ROOT, faults_of

EXAMPLE = ROOT / "examples" / "spondylitis"


def rows():
    with (EXAMPLE / "trials.csv").open() as table:
        return [
            row | {"diff": float(row["diff"]), "se": float(row["se"])}
            for row in csv.DictReader(table)
        ]


def matrix():
    """Whole, as a list of rows."""
    with (EXAMPLE / "correlations.csv").open() as table:
        half = {row.pop("outcome"): row for row in csv.DictReader(table)}
    return [{"outcome": a, **{b: float(half[a][b] or half[b][a]) for b in half}} for a in half]


def spondylitis(**changes):
    return {
        "kind": "multi_outcome",
        "data": rows(),
        "correlations": matrix(),
        "baseline_outcome": "Pain-VAS",
        **changes,
    }


def small(data, rho=0.6, **changes):
    """Of two instruments, X and Y."""
    return {
        "kind": "multi_outcome",
        "data": {"csv": data},
        "correlations": {"csv": f"outcome,X,Y\nX,1,{rho}\nY,{rho},1\n"},
        "baseline_outcome": "X",
        **changes,
    }


def by(outcome, table, *keys):
    found = outcome.result.tables[table]
    return {tuple(row[key] for key in keys) if keys[1:] else row[keys[0]]: row for row in found}


def codes(outcome):
    return {warning.code for warning in outcome.result.warnings}


def refusal(document):
    return " ".join(fault.message for fault in faults_of(document))
