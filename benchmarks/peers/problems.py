"""A job as the peers take it. Each function is given our spec and our result."""

import csv
import io
from collections import Counter
from typing import Any

import numpy as np
import orjson

from benchmarks.peers import ENGINES, Problem, as_csv
from schemas.kinds import check_spec
from schemas.multi_outcome import names

type Json = dict[str, Any]


def _means(result: Json) -> dict[str, float]:
    return {row["name"]: row["mean"] for row in result["tables"]["parameters"]}


def _prepared(
    files: list[str], data: Json, inits: list[Json], our_means: dict[str, float], **options: Any
) -> Problem:
    job = {"files": files, "data": data, "inits": inits, "nodes": list(our_means)}
    text = orjson.dumps(job, default=lambda array: array.tolist()).decode()
    return Problem("prepared", text, options, ("jags",), len(inits), our_means=our_means)


def network(model: str, spec: Json, result: Json) -> list[Problem]:
    options = {"reference": spec["reference"]}
    return [Problem(model, as_csv(spec["data"]), options, our_means=_means(result))]


def model_selection(spec: Json, result: Json) -> list[Problem]:
    """A fit for each model tried, but each of the simplest: grouped, and with no covariate."""
    group_of = {member: group for group, members in spec["groups"].items() for member in members}
    arms = as_csv([arm | {"treatment": group_of[arm["treatment"]]} for arm in spec["data"]])
    tried = Counter(row["effects"] for row in result["tables"]["models"])
    return [Problem(f"nma-binomial-{effects}", arms, fits=fits) for effects, fits in tried.items()]


def trial(spec: Json, result: Json, *, lean: bool = False) -> list[Problem]:
    """`lean` is one chain of Stan, which is several times faster than JAGS here."""
    patients = csv.DictReader(io.StringIO(spec["data"]["csv"]))
    data = as_csv([row | {"arm": int(row["arm"] != spec["control"])} for row in patients])
    means = _means(result)
    for row in result["tables"]["increments"]:
        if row["scope"] != "new_centre":
            centre = f"[{row['centre']}]" if row["centre"] else ""
            means[f"delta_{row['quantity']}{centre}"] = row["mean"]
    engines, chains = (("stan",), 1) if lean else (ENGINES[::-1], 4)
    return [Problem("trial", data, engines=engines, chains=chains, our_means=means)]


