"""Valuation surveys simulated from the Gaussian-process model, with their true utilities."""

import itertools
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

LEVELS = {"EQ-5D-3L": (3,) * 5, "EQ-5D-5L": (5,) * 5, "SF-6D": (6, 4, 5, 6, 5, 5)}
PAPER_RESPONDENTS = {"US": 3773, "UK": 2997}
PAPER_STATES = """
    11112 11113 11121 11122 11131 11133 11211 11312 12111 12121 12211 12222 12223 13212
    13311 13332 21111 21133 21222 21232 21312 21323 22112 22121 22122 22222 22233 22323
    22331 23232 23313 23321 32211 32223 32232 32313 32331 33212 33232 33321 33323 33333
"""
"""Those of Table 1 in Kharroubi, O'Hagan and Brazier."""
COVARIATES = ["age", {"column": "age", "power": 2}, {"column": "sex", "by_country": True}]


@dataclass(frozen=True)
class Simulated:
    system: str
    csv: str
    valued: list[str]
    utility: dict[tuple[str, str], float]
    """The population mean, by country and state."""

    def spec(self, **options: Any) -> dict[str, Any]:
        return {"kind": "valuation", "system": self.system, "data": {"csv": self.csv}} | options


def simulate(
    seed: int,
    respondents: dict[str, int] = PAPER_RESPONDENTS,
    *,
    system: str = "EQ-5D-3L",
    valued: int | None = None,
    answers: int = 12,
    sigma: float = 0.35,
    tau: float = 0.4,
    kappa: float = 0.5,
    sigma_gp: float = 0.08,
) -> Simulated:
    """`valued` states at random, or the paper's 42."""
    rng, levels = np.random.default_rng(seed), LEVELS[system]
    steps = np.array(list(itertools.product(*map(range, levels))))
    states = ["".join(map(str, each)) for each in (steps + 1).tolist()]
    if valued is None:
        design = np.array([states.index(state) for state in PAPER_STATES.split()])
    else:
        design = 1 + rng.choice(len(states) - 1, valued, replace=False)
    deviation = sigma_gp * reduce(_correlate_next, levels, rng.standard_normal(len(states)))
    severity = np.column_stack([np.ones(len(steps)), steps / (np.array(levels) - 1)])
    shared = np.r_[0.12, rng.uniform(0.9, 1.7, len(levels)) / len(levels)]

    lines, utility = ["respondent,country,state,value,age,sex"], {}
    for country, count in respondents.items():
        loss = severity @ (shared + rng.normal(0, 0.03, len(shared))) - deviation
        loss[0] = 0
        age, male = rng.integers(18, 81, count), rng.random(count) < 0.45
        decades = (age - 49) / 10
        expected = rng.normal(0, 0.1) + rng.normal(0, 0.04) * male
        expected += 0.015 * (decades**2 - 3) - 0.02 * decades
        own = rng.normal(0, tau, (count, 1))
        shown = design[rng.random((count, len(design))).argsort(axis=1)[:, :answers]]
        mean = 1 - np.exp(expected[:, None] + own) * loss[shown]
        values = rng.normal(mean, sigma * np.exp(kappa * own)).tolist()
        for who, theirs in enumerate(shown.tolist()):
            traits = f"{age[who]},{'male' if male[who] else 'female'}"
            lines += [
                f"{who + 1},{country},{states[state]},{value:.3f},{traits}"
                for state, value in zip(theirs, values[who], strict=True)
            ]
        means = 1 - np.exp(expected + tau**2 / 2).mean() * loss
        utility |= {(country, s): each for s, each in zip(states, means.tolist(), strict=True)}
    return Simulated(system, "\n".join(lines) + "\n", [states[at] for at in design], utility)


def _correlate_next(noise: np.ndarray, levels: int) -> np.ndarray:
    """The correlation is a product over dimensions: apply the first, and move it to the end."""
    place = np.linspace(0, 1, levels)
    root = np.linalg.cholesky(np.exp(-2.5 * (place[:, None] - place) ** 2))
    return (root @ noise.reshape(levels, -1)).T.ravel()
