"""Bias of EVPI, EVPPI and EVSI, and the honesty of their standard errors, over repeated seeds.

python -m benchmarks.voi_coverage CASES.json [--seeds 100] [--draws 10000] [--detail]

CASES.json holds the `known_truth` problems. All samples are simulated.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np

from tests.appraisal.problems import answers, linear_normal, questions, simulate
from tests.appraisal.support import ask


def study(name, make, case, options):
    asked, truth = questions(case)
    runs = [
        answers(ask(make(np.random.default_rng(seed), options.draws), seed, **asked))
        for seed in range(options.first_seed, options.first_seed + options.seeds)
    ]
    values, errors = (np.array([run[part] for run in runs]) for part in (1, 2))
    miss, evpi = abs(values - truth), truth[0]
    bias = (values.mean(axis=0) - truth) / evpi
    ratio = np.sqrt((errors**2).mean(axis=0)) / (values.std(axis=0, ddof=1) + 1e-300)
    covered = (miss <= 1.96 * errors).mean(axis=0)
    passed = (miss <= np.maximum(3 * errors, 0.02 * evpi)).mean(axis=0)
    if options.detail:
        for row in zip(
            runs[0][0], truth, bias, np.minimum(ratio, 99), covered, passed, strict=True
        ):
            print(
                "  {:44.44} truth {:8.1f}  bias {:+.2%}  se/sd {:5.2f}  in 95% {:.2f}  "
                "passed {:.2f}".format(*row)
            )
    sizeable = truth > 0.01 * evpi
    print(
        f"{name}: {len(truth)} quantities; largest bias {abs(bias).max():.2%} of EVPI; within 3 se "
        f"or 2% of EVPI {passed.mean():.2%}. Of those above 1% of EVPI: se/sd "
        f"{ratio[sizeable].min():.2f} to {ratio[sizeable].max():.2f}, 95% intervals cover "
        f"{covered[sizeable].mean():.1%}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=10_000)
    parser.add_argument("--detail", action="store_true")
    options = parser.parse_args()
    for case in json.loads(options.cases.read_text())["known_truth"]:
        study(case["id"], partial(simulate, case), case, options)
        if case["id"] == "linear_normal":
            study(
                "the same, autocorrelation 0.8", partial(linear_normal, memory=0.8), case, options
            )


if __name__ == "__main__":
    main()
