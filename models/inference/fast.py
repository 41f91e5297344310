"""Chains of the fast sampler: tuning them, and running them in short bursts."""

from collections.abc import Iterator

import numpy as np

from models.inference.kernel import Geometry, Tally, advance
from models.inference.target import CHAINS, Target
from schemas.results import Floats

ROUND = 24
"""Transitions of each chain between two changes of the tuning."""
MAX_ROUNDS, MAX_STEPS = 12, 48
BURST = 1_000_000
"""Coordinates times gradients in one call of the kernel, which is then a few hundredths of a
second. Counting work, not time, keeps the draws the same on a busy machine."""


class FastChains:
    def __init__(self, target: Target, seed: np.random.SeedSequence) -> None:
        self._target = target
        self._rngs = [np.random.default_rng(each) for each in seed.spawn(CHAINS)]
        size = target.density.size
        scale = np.ones(size)
        scale[target.walled] = 0
        self._geometry = Geometry(np.zeros(size), scale, target.walled, 1)
        self._states = [self._start(rng.standard_normal(size) * scale) for rng in self._rngs]
        self._evaluations_each = 4.0 * (1 + len(target.walled))
        self.acceptance = 0.0
        self.transitions = self.divergences = 0

    def _start(self, z: Floats) -> Floats:
        logp, gradient, kept = self._target.density(z)
        return np.concatenate([z, gradient, kept, [logp]])

    def _bursts(self, draws: int, thin: int, first: int, width: int) -> Iterator[Floats]:
        """Entries of the states, `[chain, draw, entry]`."""
        density = self._target.density
        accepted, done = 0.0, 0
        while done < draws:
            gradient_work = density.size + 100 + self._target.rows // 20
            work = CHAINS * thin * self._evaluations_each * gradient_work
            count = min(draws - done, max(1, int(BURST / work)))
            record = np.empty((CHAINS, count, width))
            tallies: list[Tally] = [
                advance(
                    density.address, density.layout, self._geometry, state, thin, first, rows, rng
                )
                for state, rows, rng in zip(self._states, record, self._rngs, strict=True)
            ]
            done += count
            accepted += sum(tally.acceptance for tally in tallies)
            self.acceptance = accepted / (CHAINS * done * thin)
            self.transitions += CHAINS * count * thin
            self.divergences += sum(tally.divergences for tally in tallies)
            evaluations = sum(tally.evaluations for tally in tallies)
            self._evaluations_each = evaluations / (CHAINS * count * thin)
            yield record

    def tune(self) -> Iterator[None]:
        """Fits the kernel's normal to the chains, and adds steps until most moves are accepted."""
        size = self._target.density.size
        history: list[Floats] = []
        for round_ in range(MAX_ROUNDS):
            records = []
            for record in self._bursts(ROUND, 1, 0, 2 * size):
                records.append(record)
                yield
            steps = self._geometry.steps
            # More steps must pay for themselves, and each costs less the fewer there are.
            if round_ > 1 and self.acceptance > (0.88 if steps < 3 else 0.8):
                break
            visited = np.concatenate(records, axis=1)
            # The first round is still on its way in from the starting points.
            history = [*history[round_ == 1 :][-3:], visited[:, ROUND // 2 * (round_ == 0) :]]
            if self.acceptance < 0.8 or (round_ > 0 and self.acceptance < 0.88 and steps < 3):
                steps = min(MAX_STEPS, steps + max(1, steps // 2))
            self._geometry = self._fitted(np.concatenate(history, axis=1), steps)
        self.transitions = self.divergences = 0

    def _fitted(self, visited: Floats, steps: int) -> Geometry:
        """The normal whose gradients best match the density's: exact, if that is normal too."""
        old = self._geometry
        z, gradient = np.hsplit(visited.reshape(-1, visited.shape[-1]), 2)
        with np.errstate(all="ignore"):
            scale = np.sqrt(z.std(axis=0) / gradient.std(axis=0))
            centre = z.mean(axis=0) + scale**2 * gradient.mean(axis=0)
        usable = (old.scale > 0) & (scale > 0) & np.isfinite(centre)
        return Geometry(
            np.where(usable, centre, old.centre),
            np.where(usable, scale, old.scale),
            old.walled,
            steps,
        )

    def draw(self, draws: int, thin: int) -> Iterator[Floats]:
        """Stored quantities `[quantity, chain, draw]`, in bursts that add up to `draws` a chain."""
        density = self._target.density
        for record in self._bursts(draws, thin, 2 * density.size, density.kept):
            kept = np.ascontiguousarray(record.reshape(-1, density.kept).T)
            yield self._target.report(kept).reshape(self._target.stored, CHAINS, -1)