def _numbered(keys: list[Any]) -> np.ndarray:
    """From 1, in the order of appearance."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(key, len(numbers) + 1) for key in keys])


def multi_outcome(spec: Json, result: Json) -> list[Problem]:
    """The spec must have its priors on the baseline outcome, as the JAGS model does."""
    checked = check_spec(spec)
    outcomes, priors = checked.read["outcomes"], checked.read["priors"]
    baseline, *others = outcomes
    rows = sorted(spec["data"], key=lambda row: (row["study"], row["treatment"]))
    y, se = (np.array([float(row[key]) for row in rows]) for key in ("diff", "se"))
    outcome = np.array([outcomes.index(row["outcome"]) for row in rows])
    study = _numbered([row["study"] for row in rows])
    arm = _numbered([(row["study"], row["treatment"]) for row in rows])
    # Each study has a mapping of its own for each outcome but the baseline, which has the first.
    slot = _numbered([0, *((s, o) if o else 0 for s, o in zip(study, outcome, strict=True))])[1:]
    slot_outcome = np.ones(slot.max(), int)
    slot_outcome[slot - 1] = outcome + 1
    arm_study = study[np.unique(arm, return_index=True)[1]]
    place = np.arange(len(arm_study)) - np.searchsorted(arm_study, arm_study) + 1

    sizes = np.bincount(study)[1:]
    covariance = checked.data.correlations[np.ix_(outcome, outcome)] * np.outer(se, se)
    covariance *= np.where(arm[:, None] == arm, 1, 0.5)
    precisions = np.zeros((len(sizes), sizes.max(), sizes.max()))
    for at, size in enumerate(sizes):
        inverse = np.linalg.inv(covariance[np.ix_(study == at + 1, study == at + 1)])
        precisions[at, :size, :size] = (inverse + inverse.T) / 2
    data = {
        **{"M": len(outcomes), "N": len(rows), "S": len(sizes), "B": len(slot_outcome)},
        **{"y": y, "P": precisions, "outcome": outcome + 1, "arm": arm, "place": place},
        **{"n": sizes, "from": sizes.cumsum() - sizes + 1, "to": sizes.cumsum()},
        **{"slot": slot, "b_outcome": slot_outcome},
        "first_arms": np.flatnonzero(place == 1) + 1,
        "later_arms": np.flatnonzero(place > 1) + 1,
        "effect_sd": priors["effect"]["sd"],
        "tau_upper": priors["tau"]["upper"],
        "mapping_sd": [1, *(priors["mappings"][other]["sd"] for other in others)],
        "sign": [1, *(checked.read["signs"][other] for other in others)],
    }

    rng, random = np.random.default_rng(1), checked.spec.mapping == "random"
    crude = np.bincount(outcome, y) / np.bincount(outcome)
    inits = [
        {
            "mu": crude[0] * rng.uniform(0.8, 1.2),
            "tau": abs(crude[0]) * rng.uniform(0.1, 0.4),
            "size": [None, *abs(crude[1:] / crude[0]) * rng.uniform(0.8, 1.2, len(others))],
            **({"cv": rng.uniform(0.05, 0.3)} if random else {}),
        }
        for _ in range(4)
    ]
    nodes = {f"effect[{at}]": names.effect(None, each) for at, each in enumerate(outcomes, 1)}
    nodes |= {f"beta[{at}]": names.mapping(baseline, each) for at, each in enumerate(others, 2)}
    nodes |= {"tau[1]": names.TAU} | ({"cv[1]": names.CV} if random else {})
    means = _means(result)
    files = ["multi_outcome", f"mappings-{checked.spec.mapping}"]
    return [_prepared(files, data, inits, {node: means[name] for node, name in nodes.items()})]


def valuation(spec: Json, result: Json) -> list[Problem]:
    """One chain, which starts at our posterior means. Only the valued states need to mix."""
    from models.valuation.design import data_of
    from models.valuation.layout import Layout

    checked = check_spec(spec).data
    study, survey = checked.study, checked.study.survey
    ours = data_of(study, checked.model, Layout(study, checked.model, study.valued).process)
    states, terms = ours.trend.shape
    left, in_country = np.diag(ours.root), survey.country == np.arange(2)[:, None]
    data = {
        **{"J": len(survey.country), "S": states, "K": terms},
        **{"loss": ours.loss, "cell": ours.cell + 1, "respondent": survey.respondent + 1},
        **{"covariates": ours.covariates, "theta_sd": ours.theta_sd, "trend": ours.trend},
        "left": left,
        "lean": np.eye(states) - left[:, None] * np.linalg.inv(ours.root),
        "share": in_country / in_country.sum(axis=1, keepdims=True),
    }

    mean = _means(result)
    utilities = [row["predicted"] for row in result["tables"]["fitted"]]
    multipliers = np.array([mean[f"multiplier[{name}]"] for name in survey.countries])
    disutility = (1 - np.reshape(utilities, (2, states))) / multipliers[:, None]
    levels = np.log(multipliers)[survey.country] - mean["tau"] ** 2 / 2
    inits = {
        "shared": disutility[0],
        "shift": np.linalg.lstsq(ours.trend, disutility[1] - disutility[0])[0],
        "theta": np.linalg.lstsq(ours.covariates, levels)[0],
        "alpha": np.random.default_rng(1).normal(levels, mean["tau"]),
        "precision": mean["sigma"] ** -2,
        "tau": mean["tau"],
        "sigma_gp": mean["sigma_gp"],
    }
    nodes = {f"utility[{at}]": each for at, each in enumerate(utilities, 1)}
    return [_prepared(["valuation"], data, [inits], nodes, warmup=50)]
