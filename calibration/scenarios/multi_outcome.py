"""Trials of several instruments, simulated arm by arm as Lu, Kounali and Ades state the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from calibration.ranks import Replication, Scenario

OUTCOMES = "XYZ"
CORRELATIONS = np.array([[1, 0.6, -0.4], [0.6, 1, -0.5], [-0.4, -0.5, 1]])
SDS = np.array([1.0, 0.8, 4.0])
EFFECT, EFFECT_SD, TAU_SD, CV_UPPER = -1.0, 0.4, 0.3, 0.35
MAPPINGS = {
    "Y": {"dist": "half_normal", "sd": 1.0},
    "Z": {"dist": "lognormal", "meanlog": 1.0, "sdlog": 0.5},
}
STUDIES = (("PA", "XY"), ("PB", "XZ"), ("PAB", "XYZ"), ("AB", "YZ"), ("PA", "XYZ"), ("PB", "Y"))
"""Each study's treatments and instruments. P is the reference and X the baseline outcome."""


@dataclass(frozen=True)
class Synthesis:
    mapping: str
    effects: str = "random"
    treatments: str = "pooled"
    studies: Sequence[tuple[str, str]] = STUDIES

    def _effect_name(self, treatment: str) -> str:
        return "effect[X]" if self.treatments == "pooled" else f"effect[{treatment}, X]"

    def __call__(self, rng: np.random.Generator) -> Replication:
        d = EFFECT + _correlated(rng, 2, EFFECT_SD)
        truth = {self._effect_name(name): each for name, each in zip("AB", d, strict=True)}
        beta = np.array([1, abs(rng.normal(0, 1)), -rng.lognormal(1, 0.5)])
        truth |= {"mapping[X, Y]": beta[1], "mapping[X, Z]": beta[2]}
        priors: dict[str, Any] = {
            "effect": {"dist": "normal", "mean": EFFECT, "sd": EFFECT_SD},
            "mappings": MAPPINGS,
        }
        tau = cv = 0.0
        if self.effects == "random":
            tau = truth["tau"] = abs(rng.normal(0, TAU_SD))
            priors["tau"] = {"dist": "half_normal", "sd": TAU_SD}
        if self.mapping == "random":
            cv = truth["cv"] = rng.uniform(0, CV_UPPER)
            priors["cv"] = {"dist": "uniform", "lower": 0, "upper": CV_UPPER}

        rows, observed = [], []
        for study, (arms, reported) in enumerate(self.studies):
            delta = self._mean_effects(arms, truth) + _correlated(rng, len(arms) - 1, tau)
            if self.effects == "random":
                own = zip(arms[1:], delta, strict=True)
                truth |= {f"delta[{study}, {arm}]": each for arm, each in own}
            own_beta = np.append(1, rng.normal(beta[1:], cv * np.abs(beta[1:])))
            n = rng.integers(20, 200, len(arms))
            noise = rng.multivariate_normal(np.zeros(3), CORRELATIONS, len(arms))
            means = np.outer([0, *delta], own_beta) + noise * SDS / np.sqrt(n)[:, None]
            observed.append((means, n))
            rows += [
                {"study": study, "treatment": arm, "outcome": outcome}
                | {"mean": means[k, m], "sd": SDS[m], "n": int(n[k])}
                for k, arm in enumerate(arms)
                for m, outcome in enumerate(OUTCOMES)
                if outcome in reported
            ]
        spec = {
            "kind": "multi_outcome",
            "data": rows,
            "correlations": [
                {"outcome": name, **dict(zip(OUTCOMES, row, strict=True))}
                for name, row in zip(OUTCOMES, CORRELATIONS.tolist(), strict=True)
            ],
            "baseline_outcome": "X",
            "reference": "P",
            "mapping": self.mapping,
            "effects": self.effects,
            "treatments": self.treatments,
            "priors": priors,
        }
        derived = {"likelihood": lambda at: self._log_likelihood(observed, at)}
        return Replication(spec, truth, derived)

    def _mean_effects(self, arms: str, at: Any) -> np.ndarray:
        zero = 0 * at[self._effect_name("A")]
        d = np.array([zero if arm == "P" else at[self._effect_name(arm)] for arm in arms])
        return d[1:] - d[0]

    def _log_likelihood(self, observed: list[tuple[np.ndarray, np.ndarray]], at: Any) -> Any:
        """Over the studies' own mappings, which add to the covariance of the differences."""
        y, z = np.atleast_1d(at["mapping[X, Y]"], at["mapping[X, Z]"])
        beta = np.column_stack([np.ones(len(y)), y, z])
        cv = np.atleast_1d(at["cv"] if self.mapping == "random" else 0.0)
        total = 0.0
        for study, ((arms, reported), (means, n)) in enumerate(
            zip(self.studies, observed, strict=True)
        ):
            if self.effects == "random":
                delta = np.array([at[f"delta[{study}, {arm}]"] for arm in arms[1:]])
            else:
                delta = self._mean_effects(arms, at)
            theta = delta.reshape(len(arms) - 1, -1).T[:, :, None] * beta[:, None]
            theta = theta.reshape(len(y), -1)
            by_arm = np.diag(1 / n[1:]) + 1 / n[0]
            alike = np.kron(np.ones_like(by_arm), np.diag([0, 1, 1]))
            covariance = np.kron(by_arm, CORRELATIONS * np.outer(SDS, SDS))
            covariance = covariance + cv[:, None, None] ** 2 * alike * (
                theta[:, :, None] * theta[:, None]
            )
            seen = np.tile([outcome in reported for outcome in OUTCOMES], len(arms) - 1)
            residual = ((means[1:] - means[0]).ravel() - theta)[:, seen]
            covariance = covariance[:, seen][:, :, seen]
            weighed = np.linalg.solve(covariance, residual[..., None])[..., 0]
            total -= ((residual * weighed).sum(axis=1) + np.linalg.slogdet(covariance)[1]) / 2
        return total


def _correlated(rng: np.random.Generator, count: int, sd: float) -> np.ndarray:
    return sd * rng.multivariate_normal(np.zeros(count), (np.eye(count) + 1) / 2)


SCENARIOS: dict[str, Scenario] = {
    "fixed_mappings": Synthesis("fixed"),
    "random_mappings": Synthesis("random"),
    "fixed_effects_network": Synthesis("random", "fixed", "separate"),
}
