"""Simulated trials that report several instruments."""

from typing import Any

import numpy as np


def simulated_spec(
    studies: int,
    outcomes: int,
    *,
    reported: int = 5,
    treatments: int = 4,
    effect: float = 0.6,
    tau: float = 0.15,
    cv: float = 0.12,
    seed: int = 1,
) -> dict[str, Any]:
    """Each study reports about `reported` instruments; one in five has two active arms.

    Effects are in patients' SDs. The first instrument is the baseline outcome.
    """
    rng = np.random.default_rng(seed)
    labels = [f"I{each + 1:02}" for each in range(outcomes)]
    sign = np.append(1, rng.choice([-1, 1], outcomes - 1))
    sd = rng.lognormal(1, 1, outcomes)
    mapping = sign * sd * np.append(1, rng.uniform(0.4, 1.3, outcomes - 1))
    loading = sign * rng.uniform(0.6, 0.9, outcomes)
    correlations = np.outer(loading, loading) + np.diag(1 - loading**2)
    root = np.linalg.cholesky(correlations)
    rows = []
    for study in range(studies):
        seen = rng.random(outcomes) < (reported - 2) / max(outcomes - 2, 1)
        seen[[study % outcomes, (study + 1) % outcomes]] = True
        active = (study + np.arange(1 + (rng.random() < 0.2))) % treatments
        n = rng.integers(20, 250)
        levels = np.append(0.0, np.full(len(active), effect))
        levels += rng.normal(0, tau / np.sqrt(2), len(levels))
        own = mapping * np.append(1, rng.normal(1, cv, outcomes - 1))
        noise = rng.standard_normal((len(levels), outcomes)) @ root.T * sd / np.sqrt(n)
        means = levels[:, None] * own + noise
        rows += [
            {
                "study": f"S{study + 1:03}",
                "treatment": f"T{treatment + 1:02}",
                "outcome": labels[at],
                "diff": float(means[arm, at] - means[0, at]),
                "se": float(sd[at] * np.sqrt(2 / n)),
            }
            for arm, treatment in enumerate(active, 1)
            for at in np.flatnonzero(seen)
        ]
    matrix = [
        {"outcome": label, **dict(zip(labels, row, strict=True))}
        for label, row in zip(labels, correlations.tolist(), strict=True)
    ]
    return {
        "kind": "multi_outcome",
        "data": rows,
        "correlations": matrix,
        "baseline_outcome": labels[0],
    }
