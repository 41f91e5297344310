"""Meta-analyses from POST to result on a warm server, against the faster of JAGS and Stan.

    python -m benchmarks.network_speed [CASE ...] [--seeds 3] [--first-seed 1] [--ess 1000]

Each seed simulates a new network, so the worker has seen neither its shape nor its result.
"""

import argparse
import csv
import io
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.networks import simulate_arms
from benchmarks.peers import ENGINES, run_peer
from benchmarks.server import warm_server

type Rows = list[dict[str, Any]]
type Case = tuple[str, Rows, dict[str, Any]]
"""The peers' model, the arms, and our spec but for its kind."""

SMOKING = Path(__file__).parent.parent / "examples" / "smoking" / "meta_analysis.json"
OUTCOMES: dict[str, dict[str, Any]] = {
    "nma-binomial-random": {},
    "probit": {"link": "probit"},
    "cloglog": {"link": "cloglog"},
    "poisson": {"likelihood": "poisson", "columns": {"exposure": "n"}},
    "nma-normal-random": {"likelihood": "normal"},
    "contrasts": {"likelihood": "normal", "measure": "odds_ratio"},
    "ordered": {
        "likelihood": "ordered",
        "categories": ["events", "severe"],
        "counts": "cumulative",
    },
    "regression": {"covariates": [{"column": "x"}]},
}


def smoking(_: np.random.Generator) -> Case:
    spec = json.loads(SMOKING.read_text())
    data = spec["data"]
    rows = data if isinstance(data, list) else list(csv.DictReader(io.StringIO(data["csv"])))
    return "nma-binomial-random", rows, spec


def simulated(model: str, studies: int, treatments: int, rng: np.random.Generator) -> Case:
    rows = simulate_arms(rng, studies, treatments, tau=0.3)
    by_study: dict[str, Rows] = {}
    for row in sorted(rows, key=lambda row: int(row["treatment"][1:])):
        by_study.setdefault(row["study"], []).append(row)
    rows = []
    for arms in by_study.values():
        x = rng.normal()
        for arm in arms:
            events, rest = arm["events"] + 0.5, arm["n"] - arm["events"] + 0.5
            arm |= {"x": x, "severe": int(rng.binomial(arm["events"], 0.4))}
            arm |= {
                "mean": np.log(events / rest),
                "se": np.sqrt(1 / events + 1 / rest),
                "diff": None,
            }
        rows += _as_contrast(*arms[:2]) if model == "contrasts" else arms
    if model == "contrasts":
        # The peers measure each contrast from the treatment that the table names first.
        rows = _in_order_of_appearance(rows)
    ours = [row | {"mean": None} for row in rows] if model == "contrasts" else rows
    return model, rows, OUTCOMES[model] | {"data": ours, "reference": "T0"}


def _as_contrast(base: dict[str, Any], other: dict[str, Any]) -> Rows:
    contrast = {"diff": other["mean"] - base["mean"], "se": np.hypot(base["se"], other["se"])}
    return [base | {"se": None}, other | contrast]


def _in_order_of_appearance(rows: Rows) -> Rows:
    order = list(dict.fromkeys(["T0", *(row["treatment"] for row in rows)]))
    for base, other in zip(rows[::2], rows[1::2], strict=True):
        if order.index(other["treatment"]) < order.index(base["treatment"]):
            base |= {"diff": -other["diff"], "se": other["se"]}
            other |= {"diff": None, "se": None}
    return rows


CASES: dict[str, Callable[[np.random.Generator], Case]] = {
    "smoking": smoking,
    "200 studies": partial(simulated, "nma-binomial-random", 200, 20),
    **{
        f"{model.removeprefix('nma-').removesuffix('-random')}, {studies} studies": partial(
            simulated, model, studies, treatments
        )
        for model in list(OUTCOMES)[1:]
        for studies, treatments in ((25, 5), (150, 15))
    },
}


def largest_gap(result: dict[str, Any], peer: dict[str, Any]) -> float:
    """Between our means and the peer's, in posterior SDs."""
    ours = {row["name"]: row for row in result["tables"]["parameters"]}
    shared = [row for row in peer["summary"] if row["name"] in ours]
    return max(abs(ours[row["name"]]["mean"] - row["mean"]) / row["sd"] for row in shared)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("cases", nargs="*", help="names or their beginnings; all by default")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--ess", type=int, default=1000)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)

    print("| Case | htafit wall | htafit CPU | JAGS | Stan | Ratio | Largest gap, SDs |")
    with warm_server() as server:
        server.time(
            {"kind": "meta_analysis", "data": {"csv": "study,treatment,events,n\n1,a,3,9\n1,b,4,9"}}
        )
        for name, case in CASES.items():
            if not name.startswith(tuple(arguments.cases or [""])):
                continue
            runs = []
            for seed in seeds:
                model, rows, spec = case(np.random.default_rng(seed))
                sampling = {"ess": arguments.ess}
                ours = server.time(
                    spec | {"kind": "meta_analysis", "seed": seed, "sampling": sampling}
                )
                options = {"reference": spec["reference"], "seed": seed, "ess": arguments.ess}
                cap = arguments.ess / 50
                peers = [run_peer(engine, model, rows, cap=cap, **options) for engine in ENGINES]
                seconds = [peer["cpu_seconds"] for peer in peers]
                best = min(peers, key=lambda peer: peer["cpu_seconds"])
                runs.append(
                    (
                        ours.wall,
                        ours.cpu,
                        *seconds,
                        min(seconds) / ours.cpu,
                        largest_gap(ours.result, best),
                    )
                )
            *times, ratios, gaps = zip(*runs, strict=True)
            shown = " | ".join(f"{median(each):.3g}" for each in times)
            print(f"| {name} | {shown} | {median(ratios):.1f} | {max(gaps):.2f} |", flush=True)


if __name__ == "__main__":
    main()
