"""A workbook's incremental columns, which must not pass for one more strategy."""

import numpy as np

from schemas.appraisal.columns import COST, EFFECT, Layout
from schemas.faults import Faults, shown
from schemas.results import Draws, Floats

_DRAWS = 16
_ROUNDING = 0.05
"""As a share of the difference's SD."""


def refuse_differences(layout: Layout, draws: Draws, faults: Faults) -> None:
    names = list(layout.cost)
    outcomes: Floats = np.array(
        [[draws[prefix + name][:_DRAWS] for prefix in (COST, EFFECT)] for name in names]
    )
    # Beside a comparator of zeros all are differences, and one may well be the sum of two others.
    if len(names) < 3 or not outcomes.any(axis=(1, 2)).all():
        return
    for own in np.argsort(abs(outcomes[:, 1]).mean(axis=1)):
        spread = outcomes[own].std(axis=1)
        miss = abs(outcomes[:, None] - outcomes - outcomes[own]).mean(axis=3)
        found = (miss <= _ROUNDING * spread + 1e-9 * abs(outcomes[own]).mean(axis=1)).all(axis=2)
        if spread.any() and found.any():
            first, second = (shown(names[at]) for at in np.argwhere(found)[0])
            name = names[own]
            faults.add(
                ("psa",),
                f"{shown(name)} is {first} less {second} in cost and effect, so it is no strategy. "
                "Remove its columns.",
                column=layout.cost[name],
            )
            return
