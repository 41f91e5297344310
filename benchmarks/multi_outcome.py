"""python -m benchmarks.multi_outcome [--seeds 3] [--cap 40] [--no-jags]

CPU seconds from POST to result on a warm server, beside the same model in JAGS.
"""

import argparse
import csv
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.multi_outcome_trials import simulated_spec
from benchmarks.server import warm_server
from schemas.kinds import check_spec
from schemas.multi_outcome import names

HERE = Path(__file__).parent
EXAMPLE = HERE.parent / "examples" / "spondylitis"
SIZES = ((25, 15), (50, 15), (100, 15), (200, 15), (200, 5), (200, 10))
"""Trials and instruments."""


def spondylitis(mapping: str) -> dict[str, Any]:
    with (EXAMPLE / "trials.csv").open() as table:
        rows = [
            row | {"diff": float(row["diff"]), "se": float(row["se"])}
            for row in csv.DictReader(table)
        ]
    return {
        "kind": "multi_outcome",
        "data": rows,
        "correlations": {"csv": (EXAMPLE / "correlations.csv").read_text()},
        "baseline_outcome": "Pain-VAS",
        "mapping": mapping,
    }


def run_jags(spec: dict[str, Any], seed: int, cap: float) -> dict[str, Any]:
    checked = check_spec(spec)
    read, priors = checked.read, checked.read["priors"]
    baseline, *others = read["outcomes"]
    job = {
        "rows": spec["data"],
        "outcomes": read["outcomes"],
        "correlations": checked.data.correlations.tolist(),
        "mapping": checked.spec.mapping,
        "priors": {
            "effect_sd": priors["effect"]["sd"],
            "tau_upper": priors["tau"]["upper"],
            "mapping_sd": [1, *(priors["mappings"][other]["sd"] for other in others)],
            "sign": [1, *(read["signs"][other] for other in others)],
        },
        "seed": seed,
        "cap": cap,
    }
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(job, file)
        file.flush()
        command = ["Rscript", str(HERE / "multi_outcome.R"), str(HERE / "multi_outcome.jags")]
        answer = subprocess.run([*command, file.name], check=True, stdout=subprocess.PIPE)
    quantities = [
        *(names.effect(None, outcome) for outcome in read["outcomes"]),
        *(names.mapping(baseline, other) for other in others),
        names.TAU,
        names.CV,
    ]
    return json.loads(answer.stdout) | {"names": quantities}


def _compared(ours: float, result: dict[str, Any], runs: list[dict[str, Any]]) -> str:
    theirs = median(run["cpu_seconds"] for run in runs)
    means = {row["name"]: row["mean"] for row in result["tables"]["parameters"]}
    first = runs[0]
    gap = max(
        abs(means[name] - mean) / sd
        for name, mean, sd in zip(first["names"], first["mean"], first["sd"], strict=False)
    )
    short = [f"{run['ess']:.0f}" for run in runs if not run["converged"]]
    stopped = f" (stopped at ESS {', '.join(short)})" * bool(short)
    return f"; JAGS {theirs:.1f} s{stopped}, {theirs / ours:.0f} times; means within {gap:.2f} SD"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cap", type=float, default=40, help="CPU seconds for one JAGS run")
    parser.add_argument("--no-jags", action="store_true")
    arguments = parser.parse_args()
    seeds = range(1, arguments.seeds + 1)
    cases = {f"spondylitis, {each} mappings": spondylitis(each) for each in ("random", "fixed")}
    jags_seeds = dict.fromkeys(cases, seeds)
    cases |= {f"{n} trials, {m} instruments": simulated_spec(n, m, seed=7) for n, m in SIZES}
    cases["200 trials, all reporting all 15"] = simulated_spec(200, 15, reported=15, seed=7)
    jags_seeds |= {f"{n} trials, 15 instruments": seeds[:1] for n in (25, 200)}
    for name in jags_seeds:  # The JAGS model has its priors on the baseline outcome.
        cases[name]["priors"] = {"outcome": cases[name]["baseline_outcome"]}
    with warm_server() as server:
        server.time(spondylitis("random") | {"seed": 0})
        timings = {
            name: [server.time(spec | {"seed": seed}) for seed in seeds]
            for name, spec in cases.items()
        }
    for name, spec in cases.items():
        ours = median(timing.cpu for timing in timings[name])
        line = f"{name}: {len(spec['data'])} rows, {ours:.3f} s"
        if name in jags_seeds and not arguments.no_jags:
            runs = [run_jags(spec, seed, arguments.cap) for seed in jags_seeds[name]]
            line += _compared(ours, timings[name][0].result, runs)
        print(line, flush=True)


if __name__ == "__main__":
    main()
