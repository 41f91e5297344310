"""Writes patients.csv and countries.csv: a SIMULATED trial with the shape of ATLAS.

The countries' sizes, mean ages, life expectancies and public spending on health (% of GDP) are
from Table 2 of Manca et al. 2007. Every patient, and the country outside the trial, is made up.
"""

import csv
from pathlib import Path

import numpy as np

PATIENTS = (88, 24, 102, 281, 142, 97, 50, 119, 149, 73, 70, 72, 49, 70, 227, 284, 1164)
AGE = np.array([
    65.5, 57.2, 64.3, 63.8, 61.2, 62.3, 57.4, 63.9, 67.1, 56.8, 63.4, 64.4, 60.4, 59.8, 67.9,
    63.8, 63.6,
])  # fmt: skip
LIFE = np.array([
    79.7, 78.8, 77.7, 79.4, 75.3, 76.7, 78.1, 79.3, 78.2, 72.4, 76.2, 78.7, 76.9, 79.3, 79.8,
    78.1, 76.8,
])  # fmt: skip
SPEND = np.array([
    5.7, 5.4, 6.2, 6.5, 6.4, 6.8, 5.0, 7.0, 5.7, 4.8, 4.5, 6.5, 6.1, 5.2, 7.1, 6.0, 6.1,
])  # fmt: skip
NAMES = [f"Country {number:02d}" for number in range(1, len(PATIENTS) + 1)]
ARMS = ("low dose", "high dose")


def simulate(seed: int, scale: int = 1) -> list[dict[str, object]]:
    """Costs are in pounds and effects in days survived."""
    rng, count = np.random.default_rng(seed), len(PATIENTS)
    own_effect = rng.normal(0, 30, count)
    gain = 35 + 25 * (SPEND - SPEND.mean()) + own_effect
    extra = 10 + 12 * (LIFE - LIFE.mean()) + 0.6 * own_effect + rng.normal(0, 60, count)

    country = np.repeat(np.arange(count), scale * np.array(PATIENTS))
    arm = np.arange(len(country)) % 2
    age = rng.normal(AGE[country], 10).round()
    luck = rng.normal(0, 250, len(country))
    older = age - age.mean()
    effect = rng.normal(900, 40, count)[country] + arm * gain[country] - 4.6 * older + luck
    cost = rng.normal(2600, 250, count)[country] + arm * extra[country] + 4.5 * older
    cost += rng.normal(-0.3 * luck, 520)
    return [
        {"centre": NAMES[j], "arm": ARMS[a], "cost": round(c, 2), "effect": round(e), "age": int(x)}
        for j, a, c, e, x in zip(country, arm, cost.tolist(), effect.tolist(), age, strict=True)
    ]


def _write(name: str, rows: list[dict[str, object]]) -> None:
    with Path(__file__).with_name(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    _write("patients.csv", simulate(seed=2007))
    countries = [*zip(NAMES, LIFE, SPEND, strict=True), ("Elsewhere", 78.5, 6.8)]
    headers = ("centre", "life_expectancy", "health_spend")
    _write("countries.csv", [dict(zip(headers, row, strict=True)) for row in countries])
