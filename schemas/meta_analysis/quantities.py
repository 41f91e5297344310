"""The columns of a meta-analysis's draws."""

import numpy as np

from schemas.meta_analysis import names
from schemas.meta_analysis.counts import cutpoint_names
from schemas.meta_analysis.evidence import Evidence
from schemas.meta_analysis.freedom import Freedom, crude_predictors


def stored_quantities(evidence: Evidence, freedom: Freedom) -> list[tuple[str, bool]]:
    """Each column in order, and whether `freedom` leaves it unbounded."""
    options, network, terms = evidence.options, evidence.network, evidence.terms
    random = options.effects == "random"
    columns = list(zip(terms.names, freedom.frees(np.eye(len(terms.names))).tolist(), strict=True))
    columns += [(names.TAU, False)] * random + [(scale.name, False) for scale in terms.scales]
    columns += [(names.indexed("cutpoint", name), False) for name in cutpoint_names(options)[1:]]

    loose = network.in_any_arm(freedom.arms & network.outcomes.observed)
    loose &= options.baselines != "exchangeable"
    columns += [
        (names.baseline(network.studies[s]), bool(loose[s])) for s in evidence.with_baseline
    ]
    if random:
        predictors = crude_predictors(terms)
        apart = freedom.frees(predictors - predictors[network.first_arms[network.study]]).tolist()
        own = zip(network.study_effect_names, apart, strict=True)
        columns += [(name, unbounded) for name, unbounded in own if name is not None]
    return columns
