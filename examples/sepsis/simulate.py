"""Simulates the trials of this folder's specs, and writes them in: python simulate.py

Their number and range of sizes follow Welton et al. (2015). The true log odds ratio depends on the
days of treatment and on the Jadad score, and small trials tend to have low scores.
"""

import json
import re
from pathlib import Path

import numpy as np

PER_ARM = (12, 17, 19, 21, 23, 25, 27, 29, 31, 34, 38, 45, 56, 74, 103, 147, 339)


def simulate(rng):
    for study, n in enumerate(PER_ARM):
        jadad = int(np.clip(round(rng.normal(1.5 + 0.2 * study, 0.8)), 1, 5))
        duration = int(rng.choice([1, 2, 3, 3, 3, 4, 5, 7]))
        dose, year = round(rng.uniform(0.1, 0.7), 2), 1981 + int(rng.integers(12)) + 3 * jadad
        control = "Albumin" if jadad > 3 or rng.random() < 0.3 else "No treatment"
        baseline = rng.normal(-0.4, 0.4)
        effect = -0.25 - 0.25 * (duration - 3) + 0.25 * (jadad - 5)
        for name, predictor, given in ((control, baseline, 0), ("IVIG", baseline + effect, 1)):
            yield {
                "study": f"Simulated {study + 1}",
                "treatment": name,
                "events": int(rng.binomial(n, 1 / (1 + np.exp(-predictor)))),
                "n": n,
                "duration": duration * given,
                "dose": dose if given else 0,
                "jadad": jadad,
                "year": year,
            }


if __name__ == "__main__":
    arms = [json.dumps(arm) for arm in simulate(np.random.default_rng(2015))]
    for path in Path(__file__).parent.glob("*.json"):
        text = path.read_text()
        rows = re.search(r'( +)\{"study": "Simulated 1",.*?\}(?=\n *\])', text, re.DOTALL)
        written = ",\n".join(rows[1] + arm for arm in arms)
        path.write_text(text[: rows.start()] + written + text[rows.end() :])
