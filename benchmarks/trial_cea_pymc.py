"""python -m benchmarks.trial_cea_pymc

Two simulated trials, fitted by htafit and by NUTS on the model as one would write it in PyMC:
patient by patient, in the data's units, with no change of variables. Only the priors are shared.
"""

import sys
from functools import partial

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.special import expit

from models import kinds
from schemas.kinds import check_spec

CENTRES, EACH = 8, 24
CENTRE = np.repeat(np.arange(CENTRES), EACH)
ARM = np.arange(len(CENTRE)) % 2
SPEND = np.linspace(4, 8, CENTRES)
Z = (SPEND - SPEND.mean()) / SPEND.std()
MEANS_WITHIN, SDS_WITHIN = 0.15, 0.1


def scaled(name, prior, shape=()):
    """A normal variable, sampled in units of its prior so that one step size suits them all."""
    return prior.mean + prior.sd * pm.Normal(name, shape=shape)


def coefficient(priors, quantity, role, shape=()):
    return scaled(f"{role}_{quantity}", getattr(priors, f"{role}_{quantity}"), shape)


def sigma(name, prior):
    return pm.LogNormal(name, prior.meanlog, prior.sdlog, shape=2)[ARM]


def tau(name, prior):
    if prior.dist == "uniform":
        return pm.Uniform(name, 0, prior.upper)
    return pm.HalfNormal(name, prior.sd)


def random_effects(priors):
    effect = tau("tau_effect", priors.tau_effect) * pm.Normal("e", shape=CENTRES)
    cost = tau("tau_cost", priors.tau_cost) * pm.Normal("c", shape=CENTRES)
    return {"effect": effect, "cost": cost + scaled("slope", priors.slope) * effect}


def report(quantity, overall, of_centres):
    pm.Deterministic(f"delta_{quantity}[1]", overall)
    for j in range(CENTRES):
        pm.Deterministic(f"delta_{quantity}[1, {j}]", of_centres[j])


def normal_trial(rng):
    x, luck = rng.normal(60, 10, len(ARM)), rng.normal(0, 0.2, len(ARM))
    effect = 0.7 + ARM * rng.normal(0.1, 0.08, CENTRES)[CENTRE] - 0.005 * (x - 60) + luck
    cost = rng.normal(2000 + ARM * rng.normal(300, 200, CENTRES)[CENTRE] - 1000 * luck, 300)
    effect[rng.random(len(ARM)) < expit((cost - 2800) / 400)] = np.nan
    return x, effect, cost


def normal_model(priors, x, effect, cost):
    random, means = random_effects(priors), {}
    for quantity in ("effect", "cost"):
        own = partial(coefficient, priors, quantity)
        d, beta = own("d"), own("beta", 2)
        differences = d + beta[0] * Z + random[quantity]
        means[quantity] = own("intercept", CENTRES)[CENTRE] + ARM * differences[CENTRE]
        means[quantity] += beta[1] * (x - x.mean()) / x.std()
        report(quantity, d, differences)
    gaps = np.flatnonzero(np.isnan(effect))
    filled = pt.as_tensor(np.nan_to_num(effect))[gaps].set(pm.Flat("gaps", shape=len(gaps)))
    effects = pm.Normal.dist(means["effect"], sigma("sigma_effect", priors.sigma_effect))
    pm.Potential("effects", pm.logp(effects, filled))
    given = means["cost"] + scaled("theta", priors.theta, 2)[ARM] * (filled - means["effect"])
    pm.Normal("costs", given, sigma("sigma_cost", priors.sigma_cost), observed=cost)


def skewed_trial(rng):
    x = rng.integers(2, size=len(ARM)).astype(float)
    effect = rng.random(len(ARM)) < expit(rng.normal(0, 0.5, CENTRES)[CENTRE] + 0.6 * ARM - x / 2)
    level = rng.normal(7 + 0.2 * Z[:, None], 0.25, (CENTRES, 2))[CENTRE, ARM]
    return x, 1.0 * effect, rng.gamma(2, np.exp(level + 0.2 * ARM + 0.3 * x - 0.5 * effect) / 2)


def skewed_model(priors, x, effect, cost):
    random, means = random_effects(priors), {}
    for quantity, inverse in (("effect", pt.sigmoid), ("cost", pt.exp)):
        own = partial(coefficient, priors, quantity)
        beta, u, arms = own("beta", 3), random[quantity][CENTRE], np.array([[0], [1]])
        level = own("intercept") + own("centre", CENTRES)[CENTRE] + beta[2] * Z[CENTRE]
        level += beta[1] * (x - x.mean()) / x.std()
        fixed = level + arms * (own("d") + beta[0] * Z[CENTRE])
        both = inverse(fixed + (arms - 0.5) * u)
        overall = inverse(fixed + (arms - 0.5) * (u - u.mean())).mean(axis=1)
        means[quantity] = both[ARM, np.arange(len(ARM))]
        of_centres = (both[1] - both[0]).reshape((CENTRES, EACH)).mean(axis=1)
        report(quantity, overall[1] - overall[0], of_centres)
    pm.Bernoulli("effects", means["effect"], observed=effect)
    ratio = pt.exp(scaled("theta", priors.theta, 2))[ARM]
    given = means["cost"] * ratio**effect / (1 + means["effect"] * (ratio - 1))
    shape = sigma("sigma_cost", priors.sigma_cost) ** -2
    pm.Gamma("costs", shape, shape / given, observed=cost)


def agrees(label, simulate, model, **options):
    x, effect, cost = simulate(np.random.default_rng(1))
    columns = {"centre": CENTRE, "arm": ARM, "x": x, "effect": effect, "cost": cost}
    columns["spend"] = SPEND[CENTRE]
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    spec = {
        "kind": "trial_cea",
        "data": [{n: v for n, v in zip(columns, row, strict=True) if v == v} for row in rows],
        "control": "0",
        "covariates": ["x"],
        "centre_covariates": ["spend"],
        "sampling": {"ess": 10_000},
    }
    checked = check_spec(spec | options)
    ours = kinds.run(checked, {}).draws
    with pm.Model():
        model(checked.spec.priors, x, effect, cost)
        trace = pm.sample(
            2500,
            tune=500,
            chains=2,
            cores=1,
            target_accept=0.95,
            nuts_sampler="nutpie",
            random_seed=1,
            progressbar=False,
        )
    theirs = trace["posterior"]
    names = [name for name in theirs.data_vars if name.startswith(("delta", "tau"))]
    pairs = [(ours[name], theirs[name].values) for name in names if name in ours.names]
    means = max(abs(a.mean() - b.mean()) / b.std() for a, b in pairs)
    sds = max(abs(a.std() / b.std() - 1) for a, b in pairs)
    print(
        f"{label}: over {len(pairs)} differences and taus, means within {means:.3f} SD and SDs "
        f"within {sds:.1%}; PyMC diverged {int(trace['sample_stats']['diverging'].sum())} times",
        flush=True,
    )
    return means < MEANS_WITHIN and sds < SDS_WITHIN


if __name__ == "__main__":
    skewed = {"cost_distribution": "gamma", "effect_distribution": "bernoulli"}
    results = [
        agrees("Normal outcomes, some effects missing", normal_trial, normal_model),
        agrees("Gamma costs, binary effects", skewed_trial, skewed_model, **skewed),
    ]
    sys.exit(not all(results))
