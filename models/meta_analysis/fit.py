"""Sampling a meta-analysis until all that it reports has converged."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.control import Control
from models.inference.convergence import Posterior
from models.inference.density import compiled
from models.inference.derived import weighted_sums
from models.inference.diagnostics import summary_rows
from models.inference.sampling import sample
from models.inference.target import Target
from models.meta_analysis.design import design_of
from models.meta_analysis.layout import Layout
from models.meta_analysis.transport import family_of, transported_density
from schemas.meta_analysis.evidence import Evidence
from schemas.meta_analysis.quantities import stored_quantities
from schemas.results import Floats, Row

ADVICE = (
    "With sparse data, narrower priors.effect, priors.baseline or priors.tau usually help, as do "
    "fixed effects or leaving out treatments with no events."
)


@dataclass(frozen=True)
class Fit:
    evidence: Evidence
    layout: Layout
    posterior: Posterior
    unbounded: list[bool]
    """Whether the data leave each stored quantity so."""
    places: Mapping[str, int]
    """Where each weighted sum asked for lies among the posterior's summaries."""
    weights: Mapping[str, Floats]

    @cached_property
    def stored(self) -> Floats:
        """`[quantity, draw]`."""
        return self.posterior.stored.reshape(len(self.posterior.stored), -1)

    @cached_property
    def summaries(self) -> list[Row]:
        return summary_rows(self.posterior.summaries)

    @cached_property
    def _unbounded_sums(self) -> dict[str, bool]:
        weights = np.array(list(self.weights.values()))
        return dict(
            zip(self.weights, self.evidence.left_by_data.frees(weights).tolist(), strict=True)
        )

    def summary(self, name: str) -> Row:
        """Of one of the weighted sums."""
        return self.summaries[self.places[name]] | {"decided_by_prior": self._unbounded_sums[name]}

    def draws(self, name: str) -> Floats:
        return self.weights[name] @ self.stored[self.layout.coefficients]


def fit(evidence: Evidence, sums: Mapping[str, Floats], control: Control) -> Fit:
    """`sums` are named weights on the coefficients, for the contrasts that will be reported."""
    with control.timing("approximating"):
        layout = Layout(design_of(evidence))
    with control.compiling():
        compiled(family_of(layout.design))
    with control.timing("approximating"):
        density, walled = transported_density(layout.design)

    quantities = stored_quantities(evidence, evidence.left_by_data)
    names, places, combinations = [name for name, _ in quantities], {}, []
    for name, weights in sums.items():
        if np.count_nonzero(weights) == 1 and weights.sum() == 1:
            places[name] = int(weights.argmax())
        else:
            places[name] = len(names)
            names.append(name)
            combinations.append(weights)
    matrix = np.reshape(combinations, (-1, layout.coefficients.stop))
    target = Target(density, layout.report, tuple(names), weighted_sums(matrix), walled, ADVICE)
    options = evidence.options
    posterior = sample(target, options.sampling, options.seed, control)
    return Fit(evidence, layout, posterior, [free for _, free in quantities], places, sums)
