"""Which way each instrument runs, against the baseline outcome."""

from collections.abc import Mapping

import numpy as np

from schemas.faults import Faults, shown
from schemas.multi_outcome.trials import Trials
from schemas.results import Floats, Notice

CONFLICT, DOUBT = -3.0, -1.64
"""In standard errors: enough for a refusal, and for a warning."""


def resolve_signs(
    trials: Trials, correlations: Floats, given: Mapping[str, int], faults: Faults
) -> tuple[dict[str, int], list[Notice]]:
    outcomes = trials.outcomes
    for name in sorted(given.keys() - outcomes[1:]):
        faults.add(("signs", name), f"A sign is for one of {list(outcomes[1:])}.")
    signs = {
        name: given.get(name, int(np.sign(correlation)))
        for name, correlation in zip(outcomes[1:], correlations[0, 1:], strict=True)
    }
    # Where a correlation of 0 leaves a sign open, the effects settle it if they are clear.
    for _ in range(list(signs.values()).count(0)):
        leaning = _agreement(trials.by_comparison)[1:] * [1, *signs.values()]
        for name, scores in zip(outcomes[1:], leaning, strict=True):
            clearest = scores[np.abs(scores).argmax()]
            signs[name] = signs[name] or int(np.sign(clearest) * (abs(clearest) > -CONFLICT))
    for name in (name for name, sign in signs.items() if not sign):
        faults.add(
            ("correlations",),
            f"{shown(name)} has a correlation of 0 with the baseline outcome, and the effects too "
            f'leave the sign of its mapping open. Give it in "signs", as 1 or -1.',
        )

    agreement = _agreement(trials.by_comparison * [1, *signs.values()])
    worst = np.unravel_index(agreement.argmin(), agreement.shape)
    if agreement[worst] >= DOUBT:
        return signs, []
    pair = [outcomes[each] for each in worst]
    message = (
        f"The trials' effects on {shown(pair[0])} and {shown(pair[1])} contradict the sign of the "
        f"mapping between them, by {-agreement[worst]:.1f} standard errors, which would force an "
        "effect to about 0. Check the signs of their differences and correlations, and `signs`; "
        "or give that instrument a meta_analysis of its own."
    )
    if agreement[worst] >= CONFLICT or given.keys() >= set(pair) - {outcomes[0]}:
        return signs, [Notice(code="sign_conflict", message=message)]
    faults.add(("correlations",), message)
    return signs, []


def _agreement(scores: Floats) -> Floats:
    """For each pair of instruments, a z score of their effects pointing the same way."""
    reported, scores = ~np.isnan(scores), np.nan_to_num(scores)
    variance = (scores**2).T @ reported
    return scores.T @ scores / np.sqrt(variance + variance.T + 1e-12)
