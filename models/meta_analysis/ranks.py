"""Rank probabilities and SUCRA (Salanti et al. 2011)."""

from collections.abc import Sequence

import numpy as np

from schemas.results import Floats, Row


def rank_tables(treatments: Sequence[str], effects: Floats, better: str) -> dict[str, list[Row]]:
    """`effects[treatment, draw]` leaves out the reference, which is first. Rank 1 is best."""
    count, draws = len(treatments), effects.shape[1]
    badness = np.zeros((draws, count))
    badness[:, 1:] = effects.T if better == "lower" else -effects.T
    holders = badness.argsort(axis=1)
    tally = np.bincount((holders * count + np.arange(count)).ravel(), minlength=count**2)
    probability = tally.reshape(count, count) / draws
    mean_rank = probability @ np.arange(1, count + 1)
    return {
        "ranks": [
            {
                "treatment": name,
                "mean_rank": float(mean_rank[t]),
                "sucra": float((count - mean_rank[t]) / (count - 1)),
                "p_best": float(probability[t, 0]),
            }
            for t, name in sorted(enumerate(treatments), key=lambda each: mean_rank[each[0]])
        ],
        "rank_probabilities": [
            {"treatment": name, "rank": rank, "probability": share}
            for name, shares in zip(treatments, probability.tolist(), strict=True)
            for rank, share in enumerate(shares, 1)
        ],
    }
