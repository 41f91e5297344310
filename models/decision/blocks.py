"""Following a cohort for any number of draws, a block at a time, so that memory stays small."""

from collections.abc import Mapping

import numpy as np

from models.decision.markov import MarkovCohort
from models.decision.survival import SurvivalCohort
from models.decision.totals import Followed, Tick
from schemas.decision.plan import Timing, place
from schemas.decision.scope import Definitions, Scope
from schemas.decision.sites import Path
from schemas.decision.structure import Markov, Survival
from schemas.results import Floats


def follow(
    cohort: Markov | Survival,
    timing: Timing,
    definitions: Definitions,
    given: Mapping[str, Floats],
    strategy: str,
    path: Path,
    tick: Tick,
) -> Followed:
    """`given` holds one value a draw of each input. With no inputs there is one draw."""

    def where(state: str | None) -> str:
        return place(strategy, path, state)

    runner = (
        MarkovCohort(cohort, timing, definitions, where, tick)
        if isinstance(cohort, Markov)
        else SurvivalCohort(cohort, timing, where)
    )
    size = max(map(len, given.values()), default=1)
    whole = Followed()
    for start in range(0, size, runner.block):
        tick()
        draws = slice(start, min(start + runner.block, size))
        scope = Scope(definitions, {name: each[draws] for name, each in given.items()})
        part = runner.run(scope, draws.stop - start)
        if start == 0:
            whole = Followed({key: np.empty(size) for key in part.totals}, part.states, part.trace)
        for key, total in part.totals.items():
            whole.totals[key][draws] = total
        whole.capped = max(whole.capped, part.capped)
    return whole
