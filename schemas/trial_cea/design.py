"""How a trial is to be analysed, given what its data can support."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from schemas.faults import Faults
from schemas.results import Bools, Floats, Ints
from schemas.trial_cea.options import QUANTITIES, Quantity, TrialOptions
from schemas.trial_cea.patients import ONE_CENTRE
from schemas.trial_cea.small_centres import SKEWED, inflation
from schemas.trial_cea.trial import Centres, Trial

HIERARCHICAL_FROM = 5
OWN_VARIANCE_FROM = 8
"""Complete patients in a centre's arm. With fewer, its mean has tails too heavy to summarise."""
FIXED_COST_FROM = 8
"""Control patients whose cost would differ from the rest, if as many did as in the other arms."""
MOST_INFLATED = 1.25
"""Beyond this ratio to the truth, a centre's separate mean is not reported."""


@dataclass(frozen=True)
class Design:
    options: TrialOptions
    """With `pooling`, `randomisation` and `variances` settled."""
    recorded: Trial
    """As one centre, if pooled."""
    centres: Centres

    @cached_property
    def control_cost(self) -> float | None:
        """What every control patient costs, as when nothing is done, if that is no accident."""
        trial = self.recorded
        seen = ~np.isnan(trial.cost)
        own, others = trial.cost[seen & (trial.arm == 0)], trial.cost[seen & (trial.arm > 0)]
        if not (len(own) and len(others)) or own.min() < own.max():
            return None
        return float(own[0]) if len(own) * (others != own[0]).mean() >= FIXED_COST_FROM else None

    @cached_property
    def trial(self) -> Trial:
        """What is modelled, which a fixed cost is not."""
        trial = self.recorded
        if self.control_cost is None:
            return trial
        return replace(trial, cost=np.where(trial.arm == 0, np.nan, trial.cost))

    def is_fixed(self, quantity: Quantity) -> bool:
        """Whether the control's outcome is known, so that only the other arms' are modelled."""
        return quantity == "cost" and self.control_cost is not None

    def modelled_arms(self, quantity: Quantity) -> list[tuple[int, str]]:
        return list(enumerate(self.trial.arms))[self.is_fixed(quantity) :]

    @property
    def hierarchical(self) -> bool:
        return self.options.pooling == "hierarchical"

    @property
    def separate(self) -> bool:
        return self.options.pooling == "separate"

    @property
    def random_intercepts(self) -> bool:
        return self.hierarchical and self.options.randomisation == "cluster"

    @property
    def random_differences(self) -> bool:
        return self.hierarchical and not self.random_intercepts

    @cached_property
    def hurdle(self) -> bool:
        return not self.options.is_linear("cost") and bool((self.trial.cost == 0).any())

    @property
    def normal(self) -> bool:
        return all(map(self.options.is_linear, QUANTITIES))

    def shares_level(self, quantity: Quantity) -> bool:
        """Whether centres' intercepts lie about a common one, as they do under a link.

        Left free, each small centre's would be so uncertain that its exponential is too large.
        """
        linked = not self.options.is_linear(quantity)
        return self.random_differences and linked and not self.is_fixed(quantity)

    def informs(self, quantity: Quantity) -> Bools:
        """The patients who show the outcome's size, which a zero under a log link does not."""
        values = self.trial.outcome(quantity)
        return values > 0 if quantity == "cost" and self.hurdle else ~np.isnan(values)

    @cached_property
    def observed(self) -> dict[Quantity, Ints]:
        """`[centre, arm]`: how many patients inform each outcome."""
        return {quantity: self.trial.count(self.informs(quantity)) for quantity in QUANTITIES}

    def held(self, quantity: Quantity) -> Bools:
        """`[centre, arm]`: where the outcome is observed, or fixed."""
        held = self.observed[quantity] > 0
        held[:, 0] |= self.is_fixed(quantity)
        return held

    @cached_property
    def inflation(self) -> dict[Quantity, tuple[Floats, float]]:
        """Of each skewed outcome in a separate analysis; see `small_centres.py`."""
        trial = self.trial
        return {
            q: inflation(trial, trial.outcome(q), self.informs(q), kind, self.own_variance)
            for q in QUANTITIES
            if self.separate and (kind := self.options.distribution(q)) in SKEWED
        }

    @cached_property
    def known(self) -> Bools:
        """`[centre, arm]`: whether its own patients give the means of both outcomes."""
        known = self.held("cost") & self.held("effect")
        for log_ratio, _ in self.inflation.values():
            known &= log_ratio <= np.log(MOST_INFLATED)
        return known

    @cached_property
    def in_overall(self) -> Bools:
        """The centres whose patients are the population of the overall differences."""
        return self.known.all(axis=1) if self.separate else np.ones(len(self.known), bool)

    @cached_property
    def own_variance(self) -> Bools:
        """`[centre, arm]`. The other centres of an arm share one, and need enough patients too."""
        trial = self.trial
        if self.options.variances == "by_arm":
            return np.zeros(trial.shape, bool)
        needs_no_cost = (trial.arm == 0) & self.is_fixed("cost")
        complete = (self.informs("cost") | needs_no_cost) & self.informs("effect")
        sizes = trial.count(complete)
        own = sizes >= OWN_VARIANCE_FROM
        for outcome in (np.where(needs_no_cost, trial.effect, trial.cost), trial.effect):
            values = outcome[complete]
            low, high = np.full(own.size, np.inf), np.full(own.size, -np.inf)
            np.minimum.at(low, trial.cell[complete], values)
            np.maximum.at(high, trial.cell[complete], values)
            own &= (high > low).reshape(own.shape)
        spare = np.maximum(sizes - 1, 0) * (own | (sizes < OWN_VARIANCE_FROM))
        for alone, size, more, held in zip(own.T, sizes.T, spare.T, trial.patients.T, strict=True):
            if alone.any() and held[~alone].any() and more[~alone].sum() < OWN_VARIANCE_FROM - 1:
                alone &= size > size[alone].min()
        return own

    @cached_property
    def groups(self) -> tuple[list[str], Ints]:
        """The names of the groups that share SDs and theta, and each `[centre, arm]`'s group."""
        trial, names = self.trial, list[str]()
        group = np.zeros(trial.shape, np.int64)
        for arm, name in enumerate(trial.arms):
            own = self.own_variance[:, arm]
            if trial.patients[~own, arm].any():
                group[~own, arm] = len(names)
                names.append(name)
            for centre in np.flatnonzero(own):
                group[centre, arm] = len(names)
                names.append(f"{name}, {trial.centres[centre]}")
        return names, group


