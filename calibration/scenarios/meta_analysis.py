"""Networks, simulated as the TSDs state the models: against each study's first arm."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, ndtr

from calibration.ranks import Replication, Scenario

NETWORK = ("AB", "AB", "AC", "AC", "BC", "ABC", "CD", "ABCD")
STAR = ("AB", "AB", "AB", "AC", "AC", "AC", "AD", "AD", "ABD")
UNIFORM = {"dist": "uniform", "lower": 0, "upper": 2}
HALF_NORMAL = {"dist": "half_normal", "sd": 0.5}
LOGNORMAL = {"dist": "lognormal", "meanlog": -2.56, "sdlog": 1.74, "on": "tau_squared"}
GAMMA = {"dist": "gamma", "shape": 6, "rate": 9}
RISK = {"logit": expit, "probit": ndtr, "cloglog": lambda eta: -np.expm1(-np.exp(eta))}


def normal(mean: float, sd: float) -> dict[str, Any]:
    return {"dist": "normal", "mean": mean, "sd": sd}


def _correlated(rng: np.random.Generator, count: int, sd: float) -> np.ndarray:
    return sd * rng.multivariate_normal(np.zeros(count), (np.eye(count) + 1) / 2)


def _spread(rng: np.random.Generator, prior: dict[str, Any]) -> float:
    match prior["dist"]:
        case "uniform":
            return rng.uniform(prior["lower"], prior["upper"])
        case "half_normal":
            return abs(rng.normal(0, prior["sd"]))
        case "gamma":
            return rng.gamma(prior["shape"], 1 / prior["rate"])
    return np.sqrt(rng.lognormal(prior["meanlog"], prior["sdlog"]))


@dataclass(frozen=True)
class Trials:
    studies: Sequence[str] = NETWORK
    """Each study's treatments, a letter each, in order. A is the reference."""
    outcome: str = "logit"
    """A binomial link, or poisson, normal, contrasts, ordered logit or ordered probit."""
    patients: tuple[int, int] = (30, 300)
    baseline: tuple[float, float] = (-1, 1)
    effect_sd: float = 1.0
    tau: dict[str, Any] | None = field(default_factory=lambda: HALF_NORMAL)
    covariate: str | None = None
    """The interaction of a study-level covariate, or `baseline_risk`."""
    in_one_class: str = ""
    exchangeable_baselines: bool = False

    def __call__(self, rng: np.random.Generator) -> Replication:
        priors = {
            "baseline": normal(*self.baseline),
            "effect": normal(0, self.effect_sd),
            "tau": self.tau,
        }
        spec: dict[str, Any] = {"kind": "meta_analysis", "reference": "A", "priors": priors}
        spec["effects"] = "fixed" if self.tau is None else "random"
        truth = self._effects(rng, spec) | self._slopes(rng, spec) | self._baselines(rng, spec)
        if self.outcome.startswith("ordered"):
            priors["cutpoint_gap"] = GAMMA
            cutpoints = np.cumsum([_spread(rng, GAMMA), _spread(rng, GAMMA)])
            truth |= {"cutpoint[c2]": cutpoints[0], "cutpoint[c3]": cutpoints[1]}
        x = rng.normal(0, 1, len(self.studies))
        if self.tau is not None:
            truth["tau"] = _spread(rng, self.tau)
            for study, compared in enumerate(self.studies):
                own = self._expected(truth, study, x)[1:] + _correlated(
                    rng, len(compared) - 1, truth["tau"]
                )
                truth |= {
                    f"delta[{study}, {t}]": value
                    for t, value in zip(compared[1:], own, strict=True)
                }

        arms = [
            {"study": study, "treatment": treatment, "x": x[study]} | self._observe(rng, truth, eta)
            for study, compared in enumerate(self.studies)
            for treatment, eta in zip(compared, self._predictors(truth, study, x), strict=True)
        ]
        spec |= self._options() | {"data": arms}
        derived = {"likelihood": lambda at: self._log_likelihood(at, arms, x)}
        if self.outcome == "contrasts":
            spec["data"], derived = _as_contrasts(arms), {}
            truth = {name: value for name, value in truth.items() if not name.startswith("mu")}
        return Replication(spec, truth, derived)

    @property
    def _active(self) -> list[str]:
        return sorted(set("".join(self.studies)) - {"A"})

    def _effects(self, rng: np.random.Generator, spec: dict[str, Any]) -> dict[str, float]:
        alone = [t for t in self._active if t not in self.in_one_class]
        truth = dict(
            zip(
                (f"d[{t}]" for t in alone),
                _correlated(rng, len(alone), self.effect_sd),
                strict=True,
            )
        )
        if self.in_one_class:
            spec["classes"] = {"members": {"one": list(self.in_one_class)}}
            spec["priors"]["class_sd"] = HALF_NORMAL
            mean, sd = rng.normal(0, self.effect_sd), _spread(rng, HALF_NORMAL)
            truth |= {"class[one]": mean, "class_sd": sd}
            truth |= {f"d[{t}]": rng.normal(mean, sd) for t in self.in_one_class}
        return truth

    def _slopes(self, rng: np.random.Generator, spec: dict[str, Any]) -> dict[str, float]:
        if self.covariate is None:
            return {}
        covariate = {
            "column": "x",
            "centre": 0,
            "interaction": self.covariate,
            "prior": normal(0, 0.5),
        }
        spec["covariates"] = [covariate]
        own = [f"beta[x, {t}]" for t in self._active]
        if self.covariate == "independent":
            return dict(zip(own, _correlated(rng, len(own), 0.5), strict=True))
        mean = rng.normal(0, 0.5)
        if self.covariate == "baseline_risk":
            covariate |= {"column": "baseline_risk", "interaction": "common", "centre": -1}
        if self.covariate != "exchangeable":
            return {f"beta[{covariate['column']}]": mean}
        covariate["sd_prior"], sd = HALF_NORMAL, _spread(rng, HALF_NORMAL)
        return {"beta[x]": mean, "beta_sd[x]": sd} | {name: rng.normal(mean, sd) for name in own}

    def _baselines(self, rng: np.random.Generator, spec: dict[str, Any]) -> dict[str, float]:
        (mean, sd), truth = self.baseline, {}
        spec["baselines"] = "exchangeable" if self.exchangeable_baselines else "independent"
        if self.exchangeable_baselines:
            spec["priors"]["baseline_sd"] = UNIFORM
            mean, sd = rng.normal(mean, sd), _spread(rng, UNIFORM)
            truth = {"baseline_mean": mean, "baseline_sd": sd}
        return truth | {f"mu[{study}]": rng.normal(mean, sd) for study in range(len(self.studies))}

    def _expected(self, at: Any, study: int, x: np.ndarray) -> np.ndarray:
        """Each arm's mean effect against the study's first."""
        mu = at[f"mu[{study}]"]

        def effect(t: str) -> Any:
            if t == "A":
                return 0 * mu
            if self.covariate == "baseline_risk":
                return at[f"d[{t}]"] + at["beta[baseline_risk]"] * (mu + 1)
            slope = "beta[x]" if self.covariate == "common" else f"beta[x, {t}]"
            return at[f"d[{t}]"] + (at[slope] * x[study] if self.covariate else 0)

        effects = np.array([effect(t) for t in self.studies[study]])
        return effects - effects[0]

    def _predictors(self, at: Any, study: int, x: np.ndarray) -> np.ndarray:
        mu = at[f"mu[{study}]"]
        if self.tau is None:
            delta = self._expected(at, study, x)
        else:
            delta = np.array(
                [0 * mu, *(at[f"delta[{study}, {t}]"] for t in self.studies[study][1:])]
            )
        of_reference = self.exchangeable_baselines or self.covariate == "baseline_risk"
        return mu + delta - (0 if of_reference else delta.mean(axis=0))

    def _shares(self, at: Any, eta: Any) -> np.ndarray:
        above = [
            RISK[self.outcome.split()[1]](eta - cut)
            for cut in (0, at["cutpoint[c2]"], at["cutpoint[c3]"])
        ]
        return -np.diff([1 + 0 * eta, *above, 0 * eta], axis=0)

    def _observe(self, rng: np.random.Generator, truth: Any, eta: float) -> dict[str, Any]:
        n = int(rng.integers(*self.patients))
        if self.outcome in ("normal", "contrasts"):
            return {"mean": rng.normal(eta, 3 / n**0.5), "se": 3 / n**0.5}
        if self.outcome == "poisson":
            return {"events": int(rng.poisson(n * np.exp(eta))), "exposure": n}
        if self.outcome in RISK:
            time = rng.uniform(0.5, 3) if self.outcome == "cloglog" else 1.0
            return {
                "events": int(rng.binomial(n, RISK[self.outcome](eta + np.log(time)))),
                "n": n,
                "time": time,
            }
        counts = rng.multinomial(n, self._shares(truth, eta).clip(0))
        return {f"c{category}": int(count) for category, count in enumerate(counts)}

    def _options(self) -> dict[str, Any]:
        if self.outcome in RISK:
            return {"link": self.outcome}
        if self.outcome.startswith("ordered"):
            categories = {"categories": ["c0", "c1", "c2", "c3"], "counts": "exclusive"}
            return {"likelihood": "ordered", "link": self.outcome.split()[1], **categories}
        return {"likelihood": "poisson" if self.outcome == "poisson" else "normal"}

    def _log_likelihood(self, at: Any, arms: list[dict[str, Any]], x: np.ndarray) -> Any:
        etas = [eta for study in range(len(self.studies)) for eta in self._predictors(at, study, x)]
        return sum(self._of_arm(at, arm, eta) for arm, eta in zip(arms, etas, strict=True))

    def _of_arm(self, at: Any, arm: dict[str, Any], eta: Any) -> Any:
        if self.outcome == "normal":
            return -(((arm["mean"] - eta) / arm["se"]) ** 2) / 2
        if self.outcome == "poisson":
            return arm["events"] * eta - arm["exposure"] * np.exp(eta)
        if self.outcome == "logit":
            return arm["n"] * log_expit(eta) - (arm["n"] - arm["events"]) * eta
        if self.outcome in RISK:
            risk = RISK[self.outcome](eta + np.log(arm["time"]))
            cells = [(arm["events"], risk), (arm["n"] - arm["events"], 1 - risk)]
        else:
            cells = [(arm[f"c{k}"], share) for k, share in enumerate(self._shares(at, eta))]
        return sum(count * np.log(np.maximum(share, 1e-300)) for count, share in cells)


