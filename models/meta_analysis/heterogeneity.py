"""Whether the data or the prior decide tau."""

import numpy as np

from models.inference.spread import prior_share_below
from models.meta_analysis.design import Design
from schemas.meta_analysis.network import Network
from schemas.results import Notice, Row

FEWEST_SPARE = 4
"""With fewer spare comparisons, a flat prior's upper bound sets the variance of the effects."""


def tau_warning(network: Network, design: Design, tau: Row) -> Notice | None:
    """`tau` is its posterior summary."""
    lower, upper = prior_share_below(np.array([tau["lower"], tau["upper"]]), design.tau_shape)
    spare = _spare_comparisons(network)
    if spare < FEWEST_SPARE:
        reason = f"the network has {spare} informative comparison(s) beyond those its effects need"
    elif upper - lower > 0.5:
        reason = "its 95% interval still covers most of the prior"
    elif upper > 0.98 and lower > 0.25:
        reason = "the data press against the prior's upper end"
    elif lower < 0.02 and design.tau_shape[0] > 0:
        reason = "the data press against the prior's lower bound"
    else:
        return None
    return Notice(
        code="tau_decided_by_prior",
        message=(
            f"The prior on tau, more than the data, decides it: {reason}. The intervals of the "
            "effects depend on it, so choose priors.tau with care and try others."
        ),
    )


def _spare_comparisons(network: Network) -> int:
    """The independent loops among the arms that the data hold: tau's degrees of freedom."""
    blocks, treatments = network.blocks(), len(network.treatments)
    held = int((blocks[network.treatment] == blocks[treatments + network.study]).sum())
    return held - len(blocks) + len(set(blocks.tolist()))