def design_of(spec: TrialOptions, trial: Trial, centres: Centres, faults: Faults) -> Design | None:
    """None, after faults, if the options do not go with each other or with the centres."""
    earlier_faults, count = len(faults.found), len(trial.centres)
    one_arm_each = count > 1 and bool(((trial.patients > 0).sum(axis=1) == 1).all())
    randomisation = spec.randomisation or ("cluster" if one_arm_each else "individual")
    pooling = spec.pooling or ("pooled" if count == 1 else "hierarchical")
    if spec.pooling is None and 1 < count < HIERARCHICAL_FROM:
        faults.add(
            ("pooling",),
            f"With {count} centres, choose pooling: 'pooled' ignores them, 'separate' analyses "
            "each alone, and under 'hierarchical' the priors on tau set the overall intervals.",
        )
    if pooling == "hierarchical" and count == 1:
        faults.add(("pooling",), "One centre has no hierarchy. Choose 'pooled'.")
    if pooling == "separate" and (one_arm_each or randomisation == "cluster"):
        faults.add(
            ("pooling",),
            "In a cluster-randomised trial no centre compares arms alone. Choose 'hierarchical'.",
        )
    if pooling == "hierarchical" and one_arm_each and randomisation == "individual":
        faults.add(("randomisation",), "Every centre holds one arm, so this must be 'cluster'.")
    if pooling != "hierarchical" and centres.covariates:
        faults.add(("centre_covariates",), "Centre covariates need 'hierarchical' pooling.")
    if spec.new_centres and (pooling, randomisation) != ("hierarchical", "individual"):
        faults.add(
            ("new_centres",),
            "Predicting a centre needs 'hierarchical' pooling and centres that compare arms.",
        )
    if pooling == "pooled" and spec.variances == "by_centre":
        faults.add(("variances",), "A pooled analysis has no centres to give variances to.")
    if len(faults.found) > earlier_faults:
        return None

    # A skewed outcome's spread is relative to its mean, which one of its own would inflate.
    alone = pooling == "separate" and not any(spec.distribution(q) in SKEWED for q in QUANTITIES)
    variances = spec.variances or ("by_centre" if alone else "by_arm")
    settled = {"pooling": pooling, "randomisation": randomisation, "variances": variances}
    if pooling == "pooled":
        trial = replace(trial, centres=(ONE_CENTRE,), centre=np.zeros_like(trial.centre))
        centres = Centres((), np.empty((1, 0)), {})
    return Design(spec.model_copy(update=settled), trial, centres)