def _as_contrasts(arms: list[dict[str, Any]]) -> list[dict[str, Any]]:
    first = {arm["study"]: arm for arm in reversed(arms)}
    rows = []
    for arm in arms:
        base = first[arm["study"]]
        row = {"study": arm["study"], "treatment": arm["treatment"], "diff": None, "se": arm["se"]}
        if arm is not base:
            row |= {"diff": arm["mean"] - base["mean"], "se": np.hypot(arm["se"], base["se"])}
        rows.append(row)
    return rows


def baseline_synthesis(rng: np.random.Generator) -> Replication:
    mean, tau = rng.normal(-2, 1.5), _spread(rng, UNIFORM)
    own = rng.normal(mean, tau, 6)
    arms = [
        {"study": study, "treatment": "A", "events": int(rng.binomial(40, expit(eta))), "n": 40}
        for study, eta in enumerate(own)
    ]
    spec = {"kind": "meta_analysis", "synthesis": "baseline", "reference": "A", "data": arms}
    spec["priors"] = {"baseline": normal(-2, 1.5), "tau": UNIFORM}
    truth = {"d[A]": mean, "tau": tau} | {
        f"delta[{study}, A]": eta for study, eta in enumerate(own)
    }
    return Replication(spec, truth)


SMALL = ("AB", "AB", "AC", "BC", "ABC")
SCENARIOS: dict[str, Scenario] = {
    "binomial": Trials(),
    "binomial_two_studies": Trials(("AB", "AB"), "logit", (5, 30), (0, 1.5), 1.5, UNIFORM),
    "binomial_rare": Trials(NETWORK, "logit", (20, 200), (-5, 4), 1.5, LOGNORMAL),
    # Most studies have no events or only events, and the prior decides most effects.
    "binomial_walls": Trials(
        ("AB", "AB", "AC", "BC", "ABD"), "logit", (3, 40), (-2, 8), 8, UNIFORM
    ),
    "binomial_fixed": Trials(("AB", "AC", "ABC", "BC"), "logit", (3, 40), (1, 5), 5, None),
    "probit": Trials(SMALL, "probit", (5, 80), (-1, 4)),
    "cloglog": Trials(SMALL, "cloglog", (5, 80), (-2, 4)),
    "poisson": Trials(SMALL, "poisson", (20, 200), (-5, 4)),
    "normal": Trials(SMALL, "normal"),
    "contrasts": Trials(SMALL, "contrasts"),
    "ordered_probit": Trials(SMALL, "ordered probit", (10, 80), (0.5, 1)),
    "ordered_logit": Trials(SMALL, "ordered logit", (10, 80), (0.5, 1), tau=None),
    "common_slope": Trials(STAR, patients=(10, 100), covariate="common"),
    "independent_slopes": Trials(STAR, "normal", covariate="independent", tau=None),
    "exchangeable_slopes": Trials(STAR, covariate="exchangeable"),
    "baseline_risk": Trials(STAR[::2], covariate="baseline_risk"),
    "exchangeable_baselines": Trials(
        STAR[::2], covariate="baseline_risk", exchangeable_baselines=True
    ),
    "classes": Trials(in_one_class="BC"),
    "baseline_synthesis": baseline_synthesis,
}
