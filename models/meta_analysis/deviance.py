"""Residual deviance, pD and DIC (Spiegelhalter et al. 2002), as TSD 2 defines them."""

import numpy as np
from scipy.special import xlogy

from models.meta_analysis import binomial
from models.meta_analysis.fit import Layout
from schemas.results import Floats, Row

_VALUES_AT_ONCE = 60_000


def deviance_tables(layout: Layout, stored: Floats) -> dict[str, list[Row]]:
    """An arm's leverage is its mean deviance less its deviance at the mean fitted value."""
    network, events, n = layout.network, layout.design.events, layout.design.n
    draws = stored.shape[1]
    mean_eta, mean_softplus, risk, safety = np.zeros((4, len(n)))
    at_once = max(64, _VALUES_AT_ONCE // len(n))
    for first in range(0, draws, at_once):
        eta = layout.log_odds(stored[:, first : first + at_once])
        softplus = binomial.softplus(eta)
        mean_eta += eta.sum(axis=1) / draws
        mean_softplus += softplus.sum(axis=1) / draws
        # Both are summed because 1 - risk rounds to 0 in an arm with only events.
        risk += np.exp(eta - softplus).sum(axis=1) / draws
        safety += np.exp(-softplus).sum(axis=1) / draws

    saturated = binomial.saturated_log_likelihood(events, n)
    deviance = 2 * (saturated - events * mean_eta + n * mean_softplus)
    at_mean = 2 * (saturated - xlogy(events, risk) - xlogy(n - events, safety))
    leverage = deviance - at_mean
    columns = {
        "study": [network.studies[s] for s in network.study],
        "treatment": [network.treatments[t] for t in network.treatment],
        "events": network.events.tolist(),
        "n": network.n.tolist(),
        "fitted": (n * risk).tolist(),
        "deviance": deviance.tolist(),
        "leverage": leverage.tolist(),
    }
    resdev, pd = float(deviance.sum()), float(leverage.sum())
    return {
        "fit": [{"data_points": len(n), "resdev": resdev, "pd": pd, "dic": resdev + pd}],
        "deviance": [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ],
    }
