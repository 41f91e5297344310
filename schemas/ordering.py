"""Putting a long table's rows in an order that does not depend on the file's."""

from collections.abc import Sequence

import numpy as np

from schemas.results import Bools, Ints


def break_ties(order: Ints, ties_next: Bools, keys: Sequence[np.ndarray]) -> Ints:
    """`np.lexsort(keys)`, from an order that is right but for runs of rows that tie.

    Few rows tie, and only they need the slow sort by every key.
    """
    tied = np.flatnonzero(np.r_[ties_next, False] | np.r_[False, ties_next])
    rows = order[tied]
    order[tied] = rows[np.lexsort([key[rows] for key in keys])]
    return order
