"""`np.unique` for a million codes, which are nearly always small enough to count instead."""

import numpy as np

from schemas.results import Ints

_MOST_COUNTED = 10_000_000


def distinct(codes: Ints) -> Ints:
    if codes.max(initial=0) > _MOST_COUNTED:
        return np.unique(codes)
    return np.flatnonzero(np.bincount(codes))


def ranked(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct codes, and each one's place among them."""
    if codes.max(initial=0) > _MOST_COUNTED:
        return np.unique(codes, return_inverse=True)
    present = np.bincount(codes) > 0
    return np.flatnonzero(present), (present.cumsum() - 1)[codes]
