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
    size = abs(outcomes[:, 1]).mean(axis=1)
    for own in np.argsort(size):
        spread = outcomes[own].std(axis=1)
        # Either outcome may be counted the other way, as costs saved or events averted.
        misses = [
            abs(outcomes[:, None] + one * outcomes + other * outcomes[own]).mean(axis=3)
            for one, other in ((-1, -1), (-1, 1), (1, -1))
        ]
        miss = np.min(misses, axis=0)
        found = (miss <= _ROUNDING * spread + 1e-9 * abs(outcomes[own]).mean(axis=1)).all(axis=2)
        found[own] = found[:, own] = False
        if spread.any() and found.any():
            # Each of the three is a sum or difference of the others; the increment is the least.
            three = sorted([own, *np.argwhere(found)[0]], key=size.__getitem__)
            name, first, second = (names[at] for at in three)
            faults.add(
                ("psa",),
                f"{shown(name)} is the difference between {shown(first)} and {shown(second)} in "
                "cost and effect, so it is no strategy. Remove its columns.",
                column=layout.cost[name],
            )
            return
