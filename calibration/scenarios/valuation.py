"""Small valuation surveys, simulated as Kharroubi et al. state their two models."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp

from calibration.ranks import Replication, Scenario

LEVELS = (3, 3, 2)
STEPS = np.array(list(itertools.product(*map(range, LEVELS))))[1:]
STATES = ["".join(str(step + 1) for step in steps) for steps in STEPS]
UNVALUED = ("132", "211", "222", "321")
VALUED = [place for place, state in enumerate(STATES) if state not in UNVALUED]
ANSWERS = 5
DECREMENT, SHIFT_SD, COUNTRY_SD, COVARIATE_SD, KAPPA = (0.2, 0.1), 0.08, 0.25, 0.15, (0.3, 0.3)
BEND_SD, BEND_SHIFT_SD = 0.1, 0.05
SIGMA, TAU, SIGMA_GP_SD = (0.15, 0.3), (8, 25), 0.1


@dataclass(frozen=True)
class Survey:
    gp: bool
    respondents: dict[str, int]
    """By country. The first is the reference."""

    def __call__(self, rng: np.random.Generator) -> Replication:
        countries = list(self.respondents)
        country = np.repeat(np.arange(len(countries)), list(self.respondents.values()))
        age, male = rng.integers(18, 85, len(country)), np.arange(len(country)) % 3 == 0
        shown = np.array([rng.choice(VALUED, ANSWERS, replace=False) for _ in country])

        def by_country(sd: float) -> np.ndarray:
            """Departures from the average country, any two of which differ with this SD."""
            departures = rng.normal(0, sd / np.sqrt(2), len(countries))
            return departures - departures.mean()

        truth = {"sigma": rng.uniform(*SIGMA), "tau": rng.gamma(TAU[0], 1 / TAU[1])}
        truth["theta[age]"] = rng.normal(0, COVARIATE_SD) / age.std()
        of_sex = rng.normal(0, 2 * COVARIATE_SD) + by_country(2 * COVARIATE_SD)
        truth |= {f"theta[{c}, sex=male]": each for c, each in zip(countries, of_sex, strict=True)}
        for term, column in self._terms().items():
            if self.gp and term.endswith(("bend", "n3")):
                worst = rng.normal(0, BEND_SD) + by_country(BEND_SHIFT_SD)
            else:
                worst = rng.normal(*DECREMENT) + by_country(SHIFT_SD)
            for name, each in zip(countries, worst, strict=True):
                truth[f"decrement[{name}, {term}]"] = each / column.max()
        if self.gp:
            truth |= {"sigma_gp": abs(rng.normal(0, SIGMA_GP_SD)), "kappa": rng.normal(*KAPPA)}
            own = by_country(COUNTRY_SD)
            for name, each in zip(countries[1:], own[1:] - own[0], strict=True):
                truth[f"theta[country={name}]"] = each
            roughness = 2.5 / (np.array(LEVELS) - 1) ** 2
            correlation = np.exp(-((STEPS[:, None] - STEPS) ** 2) @ roughness)
            deviations = truth["sigma_gp"] * rng.multivariate_normal(0 * STEPS[:, 0], correlation)
            truth |= {f"deviation[{s}]": each for s, each in zip(STATES, deviations, strict=True)}

        def parts(at: Any) -> tuple[np.ndarray, np.ndarray]:
            """1 - u `[..., country, state]`, and the mean of alpha `[..., respondent]`."""

            def stack(names: list[str]) -> np.ndarray:
                return np.stack([at[name] if name else 0 * at["tau"] for name in names], axis=-1)

            design = np.array(list(self._terms().values()))
            trends = [stack([f"decrement[{c}, {t}]" for t in self._terms()]) for c in countries]
            loss = np.stack(trends, axis=-2) @ design
            mean = stack(["theta[age]"]) * age
            mean += stack([f"theta[{c}, sex=male]" for c in countries])[..., country] * (
                male - male.mean()
            )
            if self.gp:
                loss -= stack([f"deviation[{state}]" for state in STATES])[..., None, :]
                mean += stack(["", *(f"theta[country={c}]" for c in countries[1:])])[..., country]
            return loss, mean - mean.mean(axis=-1, keepdims=True)

        loss, mean = parts(truth)
        own, asked = rng.normal(0, truth["tau"], (len(country), 1)), loss[country[:, None], shown]
        if self.gp:
            error_sd = truth["sigma"] * np.exp(truth["kappa"] * own)
            values = rng.normal(1 - np.exp(mean[:, None] + own) * asked, error_sd)
        else:
            values = rng.normal(1 - asked + mean[:, None] + own, truth["sigma"])
        for place, name in enumerate(countries):
            theirs = mean[country == place]
            utilities = 1 - loss[place] + theirs.mean()
            if self.gp:
                utilities = 1 - np.exp(theirs + truth["tau"] ** 2 / 2).mean() * loss[place]
            truth |= {f"utility[{name}, {s}]": u for s, u in zip(STATES, utilities, strict=True)}

        def log_likelihood(at: Any) -> Any:
            """On a coarse grid: any function of the data and the parameters serves for ranks."""
            loss, mean = (part[..., None] for part in parts(at))
            sigma, tau = (np.asarray(at[name])[..., None, None] for name in ("sigma", "tau"))
            nodes, weights = np.polynomial.hermite_e.hermegauss(7)
            asked, own = loss[..., country[:, None], shown, 0], tau * nodes
            if self.gp:
                slope, given = np.exp(mean + own), (asked, 1 - values)
                sigma = sigma * np.exp(np.asarray(at["kappa"])[..., None, None] * own)
            else:
                slope, given = mean + own, (np.ones_like(asked), values - 1 + asked)
            xx, xy, yy = (
                (given[a] * given[b]).sum(axis=-1)[..., None] for a, b in ((0, 0), (0, 1), (1, 1))
            )
            each = -(yy - 2 * slope * xy + slope**2 * xx) / (2 * sigma**2) - ANSWERS * np.log(sigma)
            return logsumexp(each + np.log(weights), axis=-1).sum(axis=-1)

        rows = [
            {"respondent": who, "country": countries[country[who]], "state": STATES[state]}
            | {"value": value, "age": int(age[who]), "sex": "male" if male[who] else "female"}
            for who in range(len(country))
            for state, value in zip(shown[who], values[who].tolist(), strict=True)
        ]
        return Replication(self._spec(rows), truth, {"likelihood": log_likelihood})

    def _terms(self) -> dict[str, np.ndarray]:
        terms = {"constant": np.ones(len(STEPS))}
        for steps, name, levels in zip(STEPS.T, "abc", LEVELS, strict=True):
            dummies = {f"{name}{step + 1}": 1.0 * (steps == step) for step in range(1, levels)}
            bends = {f"{term}_bend": dummies[term] for term in list(dummies)[:-1]}
            terms |= {name: steps, **bends} if self.gp else dummies
        n3 = 1.0 * (np.array(LEVELS) - 1 == STEPS).any(axis=1)
        return terms | {"n3": n3}

    def _spec(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        priors = {
            "decrement": {"dist": "normal", "mean": DECREMENT[0], "sd": DECREMENT[1]},
            "country_shift": {"dist": "normal", "sd": SHIFT_SD},
            "covariate": {"dist": "normal", "sd": COVARIATE_SD},
            "sigma": {"dist": "uniform", "lower": SIGMA[0], "upper": SIGMA[1]},
            "tau": {"dist": "gamma", "shape": TAU[0], "rate": TAU[1]},
        }
        of_gp = {
            "bend": {"dist": "normal", "sd": BEND_SD},
            "bend_shift": {"dist": "normal", "sd": BEND_SHIFT_SD},
            "country_effect": {"dist": "normal", "sd": COUNTRY_SD},
            "sigma_gp": {"dist": "half_normal", "sd": SIGMA_GP_SD},
            "kappa": {"dist": "normal", "mean": KAPPA[0], "sd": KAPPA[1]},
        }
        return {
            "kind": "valuation",
            "data": rows,
            "system": {"dimensions": list("abc"), "levels": list(LEVELS)},
            "reference_country": next(iter(self.respondents)),
            "covariates": ["age", {"column": "sex", "by_country": True}],
            "residuals": False,
            "priors": priors | of_gp if self.gp else priors,
            **({} if self.gp else {"method": "additive", "n3": True}),
        }


SCENARIOS: dict[str, Scenario] = {
    "gp": Survey(True, {"B": 24, "A": 10}),
    "additive": Survey(False, {"B": 16, "A": 10}),
}
