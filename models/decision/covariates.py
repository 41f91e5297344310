"""Covariates that a decision gives as expressions of its own parameters."""

from collections.abc import Iterator, Mapping

import numpy as np

from models.decision.totals import at
from schemas.decision.plan import Contrast, Model, Slope
from schemas.decision.scope import Scope
from schemas.distributions import TAILS
from schemas.results import Floats


def computed_covariates(
    model: Model, values: Mapping[str, Floats]
) -> Iterator[tuple[str, Contrast, Slope, Floats]]:
    """Each with the name of the effect that it modifies. Use under `np.errstate`."""
    scope = Scope(model.common, dict(values))
    for name, each in model.inputs.items():
        if not isinstance(each.origin, Contrast):
            continue
        for slope in each.origin.slopes:
            if slope.formula is not None:
                with at(f"Parameter {name!r}"):
                    value = scope.number(slope.formula, f"the covariate {slope.regressor.name!r}")
                yield name, each.origin, slope, value


def beyond_data(model: Model, values: Mapping[str, Floats]) -> list[str]:
    """A sentence for each end of a covariate's central 95% that no study comes up to."""
    with np.errstate(all="ignore"):
        return [
            f"For {name}, {sentence}"
            for name, contrast, slope, value in computed_covariates(model, values)
            for end in np.unique(np.quantile(value, TAILS)).tolist()
            for sentence in contrast.evidence.beyond_data(
                slope.regressor, end, (contrast.treatment, contrast.versus)
            )
        ]
