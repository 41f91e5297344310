"""Trials, simulated patient by patient from Manca et al.'s equations 10 and 11 and their links."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import expit, logsumexp

from calibration.ranks import Replication, Scenario

OUTCOMES = ("effect", "cost")
INVERSE_LINKS = {"normal": lambda eta: eta, "bernoulli": expit}
SDS = {
    "intercept": 0.5,
    "d": 0.4,
    "beta": 0.3,
    "sigma": 0.3,
    "tau": 0.3,
    "theta": 0.15,
    "slope": 0.7,
}
LEVELS = {"effect": 0.5, "cost": 2.0}
LOG_SIGMA = -0.4
COUNTS = np.arange(150)[:, None]


@dataclass(frozen=True)
class Trial:
    sizes: tuple[tuple[int, ...], ...]
    """Patients `[centre][arm]`."""
    pooling: str = "hierarchical"
    cost: str = "normal"
    effect: str = "normal"
    covariates: bool = False
    """Age and sex; a treatment's interaction with sex; and spending, if hierarchical."""
    missing_outcomes: bool = False
    missing_covariates: bool = False
    zero_costs: bool = False
    free_control: bool = False
    """Every cost in the control arm is zero."""

    def __call__(self, rng: np.random.Generator) -> Replication:
        while True:  # Which model is fitted depends on the data alone, so redrawing is harmless.
            world = _World(self, rng)
            if self.zero_costs == (world.seen["cost"][world.costed] == 0).any():
                return Replication(world.spec(), world.truth)


