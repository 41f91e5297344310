"""The fallback: nutpie's NUTS on the same compiled density."""

from collections.abc import Callable

import numpy as np
import nutpie

from models.control import ModelFailure
from models.inference.target import CHAINS, Target
from schemas.results import Floats

TUNING = 300


def run_nuts(
    target: Target,
    seed: np.random.SeedSequence,
    *,
    draws: int,
    thin: int,
    acceptance: float,
    waiting: Callable[[], None],
) -> tuple[Floats, int]:
    """Stored quantities `[quantity, chain, draw]` and the divergences. `waiting` may raise."""
    density = target.density

    def start(chain_seed: int) -> Floats:
        z = np.random.default_rng(chain_seed).standard_normal(density.size)
        z[target.walled] = 0
        return z

    model = nutpie.compiled_pyfunc.from_pyfunc(
        density.size,
        lambda: lambda z: density(z)[:2],
        lambda *_: lambda z: {"kept": density(z)[2]},
        [np.dtype(np.float64)],
        [(density.kept,)],
        ["kept"],
        make_initial_point_fn=start,
    )
    running = nutpie.sample(
        model,
        draws=draws * thin,
        tune=TUNING,
        chains=CHAINS,
        cores=1,
        seed=int(seed.generate_state(1)[0]),
        target_accept=acceptance,
        save_warmup=False,
        progress_bar=False,
        blocking=False,
    )
    while True:
        try:
            trace = running.wait(timeout=0.1)
            break
        except RuntimeError as error:  # As when no starting point has a finite density.
            message = f"The fit did not converge: NUTS could not run. {target.advice}".strip()
            raise ModelFailure("not_converged", message) from error
        except TimeoutError:
            try:
                waiting()
            except BaseException:
                running.cancel()
                raise
    kept = trace["posterior"]["kept"].values[:, ::thin].reshape(-1, density.kept)
    stored = target.report(np.ascontiguousarray(kept.T)).reshape(target.stored, CHAINS, draws)
    return stored, int(trace["sample_stats"]["diverging"].values.sum())
