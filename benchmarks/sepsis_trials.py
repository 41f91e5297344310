"""Simulated trials shaped like the 17 of immunoglobulin for sepsis in Welton et al. (2015)."""

import numpy as np

PER_ARM = (12, 17, 19, 21, 23, 25, 27, 29, 31, 34, 38, 45, 56, 74, 103, 147, 339)
GROUPS = {"Control": ["Albumin", "No treatment"], "IVIG": ["Standard IVIG", "IVIGAM"]}
GROUPINGS = {
    "T3a": {"Control": GROUPS["Control"]},
    "T3b": {"IVIG": GROUPS["IVIG"]},
    "T4": {},
}
COLUMNS = ("duration", "daily_dose", "volume", "jadad", "year", "follow_up", "critical_care")


def simulate_trials(rng, slope, tau, proxies=0):
    """The log odds ratio is -0.4 + slope x (days of treatment - 3.5), with a residual SD of tau.

    No other column modifies it. Each proxy is the duration, measured with some error.
    """
    arms = []
    for study, n in enumerate(PER_ARM):
        duration = int(rng.integers(1, 7))
        shared = {
            "jadad": int(rng.integers(1, 6)),
            "year": int(rng.integers(1981, 2008)),
            "follow_up": int(rng.integers(2, 11)),
            "critical_care": str(rng.choice(["yes", "no"])),
        }
        regimen = {
            "duration": duration,
            "daily_dose": round(rng.uniform(0.1, 0.7), 2),
            "volume": round(rng.uniform(2, 12), 1),
            **{
                f"proxy_{k + 1}": round(1 + duration + rng.uniform(-1, 1), 2)
                for k in range(proxies)
            },
        }
        baseline, effect = rng.normal(-0.4, 0.5), rng.normal(-0.4 + slope * (duration - 3.5), tau)
        for name, predictor, dosing in (
            (GROUPS["Control"][study % 2], baseline, dict.fromkeys(regimen, 0)),
            (GROUPS["IVIG"][study % 3 == 0], baseline + effect, regimen),
        ):
            events = int(rng.binomial(n, 1 / (1 + np.exp(-predictor))))
            arm = {"study": f"Simulated {study + 1}", "treatment": name, "events": events, "n": n}
            arms.append(arm | dosing | shared)
    return arms


def selection_spec(arms, **fields):
    proxies = [name for name in arms[0] if name.startswith("proxy")]
    covariates = [{"column": name} for name in (*COLUMNS, *proxies)]
    covariates += [{"column": "1/sqrt(N)", "size": "active"}, {"column": "baseline_risk"}]
    return {
        "kind": "model_selection",
        "data": arms,
        "reference": "Albumin",
        "groups": GROUPS,
        "candidates": {"covariates": covariates, "groupings": GROUPINGS},
        **fields,
    }
