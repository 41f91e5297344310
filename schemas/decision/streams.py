"""Random numbers that depend on a seed and some labels, and on nothing else in the spec."""

import hashlib

import numpy as np


def stream(seed: int, *labels: str) -> np.random.Generator:
    digest = hashlib.sha256(repr(labels).encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest)])
