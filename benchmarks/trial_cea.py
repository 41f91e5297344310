"""python -m benchmarks.trial_cea [peers] [scaling] [variants]

`peers`: POST to result beside Stan and JAGS, and their agreement. `scaling`: time and memory by the
number of patients. `variants`: the other likelihoods. All trials are simulated.
"""

import csv
import io
import os
import resource
import statistics
import sys
import time

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from benchmarks.peers import run_peer
from benchmarks.server import warm_server
from examples.atlas.simulate import simulate
from models import kinds
from schemas.kinds import check_spec

SEEDS = (1, 2, 3)


def spec_of(rows, **options):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return {"kind": "trial_cea", "data": {"csv": text.getvalue()}, "control": "low dose", **options}


def peer_rows(rows):
    return [row | {"arm": int(row["arm"] == "high dose")} for row in rows]


def disagreement(result, peer):
    """The largest gap in means, in the peer's SDs, and the largest relative gap in SDs."""
    ours = {row["name"]: row for row in result["tables"]["parameters"]}
    for row in result["tables"]["increments"]:
        if row["scope"] != "new_centre":
            ours[f"delta_{row['quantity']}" + (f"[{row['centre']}]" if row["centre"] else "")] = row
    pairs = [(ours[theirs["name"]], theirs) for theirs in peer["summary"]]
    return (
        max(abs(a["mean"] - b["mean"]) / b["sd"] for a, b in pairs),
        max(abs(a["sd"] / b["sd"] - 1) for a, b in pairs),
    )


def peers():
    trials = []
    for seed in SEEDS:
        rows = simulate(seed)
        runs = {"stan": run_peer("stan", "trial", peer_rows(rows), seed=seed)}
        if seed == SEEDS[0]:  # It is the slower.
            runs["jags"] = run_peer("jags", "trial", peer_rows(rows), seed=seed, cap=90)
        trials.append((seed, rows, runs))
    with warm_server() as server:
        server.time(spec_of(simulate(0)))
        for seed, rows, runs in trials:
            fastest = min(run["cpu_seconds"] for run in runs.values())
            print(f"trial {seed}:", {engine: run["cpu_seconds"] for engine, run in runs.items()})
            for label, options in (("default", {}), ("two", {"thresholds": [55, 82]})):
                timings = [server.time(spec_of(rows, seed=each, **options)) for each in SEEDS]
                cpu = statistics.median(timing.cpu for timing in timings)
                print(f"  {label} thresholds: {cpu:.3f} CPU s, {fastest / cpu:.0f} times faster")
            result = server.time(spec_of(rows, sampling={"ess": 10_000})).result
            for engine, run in runs.items():
                mean, sd = disagreement(result, run)
                print(f"  against {engine}: means within {mean:.3f} SD, SDs within {sd:.1%}")


def _timed(spec):
    start = time.process_time()
    checked = check_spec(spec)
    read = time.process_time()
    result = kinds.run(checked, {}).result
    return read - start, time.process_time() - read, result


def scaling():
    kinds.warm("trial_cea")
    for scale in (1, 10, 100):
        spec = spec_of(simulate(1, scale), covariates=["age"])
        reading, fitting = np.median([_timed(spec | {"seed": s})[:2] for s in SEEDS], axis=0)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{3061 * scale:,} patients: reading {reading:.3f} CPU s, the rest {fitting:.3f}; "
            f"peak {peak:.0f} MB, with the simulation"
        )


def variants():
    kinds.warm("trial_cea")
    rows, rng = simulate(1), np.random.default_rng(1)

    def without(name):
        return [row | {name: None} if rng.random() < 0.15 else row for row in rows]

    skewed = [row | {"cost": round(rng.gamma(1.5, abs(row["cost"]) / 1.5), 2)} for row in rows]
    zeros = [row | {"cost": row["cost"] * (rng.random() > 0.2)} for row in skewed]
    binary = [row | {"effect": int(row["effect"] > 900)} for row in rows]
    for label, table, options in (
        ("pooled", rows, {"pooling": "pooled"}),
        ("separate", rows, {"pooling": "separate"}),
        ("15% of effects missing", without("effect"), {}),
        ("15% of ages missing", without("age"), {}),
        ("gamma costs", skewed, {"cost_distribution": "gamma"}),
        ("gamma costs, 20% zero", zeros, {"cost_distribution": "gamma"}),
        ("binary effects", binary, {"effect_distribution": "bernoulli"}),
    ):
        reading, fitting, result = _timed(spec_of(table, covariates=["age"], **options))
        print(f"{label}: {reading + fitting:.2f} CPU s by {result.provenance.sampler}", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("peers", "scaling", "variants"):
        {"peers": peers, "scaling": scaling, "variants": variants}[part]()
