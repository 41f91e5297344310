"""CPU time and error of EVPPI and EVSI against R's mgcv, and how the time scales.

OPENBLAS_NUM_THREADS=1 python -m benchmarks.voi CASES.json

CASES.json holds the `known_truth` problems. All samples are simulated. htafit's time is the whole
appraisal, with simulated studies and standard errors; mgcv's is its fits alone.
"""

import argparse
import json
import subprocess
import tempfile
import time
import tracemalloc
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from tests.appraisal.problems import STUDIES, ades, linear_normal, normal_value, questions, simulate
from tests.appraisal.support import ask

DRAWS = 10_000


def timed(sample, repeats=3, **asked):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        appraisal = ask(sample, **asked)
        seconds.append(time.process_time() - start)
    return min(seconds), appraisal.tables


def mgcv(sample, threshold, columns, formulas, repeats):
    net = threshold * sample.effect - sample.cost
    columns = {"inb": net[1] - net[0], **columns}
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "draws.csv"
        cells = np.array(list(columns.values())).T
        np.savetxt(table, cells, delimiter=",", header=",".join(columns), comments="")
        command = ["Rscript", Path(__file__).with_suffix(".R"), table, str(repeats), *formulas]
        seconds, *values = map(float, subprocess.check_output(command, text=True).split())
    return seconds, values


def compare(name, ours, theirs, truth, evpi):
    """Each side is its seconds and estimates; `truth` is NaN where unknown."""
    errors = [np.nanmax(abs(np.array(side[1]) - truth)) / evpi for side in (ours, theirs)]
    print(
        f"{name:34} htafit {ours[0]:6.3f} s, mgcv {theirs[0]:7.3f} s: {theirs[0] / ours[0]:6.1f}x."
        f"  Largest error, of EVPI: {errors[0]:.2%} and {errors[1]:.2%}",
        flush=True,
    )


def formula(names):
    if len(names) == 1:
        return f"s({names[0]}, bs='cr')"
    if len(names) <= 4:
        return f"te({', '.join(names)}, bs='cr', k={5 if len(names) == 2 else 4})"
    pairs = [f"ti({a}, {b}, bs='cr', k=3)" for a, b in combinations(names, 2)]
    return " + ".join([*(formula([name]) for name in names), *pairs])


def evppi(case, rng):
    sample, at = simulate(case, rng, DRAWS), case["threshold"]
    truths = {tuple(each["parameters"]): each["value"] for each in case["truth"]["evppi"]}
    for numbers in ([6], [6, 15], [5, 6, 14, 15], [5, 6, 7, 14, 15, 16]):
        names = [f"theta{k}" for k in numbers]
        seconds, tables = timed(sample, thresholds=[at], evppi={"group": names})
        ours = seconds, [tables["evppi"][0]["evppi"]]
        theirs = mgcv(sample, at, sample.parameters, [formula(names)], 3 if len(names) < 4 else 1)
        compare(f"EVPPI of {len(names)}", ours, theirs, truths[tuple(names)], case["truth"]["evpi"])


def evsi(name, sample, at, study, data, truth, evpi):
    """`data` maps each size to its statistics."""
    asked = {"thresholds": [at], "evppi": {}, "evsi": {"study": {**study, "n": list(data)}}}
    seconds, tables = timed(sample, **asked)
    columns = {n: {f"x{n}_{k}": x for k, x in enumerate(each)} for n, each in data.items()}
    flat = {header: x for each in columns.values() for header, x in each.items()}
    theirs = mgcv(sample, at, flat, [formula(list(each)) for each in columns.values()], 1)
    compare(name, (seconds, [row["evsi"] for row in tables["evsi"]]), theirs, truth, evpi)


def evsi_curves(cases, rng):
    sizes = sorted({*np.geomspace(10, 500, 16).round().astype(int).tolist(), 25, 60, 100, 200})
    assert len(sizes) == 20
    sample = linear_normal(rng, DRAWS)
    data = {n: [rng.normal(sample.parameters["x1"], 5 / n**0.5)] for n in sizes}
    truth = [normal_value(500, 1000 * (n / (n + 25)) ** 0.5) for n in sizes]
    study, evpi = STUDIES["linear_normal"]["x1"], cases["linear_normal"]["truth"]["evpi"]
    evsi("EVSI, 20 sizes, one normal arm", sample, 20_000, study, data, truth, evpi)

    sample, known = ades(rng, DRAWS), cases["ades"]["truth"]
    control = sample.parameters["p_event"]
    arms = control, expit(logit(control) + sample.parameters["log_or"])
    data = {n: [rng.binomial(n, p) for p in arms] for n in sizes}
    exact = {each["n"]: each["value"] for each in known["evsi"]["trial"]}
    truth, study = [exact.get(n, np.nan) for n in sizes], STUDIES["ades"]["trial"]
    evsi("EVSI, 20 sizes, two binomial arms", sample, 75_000, study, data, truth, known["evpi"])


def scaling(case, rng):
    asked, _ = questions(case)
    tasks = {
        "EVPI": {"evppi": {}},
        "EVPPI of each of 4": {},
        "EVPPI of a group of 3": {"evppi": {"group": ["p_event", "log_or", "p_side_effect"]}},
        "EVSI, two arms": {"evppi": {}, "evsi": {"trial": asked["evsi"]["trial"]}},
    }
    many = np.linspace(0, 150_000, 101).tolist()
    samples = [ades(rng, draws) for draws in (DRAWS, 100_000, 1_000_000)]
    for name, task in tasks.items():
        one = timed(samples[0], 5, thresholds=[75_000], **task)[0]
        seconds = [
            timed(s, 5 if len(s) == DRAWS else 1, thresholds=many, **task)[0] for s in samples
        ]
        print(
            f"{name:34} 101 thresholds cost {seconds[0] / one:.2f}x one; with 10,000, 100,000 and "
            f"1,000,000 draws they take {', '.join(f'{each:.3f}' for each in seconds)} s",
            flush=True,
        )
    tracemalloc.start()
    ask(samples[-1], thresholds=many, evsi=tasks["EVSI, two arms"]["evsi"])
    peak = tracemalloc.get_traced_memory()[1]
    print(f"Peak memory of EVPPI and EVSI at 1,000,000 draws: {peak / 1e6:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    cases = {case["id"]: case for case in json.loads(options.cases.read_text())["known_truth"]}
    rng = np.random.default_rng(options.seed)
    evppi(cases["brennan"], rng)
    evsi_curves(cases, rng)
    scaling(cases["ades"], rng)


if __name__ == "__main__":
    main()
