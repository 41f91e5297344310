"""Simulated decision problems whose value of information is known."""

import numpy as np
from scipy.special import expit, logit, ndtr

from models.appraisal.sample import Sample
from tests.appraisal.support import versus_nothing


def normal_value(mean, sd):
    """The worth of learning an incremental net benefit that is normal with this mean and SD."""
    z = abs(mean) / sd
    return sd * (np.exp(-z * z / 2) / np.sqrt(2 * np.pi) - z * ndtr(-z))


def chain(rng, draws, memory):
    """Standard normal draws with this autocorrelation at lag one."""
    values = rng.standard_normal(draws)
    if memory:
        fresh = np.sqrt(1 - memory**2)
        for place in range(1, draws):
            values[place] = memory * values[place - 1] + fresh * values[place]
    return values


def linear_normal(rng, draws, memory=0):
    """At 20,000, INB = 500 + 1000 x1 + 400 x2 - 1200 x3 + 200 x4 + 100 x5."""
    sds = (1, 2, 0.5, 1.5, 1, 3)
    x = {f"x{k}": sd * chain(rng, draws, memory) for k, sd in enumerate(sds, 1)}
    cost = 1500 + 1200 * x["x3"] - 200 * x["x4"]
    return versus_nothing(cost, 0.1 + 0.05 * x["x1"] + 0.02 * x["x2"] + 0.005 * x["x5"], x)


def ades(rng, draws):
    """After Ades, Lu and Claxton (2004), Med Decis Making 24(2); inputs are second-hand."""
    event, side = rng.beta(15, 85, draws), rng.beta(3, 9, draws)
    log_or, quality = rng.normal(-1.5, 3**-0.5, draws), rng.normal(0.6, 6**-0.5, draws)
    treated, loss = expit(logit(event) + log_or), 15 * (1 - expit(quality))
    return Sample(
        ("standard", "treatment"),
        np.array([200_000 * event, 15_000 + 100_000 * side + 200_000 * treated]),
        np.array([30 - loss * event, 30 - loss * treated - side]),
        {"p_event": event, "p_side_effect": side, "log_or": log_or, "logit_q_event": quality},
    )


def brennan(rng, draws, parameters):
    """After Brennan et al. (2007), Med Decis Making 27(4), given each parameter's mean and SD."""
    shared = rng.standard_normal(draws)
    t = {}
    for k in range(1, 20):
        z = rng.standard_normal(draws)
        z = 0.6**0.5 * shared + 0.4**0.5 * z if k in (5, 7, 14, 16) else z
        t[k] = parameters[f"theta{k}"]["mean"] + parameters[f"theta{k}"]["sd"] * z
    cost = [t[1] + t[2] * t[3] * t[4], t[11] + t[12] * t[13] * t[4]]
    effect = [t[k] * t[k + 1] * t[k + 2] + t[k + 3] * t[k + 4] * t[k + 5] for k in (5, 14)]
    named = {f"theta{k}": values for k, values in t.items()}
    return Sample(("t0", "t1"), np.array(cost), np.array(effect), named)


STUDIES = {
    "linear_normal": {"x1": {"design": "one_arm_normal", "mean": "x1", "sd": 5}},
    "brennan": {
        "trial": {"design": "two_arm_normal", "baseline": "theta5", "treated": "theta14", "sd": 0.2}
    },
    "ades": {
        "side_effects": {"design": "one_arm_binomial", "probability": "p_side_effect"},
        "quality_of_life": {"design": "one_arm_normal", "mean": "logit_q_event", "sd": 2**0.5},
        "trial": {"design": "two_arm_binomial", "baseline": "p_event", "log_odds_ratio": "log_or"},
    },
}


def simulate(case, rng, draws):
    if case["id"] == "brennan":
        return brennan(rng, draws, case["parameters"])
    return {"ades": ades, "linear_normal": linear_normal}[case["id"]](rng, draws)


def questions(case):
    """What to ask of a known-truth case, and the true answers in the order of the result's rows."""
    truth, studies = case["truth"], STUDIES[case["id"]]
    curves = truth["evsi"]
    curves = curves if isinstance(curves, dict) else dict.fromkeys(studies, curves)
    asked = {
        "thresholds": [case["threshold"]],
        "evppi": {"+".join(each["parameters"]): each["parameters"] for each in truth["evppi"]},
        "evsi": {k: {**studies[k], "n": [each["n"] for each in curves[k]]} for k in curves},
    }
    rows = [*truth["evppi"], *(each for curve in curves.values() for each in curve)]
    return asked, np.array([truth["evpi"], *(each["value"] for each in rows)])


def answers(appraisal):
    """Labels, estimates and standard errors of EVPI, then EVPPI, then EVSI."""
    tables = appraisal.tables
    rows = [("EVPI", r["evpi"], r["se"]) for r in tables["evpi"]]
    rows += [(f"EVPPI {r['group']}", r["evppi"], r["se"]) for r in tables["evppi"]]
    rows += [(f"EVSI {r['study']} {r['n']}", r["evsi"], r["se"]) for r in tables["evsi"]]
    labels, values, errors = zip(*rows, strict=True)
    return labels, np.array(values), np.array(errors)
