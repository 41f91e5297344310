"""Markov models against plain NumPy loops, and the `distribution` summary against `mean`.

Run from the repository's root: OPENBLAS_NUM_THREADS=1 python -m benchmarks.markov
Times are CPU seconds, the best of three. Ours include checking the spec and every table.
"""

import json
import resource
import time
from copy import deepcopy
from pathlib import Path

import numpy as np

from models import kinds
from schemas.kinds import check_spec

STATES, CYCLES, DRAWS, LENGTH = 10, 600, 10_000, 1 / 12
LIVING = range(STATES - 1)
DEAD = STATES - 1


def markov_spec():
    """Nine grades of a disease. Progression and death depend on both the cycle and the draw."""
    parameters = {"mortality": "0.00005 * exp(0.085 * (40 + time))"}
    states = {}
    for s in LIVING:
        parameters |= {
            f"hr{s}": {"dist": "gamma", "mean": 1 + s / 2, "sd": 0.2},
            f"worse{s}": {"dist": "beta", "mean": 0.01, "sd": 0.002},
            f"better{s}": {"dist": "beta", "mean": 0.005, "sd": 0.001},
            f"cost{s}": {"dist": "gamma", "mean": 1000 * (s + 1), "sd": 200},
            f"utility{s}": {"dist": "beta", "mean": 0.9 - s / 15, "sd": 0.03},
        }
        to = {"dead": f"rate_to_prob(mortality * hr{s}, cycle_length)", f"grade {s}": "rest"}
        if s + 1 < DEAD:
            to[f"grade {s + 1}"] = f"worse{s} * rr * (1 + time / 50)"
        if s > 0:
            to[f"grade {s - 1}"] = f"better{s}"
        states[f"grade {s}"] = {"cost": f"cost{s}", "effect": f"utility{s}", "to": to}
    markov = {
        "cycles": CYCLES,
        "cycle_length": LENGTH,
        "discount": {"cost": 0.035, "effect": 0.035},
        "counting": "end",
        "start": {"grade 0": 1},
        "states": {**states, "dead": {}},
    }
    return {
        "kind": "decision",
        "parameters": parameters,
        "strategies": {"Old": {"set": {"rr": 1}}, "New": {"set": {"rr": 0.8}}},
        "model": {"markov": markov},
        "draws": DRAWS,
        "thresholds": [20_000],
        "evppi": {},
    }


def transitions(draws, rr, cycle):
    years = cycle * LENGTH
    mortality = 0.00005 * np.exp(0.085 * (40 + years))
    for s in LIVING:
        row = {DEAD: 1 - np.exp(draws[f"param_hr{s}"] * (-mortality * LENGTH))}
        if s + 1 < DEAD:
            row[s + 1] = draws[f"param_worse{s}"] * (rr * (1 + years / 50))
        if s > 0:
            row[s - 1] = draws[f"param_better{s}"]
        row[s] = 1 - sum(row.values())
        yield from ((s, target, p) for target, p in row.items())
    yield DEAD, DEAD, 1.0


def plain_step(cohort, moves):
    """The usual way: a transition matrix for each draw."""
    matrices = np.zeros((DRAWS, STATES, STATES))
    for s, target, p in moves:
        matrices[:, s, target] = p
    return (cohort.T[:, None, :] @ matrices)[:, 0].T


def tuned_step(cohort, moves):
    """Only the transitions that are not zero, on arrays laid out for the cache."""
    after = np.zeros((STATES, DRAWS))
    for s, target, p in moves:
        after[target] += cohort[s] * p
    return after


def numpy_loop(draws, rr, step):
    """Unlike htafit, it checks no probability and counts no life-years."""
    rewards = np.array([[draws[f"param_{r}{s}"] for s in LIVING] for r in ("cost", "utility")])
    cohort, totals = np.zeros((STATES, DRAWS)), np.zeros((2, DRAWS))
    cohort[0] = 1
    for cycle in range(1, CYCLES + 1):
        cohort = step(cohort, transitions(draws, rr, cycle))
        worth = LENGTH / 1.035 ** (cycle * LENGTH)
        totals += worth * np.einsum("sd,rsd->rd", cohort[:DEAD], rewards)
    return totals


def best(work):
    seconds = []
    for _ in range(3):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def time_markov():
    seconds, outcome = best(lambda: kinds.run(check_spec(markov_spec()), {}))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{STATES} states, {CYCLES} cycles, {DRAWS:,} draws, 2 strategies")
    print(f"  htafit: {seconds:.2f} s; the process peaked at {peak:.0f} MB")
    for name, step in (("plain", plain_step), ("tuned by hand", tuned_step)):
        plain, totals = best(lambda m=step: [numpy_loop(outcome.draws, rr, m) for rr in (1, 0.8)])
        ours = [[outcome.draws[f"{q}_{s}"] for q in ("cost", "effect")] for s in ("Old", "New")]
        np.testing.assert_allclose(ours, totals, rtol=1e-9)
        print(f"  NumPy loop, {name}: {plain:.2f} s, {plain / seconds:.1f} times as long")


def time_summaries():
    """The source is fitted once, outside the timing."""
    sepsis = json.loads((Path(__file__).parents[1] / "examples/sepsis/decision.json").read_text())
    sepsis |= {"scenarios": {}, "evsi": {}, "evppi": {}, "break_even": []}
    inside = markov_spec() | {"sources": sepsis["sources"], "draws": 2000}
    inside["strategies"]["New"]["set"]["rr"] = "2 * invlogit(log_or)"
    several = deepcopy(inside)
    several["strategies"]["Old"]["set"]["rr"] = "2 * invlogit(log_or) * invlogit(other)"
    several["strategies"]["New"]["set"]["rr"] = "2 * invlogit(log_or) * invlogit(other - 1)"
    for name, spec in (
        ("An effect in a tree", sepsis),
        ("An effect in one strategy's Markov transitions", inside),
        ("Two effects in both strategies' transitions", several),
    ):
        seconds = {}
        for summary in ("mean", "distribution"):
            effect = {**sepsis["parameters"]["log_or"], "summary": summary}
            spec["parameters"] |= {"log_or": effect, "other": effect | {"versus": "No treatment"}}
            checked = check_spec(spec)
            needed = {
                key: kinds.run(s.check(lambda _: None), {}) for key, s in checked.needs.items()
            }
            seconds[summary], _ = best(lambda c=checked, n=needed: kinds.run(c, n))
        ratio = seconds["distribution"] / seconds["mean"]
        print(f"{name}: distribution costs {ratio:.1f} times mean")


if __name__ == "__main__":
    time_markov()
    time_summaries()
