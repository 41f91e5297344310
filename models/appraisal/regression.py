"""The expected outcomes given some inputs, by regression on the draws."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from scipy.special import chdtri

from models.appraisal.batches import Batches, inflation
from models.appraisal.curves import LINE, Curves, products
from models.appraisal.frontier import ROUNDING
from models.appraisal.selection import PROOF, Selection, orthonormaliser
from schemas.results import Floats

POOLS = 1000
MATERIAL = 0.05
"""An input's effect, as a share of a score's SD, that is believed on ordinary significance."""


def varies(values: Floats) -> bool:
    return bool(np.ptp(values) > max(ROUNDING * abs(values[0]), 1e-150))


class Regression:
    """Least squares of `scores[score, draw]`, which are centred, on inputs that all vary.

    Terms are chosen on about `look_at` draws and fitted to all, in chunks. Fitted noise would look
    like information, so its variance is taken out of the fitted values, and inputs with no
    demonstrable effect predict nothing.
    """

    def __init__(
        self,
        inputs: Sequence[Floats],
        scores: Floats,
        batches: Batches,
        tick: Callable[[], None],
        *,
        look_at: int,
        least_gain: float,
    ) -> None:
        draws = scores.shape[1]
        # An odd stride cannot fall in step with rows that alternate.
        self.stride = -(-draws // look_at) | 1
        self._inputs = [*inputs, *_indices(inputs, scores, self.stride)]
        self._curves, selection = _select(self._inputs, scores, self.stride, least_gain)
        selection.grow(tick)
        self.terms, proven = selection.terms, selection.proven
        del selection
        columns = self._columns(slice(None, None, self.stride))

        def columns_of(chunk: slice) -> Floats:
            tick()
            return columns[:, chunk] if self.stride == 1 else self._columns(chunk)

        chunks = list(batches.chunks(len(self.terms) + len(scores)))
        gram, cross = np.zeros((len(self.terms),) * 2), np.zeros((len(self.terms), len(scores)))
        for chunk in chunks:
            block = columns_of(chunk)
            gram += block @ block.T / draws
            cross += block @ scores[:, chunk].T / draws
        to_basis, kept = orthonormaliser(gram)
        coefficients = to_basis @ cross
        lines = int((kept <= len(inputs)).sum())
        self.collinear = [place for place in range(len(inputs)) if place + 1 not in kept]
        """The inputs that are linear in earlier ones."""
        self.basis: Floats = to_basis @ columns
        """The orthonormal terms, at every `stride`-th draw."""

        self.residuals: Floats = np.empty_like(scores)
        self.errors: Floats = np.zeros((batches.count, *coefficients.shape))
        """`[batch, term, score]`: each batch's part in the error of the coefficients × draws."""
        noise, on_lines, leading = np.zeros((len(scores),) * 2), 0.0, 1.0
        for chunk in chunks:
            basis = self.basis[:, chunk] if self.stride == 1 else to_basis @ columns_of(chunk)
            residuals = self.residuals[:, chunk] = scores[:, chunk] - coefficients.T @ basis
            for batch, place in batches.within(chunk):
                self.errors[batch] += basis[:, place] @ residuals[:, place].T
            leverage = _squares(basis[1:]) / draws
            noise += (residuals * (leverage / np.maximum(1 - leverage, 0.1))) @ residuals.T / draws
            left_out = _squares(residuals) / np.maximum(1 - leverage, 0.1) ** 2
            on_lines += float(_squares(basis[1:lines]) @ left_out)
            if chunk.start == 0:
                leading = inflation(basis[1:lines], residuals)

        # The noise of one coefficient of a line, were the inputs irrelevant.
        freedom = (lines - 1) * len(scores)
        unit = (
            leading
            * max(on_lines / (draws * freedom), np.vecdot(scores, scores).mean() / draws)
            / draws
        )
        # With few draws, a strict test would hide effects large enough to matter.
        material = freedom + (lines - 1) * MATERIAL**2 / unit
        hurdle = np.clip(material, *chdtri(freedom, [0.05, PROOF]))
        self.detected = proven or (coefficients[1:lines] ** 2).sum() > hurdle * unit
        self.detectable: float = np.sqrt((hurdle - freedom) * unit)
        """The SD of the least effect on a score that would be noticed."""
        denoiser = _denoiser(coefficients[1:], leading * noise)
        self.signal: Floats = denoiser @ coefficients[1:].T @ coefficients[1:] @ denoiser.T
        """The covariance of the scores that the inputs explain, whether detected or not."""
        self.slope_noise: Floats = leading * self.residuals @ self.residuals.T / draws**2
        """The covariance of one term's coefficients."""
        self.fitted: Floats = np.zeros_like(scores)
        if self.detected:
            self.fitted = denoiser @ (scores - self.residuals)
        del self._curves, self._inputs

    def _columns(self, chunk: slice) -> Floats:
        wanted: list[set[int]] = [set() for _ in self._inputs]
        for term in self.terms:
            for place, curve in term:
                wanted[place].add(curve)
        curves = [
            each.at(values[chunk], some)
            for each, values, some in zip(self._curves, self._inputs, wanted, strict=True)
        ]
        return products(self.terms, curves, len(curves[0][LINE]))


