"""Choosing a regression's terms: every line, then the curves and products that earn a place."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations
from math import comb, prod

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from models.appraisal.curves import LINE, PLAUSIBILITY, Term, products, subtract_product
from schemas.results import Floats, Ints

ENTRY = 0.15
"""The chance that noise brings in a term, as a multiple of the term's plausibility."""
PROOF = 0.0005
"""The same, for a term to prove by itself that the inputs matter."""
MAX_ORDER = 4
MAX_ROUNDS = 8
MAX_ADDED = 240
DRAWS_PER_TERM = 10
MAX_SHORTLIST = 40


class Selection:
    """Forward least squares. Each round shortlists candidates by their correlation with the
    residuals, and adds the best while they are significant. All scores share the terms.
    """

    def __init__(
        self,
        curves: Sequence[Floats],
        scores: Floats,
        least_gain: float,
        inflation: float,
        leniency: float,
    ) -> None:
        """`least_gain` is the variance below which a term is not worth having. Evidence is divided
        by `inflation`, for autocorrelation. To enter, it is multiplied by `leniency`, for when more
        draws than these will be fitted.
        """
        self._curves = curves
        self._draws = scores.shape[1]
        self._least_gain = least_gain
        self._leniency = leniency
        self.terms: list[Term] = [(), *(((place, LINE),) for place in range(len(curves)))]
        self._limit = min(len(self.terms) + MAX_ADDED, self._draws // DRAWS_PER_TERM)
        lines = products(self.terms, curves, self._draws)
        self._basis = orthonormaliser(lines @ lines.T / self._draws)[0] @ lines
        self._residuals = scores - (scores @ self._basis.T / self._draws) @ self._basis
        self._inflation = inflation
        self.proven = False
        """Whether some term is beyond doubt."""

    def grow(self, tick: Callable[[], None]) -> None:
        before = np.inf
        for _ in range(MAX_ROUNDS):
            covariance = self._residuals @ self._residuals.T / self._draws
            exact = np.trace(covariance) < self._least_gain
            # Adding to the noise keeps a nearly exact fit from chasing what little is left.
            covariance += np.eye(len(covariance)) * self._least_gain * self._draws / 10
            # A lone input has no new candidates, so only much less noise could change anything.
            noise = np.linalg.slogdet(covariance)[1]
            settled = len(self._curves) == 1 and noise > before - 0.3
            if exact or settled or len(self.terms) >= self._limit:
                return
            before = noise
            white = np.linalg.inv(np.linalg.cholesky(covariance)) @ self._residuals
            candidates = self._main_effects(white) + self._interactions(white, tick)
            tick()
            if not candidates or not self._add_best(candidates, white):
                return

    @property
    def _shortlist(self) -> int:
        return min(MAX_SHORTLIST, 3 * len(self._curves) + len(self.terms))

    @cached_property
    def _factors(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Every input's simplest curves, and their squares. A shortlist needs little precision."""
        simple = 9 if len(self._curves) == 2 else 6 if len(self._curves) <= 30 else 2
        factors = np.concatenate([each[:simple] for each in self._curves], dtype=np.float32)
        return factors, factors**2

    def _hurdles(self, terms: Sequence[Term], level: float) -> Floats:
        plausibility = [
            prod(PLAUSIBILITY[curve] for _, curve in term) / comb(len(self._curves), len(term))
            for term in terms
        ]
        return chdtri(len(self._residuals), level * np.array(plausibility))

    def _main_effects(self, white: Floats) -> list[Term]:
        if len(self._curves) == 1:
            return [((0, k),) for k in range(len(PLAUSIBILITY)) if ((0, k),) not in self.terms]
        evidence = np.array([((each @ white.T) ** 2).sum(axis=1) for each in self._curves])
        merit = evidence / chdtri(len(white), ENTRY * PLAUSIBILITY)
        ranked = (divmod(int(flat), len(PLAUSIBILITY)) for flat in np.argsort(-merit, axis=None))
        terms: list[Term] = [(each,) for each in ranked if (each,) not in self.terms]
        return terms[: self._shortlist]

    def _interactions(self, white: Floats, tick: Callable[[], None]) -> list[Term]:
        """The likeliest products of a simple curve with a term, or with part of one."""
        inputs = len(self._curves)
        if inputs == 1:
            return []
        factors, squares = self._factors
        simple, rough = len(factors) // inputs, white.astype(np.float32)
        parents = self._parents()
        evidence = np.zeros((len(parents), len(factors)))
        for start in range(0, len(parents), 8):
            tick()
            block = products(parents[start : start + 8], self._curves, self._draws).astype(
                np.float32
            )
            explained = sum(((block * each) @ factors.T).astype(float) ** 2 for each in rough)
            evidence[start : start + 8] = explained / (block**2 @ squares.T + 1e-9)
        for row, parent in zip(evidence, parents, strict=True):
            for place, _ in parent:
                row[place * simple : (place + 1) * simple] = 0
        chance = np.outer(
            [prod(PLAUSIBILITY[k] for _, k in term) / inputs ** len(term) for term in parents],
            np.tile(PLAUSIBILITY[:simple], inputs),
        )
        merit = evidence / (len(white) - 2 * np.log(ENTRY * chance))
        shortlist: dict[Term, None] = {}
        for flat in np.argsort(-merit, axis=None).tolist():
            if len(shortlist) == self._shortlist or merit.flat[flat] == 0:
                break
            which, factor = divmod(flat, len(factors))
            term = tuple(sorted((*parents[which], divmod(factor, simple))))
            if term not in self.terms:
                shortlist[term] = None
        return list(shortlist)

    def _parents(self) -> list[Term]:
        lines = [(place, LINE) for place in range(len(self._curves))]
        parents = set(self.terms)
        parents.update(part for t in self.terms[1:] for part in combinations(t, len(t) - 1))
        # Three inputs may matter only together. Trying all is slow, so among many it is done once.
        if len(lines) <= (24 if len(self.terms) == len(lines) + 1 else 8):
            parents.update(combinations(lines, 2))
        return sorted(term for term in parents if 0 < len(term) < min(MAX_ORDER, len(lines)))

    def _add_best(self, candidates: list[Term], white: Floats) -> bool:
        draws = self._draws
        pool = products(candidates, self._curves, draws)
        size = np.vecdot(pool, pool) / draws
        subtract_product(pool, pool @ self._basis.T / draws, self._basis)
        gram, cross = pool @ pool.T / draws, pool @ white.T / draws
        left = np.diag(gram).copy()
        # A term that rests on draws with large residuals is as uncertain as those draws are.
        weight = np.einsum("kn,kn->n", white, white)
        local = np.einsum("pn,pn,n->p", pool, pool, weight) / (left * weight.sum() + 1e-300)
        per_draw = draws / (self._inflation * np.maximum(local, 1))
        entry = self._hurdles(candidates, ENTRY) / self._leniency
        proof = self._hurdles(candidates, PROOF)

        chosen: list[int] = []
        remaining = gram
        while len(self.terms) + len(chosen) < self._limit:
            left = np.diag(remaining)
            distinct = left > 1e-5 * size + 1e-12
            evidence = distinct * per_draw * (cross**2).sum(axis=1) / np.maximum(left, 1e-12)
            best = int(np.argmax(evidence / entry))
            if evidence[best] <= entry[best]:
                break
            self.proven |= bool((evidence > proof).any())
            chosen.append(best)
            along = remaining[best] / left[best]
            cross = cross - np.outer(along, cross[best])
            remaining = remaining - np.outer(along, remaining[best])
        if chosen:
            added = orthonormaliser(gram[np.ix_(chosen, chosen)])[0] @ pool[chosen]
            self._basis = np.concatenate([self._basis, added])
            self._residuals -= (self._residuals @ added.T / draws) @ added
            self.terms += [candidates[place] for place in chosen]
        return bool(chosen)


def orthonormaliser(gram: Floats) -> tuple[Floats, Ints]:
    """The matrix that makes columns orthonormal in turn, and which add to those before them."""
    rows = np.zeros_like(gram)
    kept: list[int] = []
    for place, products_with in enumerate(gram):
        earlier = rows[: len(kept)]
        overlap = earlier @ products_with
        left = gram[place, place] - overlap @ overlap
        if left > 1e-9 * gram[place, place]:
            row = -overlap @ earlier
            row[place] = 1
            rows[len(kept)] = row / np.sqrt(left)
            kept.append(place)
    return rows[: len(kept)], np.array(kept)
