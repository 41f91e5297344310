"""Sampling until converged: the fast sampler, then NUTS in ever smaller steps, then failure."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from models.control import Control, ModelFailure, OutOfTime
from models.inference.convergence import Posterior, shortfalls, summarise_target
from models.inference.fast import FastChains
from models.inference.target import CHAINS, Target
from schemas.base import MAX_STORED_VALUES, Sampling
from schemas.results import Floats, Notice

PATIENCE = 60
"""A sampler is given up on once it has made this many transitions for each effective draw asked."""
NUTS_ACCEPTANCE = (0.85, 0.97, 0.995)
_FEWEST_TO_JUDGE = 8


def sample(target: Target, sampling: Sampling, seed: int, control: Control) -> Posterior:
    """A converged posterior, or the best there is if `allow_unconverged`; else `ModelFailure`."""
    run = _Run(target, sampling, control)
    fast_seed, nuts_seed = np.random.SeedSequence(seed).spawn(2)
    remedy = f"Ask for less in sampling.ess or sampling.rhat. {target.advice}".strip()
    try:
        with control.timing("sampling"):
            if sampling.sampler == "auto":
                run.fast(fast_seed)
            if run.best is None or not run.best.converged:
                run.nuts(nuts_seed)
    except OutOfTime:
        remedy = (
            f"The {sampling.max_seconds:g} s allowed ran out: raise sampling.max_seconds, or ask "
            "for less in sampling.ess."
        )
    if run.best is not None and (run.best.converged or sampling.allow_unconverged):
        return run.best
    complaint = "No draws were made." if run.best is None else run.best.complaint()
    raise ModelFailure("not_converged", f"The fit did not converge. {complaint} {remedy}")


def sampling_warnings(posterior: Posterior) -> list[Notice]:
    if posterior.converged:
        return []
    message = f"The fit did not converge, so its numbers may be wrong. {posterior.complaint()}"
    return [Notice(code="not_converged", message=message)]


class _Run:
    """Lengths are in draws a chain, and even, so that chains split in half."""

    def __init__(self, target: Target, sampling: Sampling, control: Control) -> None:
        self.target, self.sampling, self.control = target, sampling, control
        self.best: Posterior | None = None
        # R-hat exceeds 1 by about 1 / ESS for each half chain, by chance alone.
        self.effective = max(sampling.ess, min(8 / (sampling.rhat - 1), 100_000))
        self.patience = PATIENCE * self.effective + 2 * sampling.min_draws
        # Beyond this length a slow chain is thinned, which bounds memory and the stored draws.
        longest = min(
            max(8 * self.effective, 2 * sampling.min_draws), MAX_STORED_VALUES // target.stored
        )
        self.longest = _length(longest)

    def _first_length(self, efficiency: float) -> int:
        # The worst of many ESS estimates is below their common truth, and more so in short runs.
        noise = min(1.0, (1000 / self.effective) ** 0.3)
        margin = 1.15 + noise * (0.05 + 0.06 * math.log(len(self.target.names)))
        wanted = max(margin * self.effective / efficiency, self.sampling.min_draws)
        return min(_length(wanted), self.longest)

    def _hopeless(self, transitions: int, shortfall: float) -> bool:
        """Out of patience, or on course to need many times that."""
        on_trial = transitions >= self.patience / 8
        return transitions >= self.patience or (
            on_trial and transitions * shortfall > 8 * self.patience
        )

    def _judge(
        self, sampler: str, stored: Floats, counts: tuple[int, int], between: Callable[[], None]
    ) -> Posterior:
        everything = np.arange(len(self.target.names))
        summaries = summarise_target(self.target, stored, everything, between)
        posterior = Posterior(self.target, self.sampling, sampler, stored, summaries, *counts)
        if self.best is None or _badness(posterior) <= _badness(self.best):
            self.best = posterior
        return posterior

    def fast(self, seed: np.random.SeedSequence) -> None:
        chains = FastChains(self.target, seed)
        for _ in chains.tune():
            self.control.report("tuning", 0.0)
        acceptance = max(chains.acceptance, 0.4)
        length, thin = self._first_length(acceptance / (2 - acceptance)), 1
        blocks: list[Floats] = []
        laggards = np.empty(0, np.int64)
        made, done = 0, 0.0

        def report() -> None:
            self.control.report("sampling", done)

        def judge(between: Callable[[], None]) -> Posterior:
            stored = np.concatenate(blocks, axis=2) if len(blocks) > 1 else blocks[0]
            even = np.ascontiguousarray(stored[:, :, : made // 2 * 2])
            return self._judge("split_hmc", even, (chains.transitions, chains.divergences), between)

        try:
            while True:
                for block in chains.draw(length - made, thin):
                    blocks.append(block)
                    made += block.shape[2]
                    done = max(done, 0.95 * made / length)
                    report()
                blocks = [np.concatenate(blocks, axis=2)]
                # Those that fell short last time are looked at first, as that costs far less.
                lagging = summarise_target(self.target, blocks[0], laggards, report)
                shortfall = shortfalls(lagging, self.sampling).max(initial=0.0)
                exhausted = self._hopeless(chains.transitions, shortfall)
                if shortfall <= 1 or exhausted:
                    posterior = judge(report)
                    shortfall = posterior.shortfalls.max()
                    if shortfall <= 1 or exhausted or posterior.diverged:
                        return
                    laggards = np.flatnonzero(posterior.shortfalls > 0.9)
                length = _length(CHAINS * length * min(max(1.1 * shortfall, 1.2), 2))
                if length > self.longest:
                    blocks = [blocks[0][:, :, 1::2]]
                    made, thin = made // 2, 2 * thin
                    length = max(_length(CHAINS * length / 2), _length(self.sampling.min_draws))
        except OutOfTime:
            if made >= _FEWEST_TO_JUDGE:
                judge(lambda: None)
            raise

    def nuts(self, seed: np.random.SeedSequence) -> None:
        with self.control.compiling():
            from models.inference.nuts import run_nuts

        def report() -> None:
            self.control.report("sampling with NUTS", 0.5)

        acceptances = iter(NUTS_ACCEPTANCE)
        acceptance, length = next(acceptances), self._first_length(0.6)
        # nutpie cannot continue a run, so each attempt starts again.
        with suppress(StopIteration):
            while True:
                thin = math.ceil(length / self.longest)
                stored, divergences = run_nuts(
                    self.target,
                    seed.spawn(1)[0],
                    draws=min(length, self.longest),
                    thin=thin,
                    acceptance=acceptance,
                    waiting=report,
                )
                transitions = stored[0].size * thin
                posterior = self._judge("nuts", stored, (transitions, divergences), report)
                if posterior.converged:
                    return
                if posterior.diverged:
                    acceptance = next(acceptances)
                elif transitions >= self.patience:
                    return
                else:
                    growth = min(max(1.3 * posterior.shortfalls.max(), 1.5), 4)
                    length = _length(min(transitions * growth, self.patience))


def _length(draws: float) -> int:
    return 2 * math.ceil(draws / (2 * CHAINS))


def _badness(posterior: Posterior) -> tuple[bool, bool, float]:
    return not posterior.converged, posterior.diverged, posterior.shortfalls.max()
