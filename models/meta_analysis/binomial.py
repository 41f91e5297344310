"""The binomial likelihood with a logit link, as functions of the log odds."""

import numpy as np
from scipy.special import expit, xlogy

from schemas.results import Floats


def softplus(eta: Floats) -> Floats:
    # Several times faster than `np.logaddexp`, which has no vector instructions.
    return np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta)))


def log_likelihood(eta: Floats, events: Floats, n: Floats) -> Floats:
    return events * eta - n * softplus(eta)


def saturated_log_likelihood(events: Floats, n: Floats) -> Floats:
    return xlogy(events, events / n) + xlogy(n - events, 1 - events / n)


def crude(events: Floats, n: Floats) -> Floats:
    return np.log((events + 0.5) / (n - events + 0.5))


def score_and_information(eta: Floats, events: Floats, n: Floats) -> tuple[Floats, Floats]:
    risk = expit(eta)
    return events - n * risk, n * risk * expit(-eta)
