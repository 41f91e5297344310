import numpy as np
import pytest

from tests.support import faults_of


@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, -1)])
@pytest.mark.parametrize("decimals", [2, 6])
def test_a_workbooks_incremental_columns_are_no_strategy(signs, decimals):
    rng = np.random.default_rng(0)
    old = rng.normal([[10_000], [5]], [[1000], [0.5]], (2, 50))
    more = rng.normal([[900], [0.06]], [[200], [0.03]], (2, 50))
    columns = {"Old": old, "New": old + more, "diff": np.reshape(signs, (2, 1)) * more}
    rows = [
        {
            f"{part}_{name}": round(float(values[at, draw]), decimals)
            for name, values in columns.items()
            for at, part in enumerate(("cost", "effect"))
        }
        for draw in range(50)
    ]
    (fault,) = faults_of({"kind": "decision", "psa": rows})
    assert "'diff' is the difference between 'Old' and 'New'" in fault.message
