"""Binomial networks, simulated as TSD 2 states the model: against each study's first arm."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from calibration.ranks import Replication, Scenario


@dataclass(frozen=True)
class Binomial:
    studies: Sequence[str]
    """Each study's treatments, a letter each, in order. A is the reference."""
    patients: tuple[int, int]
    baseline: tuple[float, float]
    effect_sd: float
    tau: dict[str, Any] | None

    def __call__(self, rng: np.random.Generator) -> Replication:
        letters = sorted(set("".join(self.studies)))
        d = dict(
            zip(letters, [0.0, *_correlated(rng, len(letters) - 1, self.effect_sd)], strict=True)
        )
        truth = {f"d[{letter}]": d[letter] for letter in letters[1:]}
        tau = 0.0
        if self.tau is not None:
            tau = truth["tau"] = _draw_tau(rng, self.tau)
        arms = []
        for study, compared in enumerate(self.studies):
            delta = np.array([d[letter] - d[compared[0]] for letter in compared])
            delta[1:] += _correlated(rng, len(compared) - 1, tau)
            mu = truth[f"mu[{study}]"] = rng.normal(*self.baseline)
            if self.tau is not None:
                own = zip(compared[1:], delta[1:], strict=True)
                truth |= {f"delta[{study}, {letter}]": value for letter, value in own}
            n = rng.integers(*self.patients, len(compared))
            events = rng.binomial(n, expit(mu + delta - delta.mean()))
            arms += [
                {"study": study, "treatment": letter, "events": int(r), "n": int(size)}
                for letter, r, size in zip(compared, events, n, strict=True)
            ]
        priors = {
            "baseline": {"dist": "normal", "mean": self.baseline[0], "sd": self.baseline[1]},
            "effect": {"dist": "normal", "mean": 0, "sd": self.effect_sd},
            "tau": self.tau,
        }
        spec = {
            "kind": "meta_analysis",
            "data": arms,
            "reference": "A",
            "effects": "fixed" if self.tau is None else "random",
            "priors": priors,
        }
        return Replication(spec, truth, {"likelihood": lambda at: self._log_likelihood(arms, at)})

    def _log_likelihood(self, arms: list[dict[str, Any]], at: Any) -> Any:
        total = 0.0
        for study, compared in enumerate(self.studies):
            zero = 0 * at[f"mu[{study}]"]
            if self.tau is None:
                delta = [zero if letter == "A" else at[f"d[{letter}]"] for letter in compared]
            else:
                delta = [zero, *(at[f"delta[{study}, {letter}]"] for letter in compared[1:])]
            etas = at[f"mu[{study}]"] + np.array(delta) - np.mean(delta, axis=0)
            for arm, eta in zip((a for a in arms if a["study"] == study), etas, strict=True):
                total += arm["events"] * log_expit(eta) + (arm["n"] - arm["events"]) * log_expit(
                    -eta
                )
        return total


def _correlated(rng: np.random.Generator, count: int, sd: float) -> np.ndarray:
    return sd * rng.multivariate_normal(np.zeros(count), (np.eye(count) + 1) / 2)


def _draw_tau(rng: np.random.Generator, prior: dict[str, Any]) -> float:
    if prior["dist"] == "uniform":
        return rng.uniform(prior["lower"], prior["upper"])
    if prior["dist"] == "half_normal":
        return abs(rng.normal(0, prior["sd"]))
    return np.sqrt(rng.lognormal(prior["meanlog"], prior["sdlog"]))


NETWORK = ("AB", "AB", "AC", "AC", "BC", "ABC", "CD", "ABCD")
UNIFORM = {"dist": "uniform", "lower": 0, "upper": 2}
HALF_NORMAL = {"dist": "half_normal", "sd": 0.5}
LOGNORMAL = {"dist": "lognormal", "meanlog": -2.56, "sdlog": 1.74, "on": "tau_squared"}

SCENARIOS: dict[str, Scenario] = {
    "binomial": Binomial(NETWORK, (30, 300), (-1, 1), 1, HALF_NORMAL),
    "binomial_two_studies": Binomial(("AB", "AB"), (5, 30), (0, 1.5), 1.5, UNIFORM),
    "binomial_rare": Binomial(NETWORK, (20, 200), (-5, 4), 1.5, LOGNORMAL),
    # Most studies have no events or only events, and the prior decides most effects.
    "binomial_walls": Binomial(("AB", "AB", "AC", "BC", "ABD"), (3, 40), (-2, 8), 8, UNIFORM),
    "binomial_fixed": Binomial(("AB", "AC", "ABC", "BC"), (3, 40), (1, 5), 5, None),
}
