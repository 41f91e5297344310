import numpy as np

from tests.support import faults_of


def test_a_workbooks_incremental_columns_are_no_strategy():
    old, new = np.random.default_rng(0).normal([[[10_000], [5]], [[10_900], [5.06]]], 1, (2, 2, 50))
    columns = {"Old": old, "New": new, "diff": new - old}
    rows = [
        {
            f"{part}_{name}": round(float(values[at, draw]), 3)
            for name, values in columns.items()
            for at, part in enumerate(("cost", "effect"))
        }
        for draw in range(50)
    ]
    (fault,) = faults_of({"kind": "decision", "psa": rows})
    assert "'diff' is 'New' less 'Old'" in fault.message
