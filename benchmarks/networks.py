"""Simulated binomial networks, from one study to hundreds, dense and sparse."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit


@dataclass(frozen=True)
class Setting:
    baseline: float
    """Mean log odds."""
    patients: float
    """Median arm size."""
    effect_sd: float = 0.5


DENSE = Setting(baseline=-1, patients=120)
SPARSE = {
    "rare events": Setting(baseline=-5.5, patients=150),
    "tiny studies": Setting(baseline=-1.5, patients=6, effect_sd=1.0),
    "nearly all events": Setting(baseline=4, patients=40),
    "near cures": Setting(baseline=-3, patients=30, effect_sd=2.5),
}


def simulate_arms(
    rng: np.random.Generator, studies: int, treatments: int, tau: float, setting: Setting = DENSE
) -> list[dict[str, Any]]:
    """Studies of two to four arms, the first of which join the treatments into one network."""
    effects = rng.normal(0, setting.effect_sd, treatments)
    popularity = 1 / np.arange(1, treatments + 1)
    arms = []
    for study in range(studies):
        if study + 1 < treatments:
            compared = np.array([rng.integers(study + 1), study + 1])
        else:
            count = min(treatments, rng.choice([2, 3, 4], p=[0.8, 0.15, 0.05]))
            compared = rng.choice(treatments, count, replace=False, p=popularity / popularity.sum())
        own = effects[compared] + rng.normal(0, tau / np.sqrt(2), len(compared))
        risks = expit(rng.normal(setting.baseline, 0.6) + own - own.mean())
        n = max(2, round(rng.lognormal(np.log(setting.patients), 0.7)))
        arms += [
            {"study": f"S{study}", "treatment": f"T{k}", "events": int(r), "n": n}
            for k, r in zip(compared, rng.binomial(n, risks), strict=True)
        ]
    return arms


def assorted_network(seed: int) -> tuple[str, list[dict[str, Any]]]:
    """1 to 200 studies and tau from 0 to 1.5; every fourth seed is sparse."""
    rng = np.random.default_rng(seed)
    label, setting = "dense", DENSE
    if seed % 4 == 0:
        label, setting = list(SPARSE.items())[seed // 4 % len(SPARSE)]
    while True:
        studies = min(200, int(np.exp(rng.uniform(0, np.log(220)))))
        treatments = int(rng.integers(2, min(studies + 1, 3 + studies // 2, 20) + 1))
        tau = max(0.0, rng.uniform(-0.3, 1.5))
        arms = simulate_arms(rng, studies, treatments, tau, setting)
        # A network with no events at all is refused, not fitted.
        if 0 < sum(arm["events"] for arm in arms) < sum(arm["n"] for arm in arms):
            return f"{label}, {studies} studies, {treatments} treatments, tau {tau:.2f}", arms