@dataclass
class _World:
    trial: Trial
    rng: np.random.Generator
    truth: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        trial, rng = self.trial, self.rng
        sizes = np.array(trial.sizes)
        self.centres, self.arms = sizes.shape
        self.centre, self.arm = np.divmod(
            np.repeat(np.arange(sizes.size), sizes.ravel()), self.arms
        )
        self.cluster = self.centres > 1 and bool(((sizes > 0).sum(axis=1) == 1).all())
        self.varies = trial.pooling == "hierarchical" and not self.cluster
        self.costed = self.arm >= trial.free_control
        count = len(self.arm)

        age = rng.normal(60 + rng.normal(0, 5, self.centres)[self.centre], 9)
        self.x = {"age": age, "sex": 1.0 * (rng.random(count) < expit((age - 60) / 12))}
        self.seen = dict(self.x)
        if trial.missing_covariates:
            self.seen = {
                n: np.where(rng.random(count) < 0.15, np.nan, x) for n, x in self.x.items()
            }
        self.spending = rng.normal(6, 1, self.centres + 1)  # The last is outside the trial.
        self._draw_random_effects()
        self.new_level = rng.integers(self.centres) if self.varies else 0
        self.predictors = {outcome: self._draw_regression(outcome) for outcome in OUTCOMES}
        self._draw_outcomes()
        # A missing category counts by its probability, so a population has no one true mean.
        if not trial.missing_covariates:
            self._record_differences()

    def _draw(self, name: str, sd: float, mean: float = 0.0) -> float:
        self.truth[name] = self.rng.normal(mean, sd)
        return self.truth[name]

    def _is_free(self, outcome: str) -> bool:
        return self.trial.free_control and outcome == "cost"

    def _shares_level(self, outcome: str) -> bool:
        linked = getattr(self.trial, outcome) != "normal"
        return self.varies and linked and not self._is_free(outcome)

    def _draw_random_effects(self) -> None:
        self.random = dict.fromkeys(OUTCOMES, np.zeros((self.centres + 1, self.arms)))
        if self.trial.pooling != "hierarchical":
            return
        covariance = np.ones((self.arms, self.arms))
        if not self.cluster:
            covariance = np.pad((np.eye(self.arms - 1) + 1) / 2, (1, 0))
        for outcome in OUTCOMES:
            tau = self.truth[f"tau_{outcome}"] = abs(self.rng.normal(0, SDS["tau"]))
            noise = self.rng.multivariate_normal(np.zeros(self.arms), covariance, self.centres + 1)
            self.random[outcome] = tau * noise
        self.random["cost"] += self._draw("slope", SDS["slope"]) * self.random["effect"]
        for outcome in filter(self._shares_level, OUTCOMES):
            self.random[outcome] -= self.random[outcome].mean(axis=1, keepdims=True)

    def _draw_regression(self, outcome: str) -> Any:
        """A function of an arm, and of each patient's centre's spending and random effect."""
        treated, own = range(1, self.arms), [0.0] * self.centres
        if self._is_free(outcome):
            level = 0.0
        elif self.trial.pooling == "pooled" or self.cluster:
            level = self._draw(f"intercept_{outcome}", SDS["intercept"], LEVELS[outcome])
        elif self._shares_level(outcome):
            own = [self._draw(f"centre_{outcome}[{j}]", SDS["tau"]) for j in range(self.centres)]
            level = self._draw(f"intercept_{outcome}", SDS["intercept"], LEVELS[outcome])
        else:
            names = (f"intercept_{outcome}[{j}]" for j in range(self.centres))
            level = np.array([self._draw(n, SDS["intercept"], LEVELS[outcome]) for n in names])
            level = level[self.centre]
        d = np.zeros((self.centres, self.arms))
        for a in treated:
            if self._is_free(outcome):
                d[:, a] = self._draw(f"intercept_cost[{a}]", SDS["intercept"], LEVELS[outcome])
            elif self.trial.pooling == "separate":
                d[:, a] = [self._draw(f"d_{outcome}[{a}, {j}]", SDS["d"]) for j in range(len(d))]
            else:
                d[:, a] = self._draw(f"d_{outcome}[{a}]", SDS["d"])

        terms: list[tuple[str, ...]] = []
        if self.trial.covariates:
            terms = [("age",), ("sex",), *(("sex", str(a)) for a in treated)]
            if self.cluster or self._shares_level(outcome):
                terms += [("spending",)]
            if self.varies:
                terms += [("sex", "spending"), *(("spending", str(a)) for a in treated)]
                terms += [("sex", "spending", str(a)) for a in treated]
            if self._is_free(outcome):
                terms = [term for term in terms if term not in (("sex",), ("sex", "spending"))]
        sds = {name: np.nanstd(self.seen[name]) for name in self.x}
        sds["spending"] = self.spending[:-1].std()
        slopes = [
            self._draw(
                f"beta_{outcome}[{' * '.join(term)}]",
                SDS["beta"] / np.prod([sds.get(name, 1) for name in term]),
            )
            for term in terms
        ]

        def predictor(arm: Any, spending: Any, random: Any, is_new: bool) -> Any:
            values = {name: x - np.nanmean(self.seen[name]) for name, x in self.x.items()}
            values["spending"] = spending - self.spending[:-1].mean()
            values |= {str(a): arm == a for a in treated}
            departure = np.array(own)[self.new_level if is_new else self.centre]
            total = level + departure + d[self.centre, arm] + random
            for slope, term in zip(slopes, terms, strict=True):
                total = total + slope * np.prod(np.broadcast_arrays(*map(values.get, term)), axis=0)
            return total

        return predictor

    def _mean(self, outcome: str, arm: Any, source: Any, average_over: Any = None) -> Any:
        """With the spending and random effects of the centres `source`.

        Both are moved to their means over centres, on average over any patients `average_over`.
        """
        spending, random = self.spending[source], self.random[outcome][source, arm]
        if average_over is not None:
            spending = spending - spending[average_over].mean() + self.spending[:-1].mean()
            random = random - random[average_over].mean()
        eta = self.predictors[outcome](arm, spending, random, np.isscalar(source))
        return INVERSE_LINKS.get(getattr(self.trial, outcome), np.exp)(eta)

    def _by_group(self, name: str, sd: float, mean: float = 0.0, logged: bool = False) -> Any:
        labels = [
            f"{name}[{a}, {j}]" if self.trial.pooling == "separate" else f"{name}[{a}]"
            for j, a in zip(self.centre, self.arm, strict=True)
        ]
        for label in dict.fromkeys(labels):
            self.truth[label] = (self.rng.lognormal if logged else self.rng.normal)(mean, sd)
        return np.array([self.truth[label] for label in labels])

    def _draw_outcomes(self) -> None:
        trial, rng, count = self.trial, self.rng, len(self.arm)
        mean, mean_cost = (self._mean(each, self.arm, self.centre) for each in OUTCOMES)
        if trial.effect in ("normal", "negative_binomial"):
            spread = self._by_group("sigma_effect", SDS["sigma"], LOG_SIGMA, logged=True)
        sigma = self._by_group("sigma_cost", SDS["sigma"], LOG_SIGMA, logged=True)
        theta = self._by_group("theta", SDS["theta"])
        effects = {
            "normal": lambda: stats.norm(mean, spread),
            "bernoulli": lambda: stats.bernoulli(mean),
            "poisson": lambda: stats.poisson(mean),
            "negative_binomial": lambda: stats.nbinom(spread**-2, 1 / (1 + mean * spread**2)),
        }[trial.effect]()
        effect = 1.0 * effects.rvs(random_state=rng)

        def dependence(given: Any) -> Any:
            rising = (theta > 0) & (trial.effect in ("poisson", "negative_binomial"))
            return np.where(rising, 1 + theta * given, np.exp(theta * given))

        if trial.effect == "normal":
            average = np.exp(theta * mean + (theta * spread) ** 2 / 2)
        else:
            average = (effects.pmf(COUNTS) * dependence(COUNTS)).sum(axis=0)

        # Half of the patients may lose the cost, and the rest the effect, each by the other.
        may_lose_cost = rng.random(count) < (1 if trial.zero_costs else 0.5)
        any_cost = self._draw_any_cost(effect) if trial.zero_costs else lambda _: 1.0

        def costs(given: Any) -> Any:
            if trial.cost == "normal":
                return stats.norm(mean_cost + theta * (given - mean), sigma)
            size = mean_cost * dependence(given) / average / any_cost(given - mean)
            if trial.cost == "gamma":
                return stats.gamma(sigma**-2, scale=size * sigma**2)
            return stats.lognorm(sigma, scale=size * np.exp(-(sigma**2) / 2))

        share = any_cost(effect - mean)
        cost = costs(effect).rvs(random_state=rng) * (rng.random(count) < share) * self.costed
        lost = rng.random(count) < np.where(may_lose_cost, expit(-effect), expit(1 - cost / 3) / 2)
        no_cost, no_effect = trial.missing_outcomes & lost & [may_lose_cost, ~may_lose_cost]
        self.seen["cost"] = np.where(no_cost, np.nan, cost)
        self.seen["effect"] = np.where(no_effect, np.nan, effect)

        of_effect = (effects.logpdf if trial.effect == "normal" else effects.logpmf)(effect)
        of_cost = costs(effect).logpdf(np.where(cost == 0, 1, cost)) + np.log(share)
        if trial.zero_costs:
            of_cost = np.where(cost == 0, np.log1p(-share), of_cost)
        if trial.effect != "normal" and no_effect.any():
            counts = COUNTS[: 2 if trial.effect == "bernoulli" else None]
            alone = logsumexp(effects.logpmf(counts) + costs(counts).logpdf(cost), axis=0)
            of_cost = np.where(no_effect, alone, of_cost)
        elif trial.cost == trial.effect == "normal":
            alone = stats.norm(mean_cost, np.hypot(sigma, theta * spread)).logpdf(cost)
            of_cost = np.where(no_effect, alone, of_cost)
        of_cost = np.where(self.costed, of_cost, 0)
        if not trial.missing_covariates:  # Their own regressions are not drawn from the prior.
            self.truth["deviance"] = -2 * (of_effect[~no_effect].sum() + of_cost[~no_cost].sum())
        if trial.free_control:
            del self.truth["sigma_cost[0]"], self.truth["theta[0]"]

    def _draw_any_cost(self, effect: Any) -> Any:
        arms = [self._draw(f"any_cost[arm: {a}]", 2.5) for a in range(self.arms)]
        centres = [self._draw(f"any_cost[centre: {j}]", 1) for j in range(self.centres)]
        cells = self.rng.normal(0, 0.5, (self.centres, self.arms)) + arms + np.c_[centres]
        theta = self._draw("theta_any_cost", 1 / effect.std(ddof=1))
        return lambda residual: expit(cells[self.centre, self.arm] + theta * residual)

    def _record_differences(self) -> None:
        everyone, women = np.ones(len(self.arm), bool), self.x["sex"] == 1
        scopes = {"": (everyone, (self.centre, everyone))}
        if self.varies or self.trial.pooling == "separate":
            scopes |= {f", {j}": (self.centre == j, (self.centre,)) for j in range(self.centres)}
        if self.varies:
            scopes[", new centre: new"] = (everyone, (self.centres,))
        if self.trial.covariates:
            scopes[", subgroup: sex: 1"] = (women, (self.centre, women))
        for outcome in OUTCOMES:
            for label, (members, source) in scopes.items():
                for a in range(1, self.arms):
                    control = 0 if self._is_free(outcome) else self._mean(outcome, 0, *source)
                    gain = self._mean(outcome, a, *source) - control
                    self.truth[f"delta_{outcome}[{a}{label}]"] = gain[members].mean()

    def spec(self) -> dict[str, Any]:
        trial = self.trial

        def normal(name: str, mean: float = 0.0) -> dict[str, Any]:
            return {"dist": "normal", "mean": mean, "sd": SDS[name]}

        priors = {"theta": normal("theta")}
        for outcome in OUTCOMES:
            priors[f"intercept_{outcome}"] = normal("intercept", LEVELS[outcome])
            priors[f"beta_{outcome}"] = normal("beta")
            if not self._is_free(outcome):
                priors[f"d_{outcome}"] = normal("d")
            if getattr(trial, outcome) not in ("bernoulli", "poisson"):
                sigma = {"dist": "lognormal", "meanlog": LOG_SIGMA, "sdlog": SDS["sigma"]}
                priors[f"sigma_{outcome}"] = sigma
            if self._shares_level(outcome):
                priors[f"centre_{outcome}"] = normal("tau")
            if trial.pooling == "hierarchical":
                priors[f"tau_{outcome}"] = {"dist": "half_normal", "sd": SDS["tau"]}
                priors["slope"] = normal("slope")
        columns = {"centre": self.centre, "arm": self.arm, **self.seen}
        columns["spending"] = self.spending[self.centre]
        rows = zip(*(values.tolist() for values in columns.values()), strict=True)
        spec = {
            "kind": "trial_cea",
            "data": [{n: v for n, v in zip(columns, row, strict=True) if v == v} for row in rows],
            "control": "0",
            "pooling": trial.pooling,
            "cost_distribution": trial.cost,
            "effect_distribution": trial.effect,
            "priors": priors,
            "thresholds": [1],
        }
        if trial.covariates:
            spec |= {"covariates": ["age", "sex"], "interactions": ["sex"]}
            if trial.pooling == "hierarchical":
                spec["centre_covariates"] = ["spending"]
            if self.varies:
                spec["interactions"] = [{"covariate": "sex", "centre_covariate": "spending"}]
        if self.varies:
            spec["new_centres"] = {
                "new": {"spending": self.spending[-1]} if trial.covariates else {}
            }
        return spec


