"""python -m benchmarks.valuation_pymc

A small two-country fit against plain PyMC, which keeps every respondent's effect and every state.
"""

import csv
import itertools
import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import arviz
import numpy as np
import pymc as pm

from benchmarks.valuation_surveys import simulate
from models import kinds
from schemas.kinds import check_spec

STEPS = np.array(list(itertools.product(range(3), repeat=5)))[1:]
STATES = ["".join(map(str, each)) for each in STEPS + 1]


def plain_model(text: str) -> pm.Model:
    rows = list(csv.DictReader(text.splitlines()))
    people = {(row["country"], row["respondent"]): float(row["age"]) for row in rows}
    who = [list(people).index((row["country"], row["respondent"])) for row in rows]
    state = [STATES.index(row["state"]) for row in rows]
    in_b = np.array([int(country == "B") for country, _ in people])
    age = np.array(list(people.values()))
    correlation = np.exp(-0.625 * ((STEPS[:, None] - STEPS) ** 2).sum(axis=2))
    severity = np.column_stack([np.ones(len(STEPS)), STEPS / 2])
    with pm.Model() as model:
        sigma, tau = pm.HalfNormal("sigma", 1), pm.HalfNormal("tau", 0.5)
        sigma_gp, kappa = pm.HalfNormal("sigma_gp", 0.2), pm.Normal("kappa", 0, 0.5)
        expected = pm.Normal("theta[country=B]", 0, 0.5) * (in_b - in_b.mean())
        of_age = pm.Deterministic("theta[age]", pm.Normal("per_sd", 0, 0.25) / age.std())
        expected += of_age * (age - age.mean())
        own = tau * pm.Normal("own", shape=len(people))
        average, shift = pm.Normal("average", 0, 1, shape=6), pm.Normal("shift", 0, 0.15, shape=6)
        process = pm.math.dot(np.linalg.cholesky(correlation), pm.Normal("z", shape=len(STATES)))
        trends = pm.math.stack([average - shift / 2, average + shift / 2])
        loss = pm.math.dot(trends, severity.T) - sigma_gp * process
        pm.Normal(
            "value",
            1 - pm.math.exp(expected + own)[who] * loss[in_b[who], state],
            sigma * pm.math.exp(kappa * own)[who],
            observed=[float(row["value"]) for row in rows],
        )
        each = pm.math.exp(expected + tau**2 / 2)
        means = pm.math.stack([each[np.flatnonzero(in_b == c)].mean() for c in (0, 1)])
        pm.Deterministic("utility", 1 - means[:, None] * loss)
    return model


def main() -> None:
    survey = simulate(3, {"A": 40, "B": 20}, answers=8)
    spec = survey.spec(covariates=["age"], trend="linear", sampling={"ess": 4000})
    ours = kinds.run(check_spec(spec), {}).draws
    trace = pm.sample(
        1500, tune=400, chains=2, cores=1, random_seed=1, target_accept=0.9,
        nuts_sampler="nutpie", model=plain_model(survey.csv), progressbar=False,
    )  # fmt: skip
    scalars = ("sigma", "tau", "sigma_gp", "kappa", "theta[country=B]", "theta[age]")
    plain = {name: trace.posterior[name].values for name in scalars}
    utilities = trace.posterior["utility"].values
    for (c, country), (s, state) in itertools.product(enumerate("AB"), enumerate(STATES)):
        plain[f"utility[{country}, {state}]"] = utilities[..., c, s]
    gaps = np.array([(ours[n].mean() - each.mean()) / each.std() for n, each in plain.items()])
    ratios = np.array([ours[name].std() / each.std() for name, each in plain.items()])
    print(
        f"{len(plain)} quantities: means within {np.abs(gaps).max():.3f} posterior SD, SD ratios "
        f"{ratios.min():.3f} to {ratios.max():.3f}. PyMC's least ESS is "
        f"{min(float(arviz.ess(each)) for each in plain.values()):.0f}, with "
        f"{int(trace.sample_stats['diverging'].sum())} divergences."
    )


if __name__ == "__main__":
    main()
