"""Specs for the tests of the server and the commands. The networks are simulated."""

import json
import os
import zlib
from collections import Counter

import numpy as np

from benchmarks.networks import simulate_arms
from cli.spec_file import read_spec
from tests.support import ROOT

EXAMPLE = ROOT / "examples/smoking/decision.json"
_seeds_taken = Counter()


def _new_seed():
    """Whichever tests ran before."""
    test = os.environ.get("PYTEST_CURRENT_TEST", "")
    _seeds_taken[test] += 1
    return zlib.crc32(f"{test} {_seeds_taken[test]}".encode())


def example():
    return read_spec(EXAMPLE)[0]


def network(labels=("A", "B", "C"), **fields):
    """A quick fit, with a seed that no other test has used."""
    arms = simulate_arms(np.random.default_rng(1), 12, len(labels), 0.3)
    data = [{**arm, "treatment": labels[int(arm["treatment"][1:])]} for arm in arms]
    spec = {"kind": "meta_analysis", "data": data, "reference": labels[0], "seed": _new_seed()}
    return spec | fields


def long_fit():
    """A few seconds of sampling."""
    data = simulate_arms(np.random.default_rng(2), 60, 6, 0.3)
    return {
        "kind": "meta_analysis",
        "data": data,
        "seed": _new_seed(),
        "sampling": {"ess": 100_000},
    }


def decision(source):
    return {
        "kind": "decision",
        "sources": {"trials": source},
        "parameters": {
            "d": {"source": "trials", "treatment": "B", "versus": "A", "summary": "mean"},
            "price": {"dist": "gamma", "mean": 900, "sd": 100},
        },
        "strategies": {
            "Usual/old": {"set": {"gain": 0, "drug": 0}},
            'Néw, "B"': {"set": {"gain": "d", "drug": "price"}},
        },
        "model": {"cost": "drug", "effect": "invlogit(gain)"},
        "draws": 1000,
        "thresholds": [5000, 20000],
    }


def saved(spec, folder):
    (folder / "spec.json").write_text(json.dumps(spec))
    return folder / "spec.json"


def slow_model(draws=1_000_000):
    """Minutes of work in little memory; less with fewer draws."""
    risk = "1 - exp(-rate * exp(0.0001 * time))"
    living = {
        f"alive{n}": {"effect": 1, "to": {"dead": risk, f"alive{n}": "rest"}} for n in range(5)
    }
    markov = {"cycles": 10_000, "start": dict.fromkeys(living, 1 / 5), "counting": "end"}
    markov["states"] = living | {"dead": {}}
    return {
        "kind": "decision",
        "seed": _new_seed(),
        "parameters": {"usual": {"dist": "gamma", "mean": 0.001, "sd": 0.0001}},
        "strategies": {
            "Usual": {"set": {"rate": "usual", "price": 0}},
            "New": {"set": {"rate": "0.9 * usual", "price": 100}},
        },
        "model": {"cost": "price", "markov": markov | {"discount": {"cost": 0, "effect": 0}}},
        "draws": draws,
    }


def ten_second_job():
    """On a machine of any speed, as it ends at its time limit."""
    return slow_model() | {"sampling": {"max_seconds": 10}}