UNEVEN = ((12, 10), (5, 6), (20, 22), (1, 0), (0, 4), (3, 2))
SMALL = ((8, 7), (5, 6), (10, 9), (4, 5))
THREE_ARMS = ((8, 7, 9), (5, 6, 0), (10, 9, 12), (0, 5, 4), (6, 6, 6))
CLUSTERS = ((6, 0), (9, 0), (4, 0), (1, 0), (0, 8), (0, 5), (0, 10))

SCENARIOS: dict[str, Scenario] = {
    "pooled": Trial(((14, 12, 10),), "pooled", covariates=True, missing_outcomes=True),
    "separate": Trial(((10, 12), (15, 9)), "separate"),
    "hierarchical": Trial(UNEVEN, missing_outcomes=True),
    "hierarchical_covariates": Trial(THREE_ARMS, covariates=True),
    "cluster": Trial(CLUSTERS, covariates=True),
    "gamma_missing": Trial(SMALL, cost="gamma", missing_outcomes=True),
    "lognormal_zeros": Trial(((14, 15), (12, 11)), cost="lognormal", zero_costs=True),
    "gamma_bernoulli": Trial(
        SMALL, cost="gamma", effect="bernoulli", covariates=True, missing_outcomes=True
    ),
    "free_control": Trial(THREE_ARMS, cost="gamma", covariates=True, free_control=True),
    "lognormal_poisson": Trial(CLUSTERS, cost="lognormal", effect="poisson"),
    "normal_bernoulli": Trial(((16, 14),), "pooled", effect="bernoulli", missing_outcomes=True),
    "negative_binomial": Trial(
        ((16, 14),), "pooled", cost="gamma", effect="negative_binomial", missing_outcomes=True
    ),
    "missing_covariates": Trial(((25, 25),), "pooled", covariates=True, missing_covariates=True),
}
