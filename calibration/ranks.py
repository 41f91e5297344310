"""Draw from the prior, simulate, fit, and test that the truth's ranks are uniform.

Each fit goes through the same checks and code as a job. A scenario simulates from the model as a
textbook states it and shares no code with the fit, so an error in either shows.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import stats

from models import kinds
from models.control import ModelFailure
from schemas.faults import InvalidSpec
from schemas.kinds import check_spec
from schemas.results import Draws, Floats

QUICK = {"ess": 100, "rhat": 1.05}
LEVEL = 0.001
"""The chance that a correct sampler fails a scenario."""


@dataclass(frozen=True)
class Replication:
    spec: dict[str, Any]
    """With the simulated data, and the priors that the truth was drawn from."""
    truth: dict[str, float]
    """By the name of a column of the job's draws."""
    derived: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    """Functions of the truth or the draws. The likelihood is the most sensitive of all."""


type Scenario = Callable[[np.random.Generator], Replication]


@dataclass
class Calibration:
    ranks: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """For each quantity, the truth's place in each posterior, between 0 and 1."""
    fitted: int = 0
    refused: int = 0
    """A refusal depends on the data alone, so leaving it out keeps the ranks uniform."""
    failures: list[str] = field(default_factory=list)
    samplers: dict[str | None, int] = field(default_factory=lambda: defaultdict(int))

    def worst(self) -> tuple[str, float]:
        """The least uniform quantity, and its p-value adjusted for the number of quantities."""
        p = {name: uniformity(np.array(ranks)) for name, ranks in self.ranks.items()}
        name = min(p, key=p.__getitem__)
        return name, min(1.0, p[name] * len(p))

    @property
    def passed(self) -> bool:
        return not self.failures and self.worst()[1] > LEVEL


def uniformity(ranks: Floats) -> float:
    """The p-value of Neyman's smooth test, which sees errors in location, width, skew and tails."""
    legendre = np.polynomial.legendre.legvander(2 * ranks - 1, 4)[:, 1:]
    components = legendre.sum(axis=0) * np.sqrt((2 * np.arange(1, 5) + 1) / len(ranks))
    return float(stats.chi2.sf((components**2).sum(), 4))


def calibrate(
    scenario: Scenario, replications: int, sampling: Mapping[str, Any], seed: int = 1
) -> Calibration:
    rng = np.random.default_rng(seed)
    calibration = Calibration()
    while calibration.fitted + len(calibration.failures) < replications:
        replication = scenario(rng)
        fit_seed, jitter = int(rng.integers(2**32)), rng.spawn(1)[0]
        try:
            checked = check_spec(replication.spec | {"seed": fit_seed, "sampling": dict(sampling)})
        except InvalidSpec:
            calibration.refused += 1
            if calibration.refused > 10 * replications:
                raise
            continue
        try:
            outcome = kinds.run(checked, {})
        except ModelFailure as failure:
            calibration.failures.append(str(failure))
            continue
        calibration.fitted += 1
        calibration.samplers[outcome.result.provenance.sampler] += 1
        for name, (truth, draws) in _quantities(replication, outcome.draws).items():
            # Evenly spaced draws, no more than the ESS, are as good as independent.
            spaced = draws[:: max(1, len(draws) // checked.spec.sampling.ess)]
            rank = (spaced < truth).sum() + jitter.random()
            calibration.ranks[name].append(rank / (len(spaced) + 1))
    return calibration


def _quantities(replication: Replication, draws: Draws) -> dict[str, tuple[float, Floats]]:
    truth = replication.truth
    return {name: (value, draws[name]) for name, value in truth.items()} | {
        name: (function(truth), function(draws)) for name, function in replication.derived.items()
    }