def _select(
    inputs: Sequence[Floats], scores: Floats, stride: int, least_gain: float
) -> tuple[list[Curves], Selection]:
    draws = scores.shape[1]
    if len(inputs) == 1 and draws >= 2 * POOLS:
        # Neighbours in a lone input can be pooled with no loss, which makes the choice quick.
        order, edges = np.argsort(inputs[0]), np.arange(POOLS + 1) * draws // POOLS
        widened = inflation((inputs[0] - inputs[0].mean())[None], scores)
        ranked = (each.take(order, axis=-1) for each in (inputs[0], scores))
        centre, mean = (np.add.reduceat(x, edges[:-1], axis=-1) / np.diff(edges) for x in ranked)
        curves, size = [Curves(inputs[0], centre)], draws / POOLS
        return curves, Selection([curves[0].seen], mean * size**0.5, least_gain * size, widened, 1)
    curves = [Curves(values, values[::stride]) for values in inputs]
    seen, scores = [each.seen for each in curves], scores[:, ::stride]
    widened = inflation(np.array([each[LINE] for each in seen]), scores)
    return curves, Selection(seen, scores, least_gain, widened, leniency=min(stride, 2))


def _squares(rows: Floats) -> Floats:
    return np.einsum("pn,pn->n", rows, rows)


def _indices(inputs: Sequence[Floats], scores: Floats, stride: int) -> list[Floats]:
    """The weighted sums of many inputs that best predict the scores, if they do so well.

    A curve in such a sum stands for all the small interactions of, say, a long product.
    """
    if len(inputs) < 5:
        return []
    centres, spreads = [each.mean() for each in inputs], np.array([each.std() for each in inputs])
    lines = np.array(
        [each[::stride] - centre for each, centre in zip(inputs, centres, strict=True)]
    )
    lines /= spreads[:, None]
    draws = lines.shape[1]
    to_basis, _ = orthonormaliser(lines @ lines.T / draws)
    cross = to_basis @ lines @ scores[:, ::stride].T / draws
    axes, strength, _ = np.linalg.svd(cross, full_matrices=False)
    clear = strength**2 * draws > 30 * (len(inputs) + len(scores))
    return [
        reduce(np.add, (w * (x - at) for w, x, at in zip(weights, inputs, centres, strict=True)))
        for weights in axes.T[clear][:2] @ to_basis / spreads
    ]


def _denoiser(coefficients: Floats, noise: Floats) -> Floats:
    """The map of fitted scores that takes `noise` from their covariance, stopping at zero."""
    _, spread, axes = np.linalg.svd(coefficients, full_matrices=False)
    real = spread > 1e-6 * spread[0]
    spread, axes = spread[real], axes[real]
    to_unit = axes / spread[:, None]
    share, turn = np.linalg.eigh(to_unit @ noise @ to_unit.T)
    shrink = (turn * np.sqrt(np.clip(1 - share, 0, 1))) @ turn.T
    return (axes.T * spread) @ shrink @ to_unit
