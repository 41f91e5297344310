"""The functions of one input from which a regression's terms are built."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from schemas.results import Floats

type Term = tuple[tuple[int, int], ...]
"""A product of curves, as (input, curve) pairs in the order of the inputs."""

LINE, SQUARE = 0, 1
WAVES = 12
HINGES = (-2.25, -1.5, 1.5, 2.25)
PLAUSIBILITY = np.array([1, 0.3, 0.15, 0.1, 0.1, 0.1, 0.05] + [0.015] * (WAVES - 3 + len(HINGES)))
"""Of each curve, before the data are seen. Simple curves need less evidence."""

_SCORES = np.linspace(-3, 3, 25)


class Curves:
    """An input's line and its square; its normal score and that squared; waves in its rank; and
    hinges in its tails. Scores and ranks make the shape of the input's distribution immaterial.
    """

    def __init__(self, values: Floats, seen: Floats) -> None:
        self._mean, self._sd = values.mean(), values.std()
        line = (seen - self._mean) / self._sd
        quantiles = np.interp(ndtr(_SCORES) * (len(line) - 1), np.arange(len(line)), np.sort(line))
        self._knots, tie = np.unique(quantiles, return_inverse=True)
        self._scores = np.bincount(tie, _SCORES) / np.bincount(tie)

        curves = self._raw(line)
        base = np.array([np.ones_like(line), line])
        self._trend = np.linalg.solve(base @ base.T + 1e-9 * np.eye(2), base @ curves.T).T
        self._trend[LINE] = 0
        subtract_product(curves, self._trend, base)
        spread = np.sqrt(np.vecdot(curves, curves) / len(line))
        self._scale = np.divide(1, spread, where=spread > 1e-7, out=np.zeros_like(spread))
        self._scale[LINE] = 1
        curves *= self._scale[:, None]
        self.seen: Floats = curves
        """`[curve, draw]` at the values `seen`; all but the line are free of linear trend."""

    def at(self, values: Floats, wanted: set[int]) -> dict[int, Floats]:
        line = (values - self._mean) / self._sd
        raw = (line, line**2) if max(wanted) <= SQUARE else self._raw(line)
        return {
            k: (raw[k] - self._trend[k, 0] - self._trend[k, 1] * line) * self._scale[k]
            for k in wanted
        }

    def _raw(self, line: Floats) -> Floats:
        score = np.interp(line, self._knots, self._scores)
        curves = np.empty((len(PLAUSIBILITY), len(line)))
        curves[0], curves[1], curves[2], curves[3] = line, line**2, score, score**2
        waves = curves[4 : 4 + WAVES]
        # Nearly the cosine of pi times the rank. The recurrence gives its multiples.
        np.tanh(1.3 * score, out=waves[0])
        twice = 2 * waves[0]
        for k in range(1, WAVES):
            np.multiply(twice, waves[k - 1], out=waves[k])
            waves[k] -= waves[k - 2] if k > 1 else 1
        for hinge, curve in zip(HINGES, curves[4 + WAVES :], strict=True):
            np.maximum(score - hinge if hinge > 0 else hinge - score, 0, out=curve)
        return curves


def subtract_product(rows: Floats, left: Floats, right: Floats) -> None:
    """`rows -= left @ right` in pieces, as mapping a large temporary costs more than the sums."""
    for start in range(0, rows.shape[1], 2000):
        rows[:, start : start + 2000] -= left @ right[:, start : start + 2000]


def products(
    terms: Sequence[Term], curves: Sequence[Floats | dict[int, Floats]], draws: int
) -> Floats:
    """`[term, draw]`, from `curves[input][curve]`."""
    columns = np.empty((len(terms), draws))
    for column, term in zip(columns, terms, strict=True):
        column[:] = curves[term[0][0]][term[0][1]] if term else 1
        for place, curve in term[1:]:
            column *= curves[place][curve]
    return columns
