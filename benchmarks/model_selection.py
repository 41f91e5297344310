"""Model selection on simulated sepsis-like trials: what it costs, and how often it is right.

python -m benchmarks.model_selection speed
python -m benchmarks.model_selection rates [SEEDS [TRUTH ...]]
"""

import json
import os
import sys
from collections import Counter
from statistics import median

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from benchmarks.sepsis_trials import selection_spec, simulate_trials
from benchmarks.server import warm_server

TRUTHS = {
    "modifier": (0.4, 0.0),
    "modifier, and tau 0.2": (0.4, 0.2),
    "weak modifier": (0.2, 0.0),
    "no modifier, tau 0": (0.0, 0.0),
    "no modifier, tau 0.56": (0.0, 0.56),
}
"""The slope on duration, and the residual SD."""


def speed():
    """CPU time of gateway and worker, against the mean of a fixed and a random-effects fit."""
    with warm_server() as server:
        for seed in range(4):
            arms = simulate_trials(np.random.default_rng(seed), 0.4, 0.1, proxies=5)
            spec = selection_spec(arms, seed=seed)
            # One place is kept for a last fit that may not be due.
            spec["candidates"]["max_models"] = 41
            whole = server.time(spec)
            single = {name: value for name, value in spec.items() if name != "candidates"}
            single |= {"kind": "meta_analysis", "covariates": [{"column": "duration"}]}
            fixed, random = (
                median(server.time(single | {"effects": e, "seed": 100 + n}).cpu for n in range(5))
                for e in ("fixed", "random")
            )
            jobs = json.loads(server.call("GET", f"/v1/jobs/{whole.job_id}"))["needs"]
            if seed:  # The first pays for what a first request loads.
                print(
                    f"{len(whole.result['tables']['models'])} models in {len(jobs)} jobs: "
                    f"{whole.cpu:.2f} s; one fit {fixed:.3f} s fixed, {random:.3f} s random; "
                    f"{whole.cpu / ((fixed + random) / 2):.1f} single fits"
                )


def rates(seeds=20, *truths):
    from tests.support import run_spec

    for name in truths or TRUTHS:
        slope, tau = TRUTHS[name]
        tally = Counter()
        for seed in range(int(seeds)):
            arms = simulate_trials(np.random.default_rng([7, seed]), slope, tau)
            result = run_spec(selection_spec(arms, seed=seed)).result
            said, models = {each.code for each in result.warnings}, result.tables["models"]
            lowest = min(models, key=lambda row: row["dic"])
            key = {row["covariates"] for row in models if row["key"]} - {""}
            tally.update(said & {"no_heterogeneity", "no_candidate_helps"})
            tally["duration is key"] += "duration" in key
            tally["duration in the lowest DIC"] += "duration" in lowest["covariates"]
            tally["another is key"] += bool(key - {"duration"})
            clear = [row for row in result.tables["single_candidates"] if row["beyond_chance"]]
            tally.update(f"{row['candidate']} beyond chance" for row in clear)
        print(f"{name}, of {seeds}: {dict(sorted(tally.items()))}", flush=True)


if __name__ == "__main__":
    {"speed": speed, "rates": rates}[sys.argv[1]](*sys.argv[2:])
