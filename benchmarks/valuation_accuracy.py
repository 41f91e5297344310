"""python -m benchmarks.valuation_accuracy coverage|borrowing [REPLICATIONS]
python -m benchmarks.valuation_accuracy holdout SURVEY.csv

Intervals and errors against simulated truth, and held-out states of a real EQ-5D-3L survey.
"""

import os
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from benchmarks.valuation_surveys import COVARIATES, simulate
from models import kinds
from schemas.kinds import check_spec


def tables(spec: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    return kinds.run(check_spec(spec | {"residuals": False}), {}).result.tables


def coverage(replications: str = "40") -> None:
    """At the paper's size. Half the surveys have a constant error SD; all get the default fit."""
    shares = defaultdict(list)
    for seed in range(int(replications)):
        survey = simulate(seed, kappa=0.5 * (seed % 2))
        covered = defaultdict(list)
        for row in tables(survey.spec(covariates=COVARIATES))["utilities"]:
            truth = survey.utility[row["country"], row["state"]]
            if row["state"] != "11111":
                kind = "valued" if row["state"] in survey.valued else "unvalued"
                covered[kind].append(row["lower"] <= truth <= row["upper"])
        for kind, each in covered.items():
            shares[kind].append(np.mean(each))
    for kind, each in shares.items():
        se = np.std(each, ddof=1) / np.sqrt(len(each))
        print(f"{kind} states: {np.mean(each):.1%} covered (SE {se:.1%})")


def borrowing(replications: str = "20") -> None:
    """A country with 60 respondents, alone and beside one with 2,000."""
    errors = defaultdict(list)
    for seed in range(int(replications)):
        survey = simulate(seed, {"small": 60, "large": 2000})
        alone = "".join(line for line in survey.csv.splitlines(True) if ",large," not in line)
        for name, csv in (("alone", alone), ("beside", survey.csv)):
            rows = tables(survey.spec(data={"csv": csv}))["utilities"]
            gaps = [
                row["mean"] - survey.utility["small", row["state"]]
                for row in rows
                if row["country"] == "small"
            ]
            errors[name].append(np.sqrt(np.mean(np.square(gaps))))
    wins = np.less(errors["beside"], errors["alone"]).sum()
    print({name: round(float(np.mean(each)), 4) for name, each in errors.items()}, end=" ")
    print(f"RMSE over all states; smaller beside the large survey in {wins} of {replications}")


def holdout(path: str) -> None:
    """The paper's three states, then every valued state once, in random sets of six."""
    spec = {"kind": "valuation", "system": "EQ-5D-3L", "data": {"csv": Path(path).read_text()}}
    for options in ({}, {"error_sd": "constant"}, {"method": "additive"}):
        fit = tables(spec | options)
        print(options, fit["accuracy"])
    states = np.random.default_rng(1).permutation([row["state"] for row in fit["fitted"]])
    sets = [np.array(["12121", "22331", "33232"]), *np.array_split(states, len(states) // 6)]
    for held in sets:
        out = spec | {"holdout": list(map(str, held))}
        rows = tables(out)["accuracy"][2:] + tables(out | {"trend": "linear"})["accuracy"][2:3]
        found = [
            f"{name} {row['rmse']:.3f} ({row['within_95']:.0%})"
            for name, row in zip(("gp", "additive", "linear gp"), rows, strict=True)
        ]
        print(*sorted(held), "RMSE (share within 95% limits):", *found)


if __name__ == "__main__":
    studies = {"coverage": coverage, "borrowing": borrowing, "holdout": holdout}
    if len(sys.argv) < 2 or sys.argv[1] not in studies:
        sys.exit(__doc__)
    studies[sys.argv[1]](*sys.argv[2:])
