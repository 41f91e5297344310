"""Small simulated trials, and reading their results."""

import numpy as np

from tests.support import run_spec

QUICK = {"ess": 200, "rhat": 1.03}


def columns(seed=0, centres=6, each=40, arms=2, tau=0.0):
    """Arm 1 costs 300 more and gains 0.1; `gain` is each centre's own true gain."""
    rng = np.random.default_rng(seed)
    centre = np.repeat(np.arange(centres), each)
    arm = np.arange(len(centre)) % arms
    age = rng.normal(60, 10, len(centre))
    gain = 0.1 + rng.normal(0, tau, centres)
    luck = rng.normal(0, 0.2, len(centre))
    effect = rng.normal(0.7, 0.05, centres)[centre] + arm * gain[centre] + luck
    cost = rng.normal(2000, 100, centres)[centre] + 300 * arm - 1000 * luck
    return {
        "centre": centre,
        "arm": arm,
        "cost": cost + rng.normal(0, 250, len(centre)),
        "effect": effect,
        "age": age,
        "gain": gain[centre],
    }


def rows_of(table):
    rows = zip(*(np.asarray(values).tolist() for values in table.values()), strict=True)
    return [{n: None if v != v else v for n, v in zip(table, row, strict=True)} for row in rows]


def spec(table=None, **options):
    data = rows_of(columns() if table is None else table)
    return {"kind": "trial_cea", "data": data, "control": "0", "thresholds": [3000], **options}


def fit(table=None, **options):
    return run_spec(spec(table, **options))


def find(outcome, table, **cells):
    return [row for row in outcome.result.tables[table] if cells.items() <= row.items()]


def increment(outcome, quantity, scope="overall", **cells):
    (row,) = find(outcome, "increments", quantity=quantity, scope=scope, **cells)
    return row


def codes(outcome):
    return {warning.code for warning in outcome.result.warnings}


def near(row, truth, sds=3.5):
    return abs(row["mean"] - truth) < sds * row["sd"]


def raw_difference(table, name, rows=True):
    values, arm = table[name], table["arm"]
    return np.nanmean(values[(arm == 1) & rows]) - np.nanmean(values[(arm == 0) & rows])
