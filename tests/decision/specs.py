"""Small decision specs, and ways to read their results."""

import json

import pytest

from models.control import ModelFailure
from tests.support import ROOT, faults_of, run_spec

UNDISCOUNTED = {"cost": 0, "effect": 0}


def example(name):
    return json.loads((ROOT / "examples" / name / "decision.json").read_text())


def decision(model, parameters=None, old=None, new=None, **fields):
    return {
        "kind": "decision",
        "parameters": parameters or {},
        "strategies": {"Old": {"set": old or {}}, "New": {"set": new or {}}},
        "model": model,
        "draws": 200,
        "thresholds": [20000],
        "evppi": {},
        **fields,
    }


def markov(states, cycles=10, **fields):
    start = {next(iter(states)): 1}
    clock = {"cycles": cycles, "discount": UNDISCOUNTED, "counting": "end"}
    return {"markov": {**clock, "start": start, "states": states, **fields}}


def rows(outcome, table, **where):
    return [r for r in outcome.result.tables[table] if all(r[k] == v for k, v in where.items())]


def row(outcome, table, **where):
    (only,) = rows(outcome, table, **where)
    return only


def codes(outcome):
    return [warning.code for warning in outcome.result.warnings]


def refusal(spec):
    return " | ".join(fault.message for fault in faults_of(spec))


def failure(spec):
    with pytest.raises(ModelFailure) as failed:
        run_spec(spec)
    return str(failed.value)
