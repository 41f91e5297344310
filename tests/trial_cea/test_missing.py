"""Missing values are modelled within the fit, on simulated and real trials."""

import numpy as np
import pytest
from scipy.special import expit

from tests.support import run_spec, shared
from tests.trial_cea.trials import QUICK, codes, columns, find, fit, increment, near, raw_difference


@pytest.mark.parametrize(
    "lost, seen, options",
    [
        ("cost", "effect", {}),
        ("effect", "cost", {}),
        ("effect", "cost", {"cost_distribution": "lognormal"}),
    ],
)
def test_dropout_by_the_other_outcome_biases_only_complete_cases(lost, seen, options):
    rng, table = np.random.default_rng(1), columns(each=400)
    if options:
        table["cost"] = np.exp(table["cost"] / 1000)
    full = raw_difference(table, lost)
    score = (table[seen] - table[seen].mean()) / table[seen].std()
    gone = (table["arm"] == 1) & (rng.random(2400) < expit(2 * score - 1))
    table[lost][gone] = np.nan
    outcome = fit(table, **options, sampling=QUICK)
    row = increment(outcome, lost)
    assert near(row, full, 1.5) and not near(row, raw_difference(table, lost, ~gone), 3)
    assert "missing_values" in codes(outcome)


@pytest.mark.parametrize("kind", ["number", "binary", "category"])
def test_a_covariate_that_is_missing_by_the_outcome(kind):
    rng, table = np.random.default_rng(2), columns(each=200)
    risk = {"number": rng.normal(size=1200), "binary": rng.integers(2, size=1200) * 2}.get(
        kind, rng.integers(3, size=1200)
    )
    table["effect"] += 0.2 * risk + 0.1 * risk * table["arm"]
    score = (table["effect"] - table["effect"].mean()) / table["effect"].std()
    gone = (table["arm"] == 1) & (rng.random(1200) < expit(3 * score - 1))
    table["risk"] = 1.0 * risk if kind != "category" else np.array(["a", "b", "c"])[risk]
    options = {
        "covariates": ["risk"],
        "interactions": ["risk"],
        "pooling": "pooled",
        "sampling": QUICK,
    }
    full = increment(fit(table, **options), "effect")["mean"]
    cases = increment(fit({n: v[~gone] for n, v in table.items()}, **options), "effect")
    table["risk"] = np.where(gone, None, table["risk"])
    assert near(increment(fit(table, **options), "effect"), full, 1.5) and not near(cases, full, 3)


def test_a_shift_moves_an_arm_by_its_missing_share():
    table = columns()
    table["cost"][(table["arm"] == 1) & (table["centre"] < 3) & (np.arange(240) % 4 == 1)] = np.nan
    plain, shifted = (fit(table, missing_shift=each) for each in ({}, {"cost": {"1": 400}}))
    for name, share in (
        ("delta_cost[1]", 0.25),
        ("delta_cost[1, 0]", 0.5),
        ("delta_cost[1, 5]", 0),
    ):
        assert shifted.draws[name] - plain.draws[name] == pytest.approx(400 * share, abs=1e-6)


def real(name, complete=False, **options):
    lines = shared(f"data/trials/{name}.csv").read_text().splitlines()
    text = "\n".join(line for line in lines if not (complete and ",," in line))
    return run_spec({"kind": "trial_cea", "data": {"csv": text}, "control": "control", **options})


def test_baseline_utility_reverses_the_menss_difference():
    plain = real("menss", complete=True, pooling="pooled")
    adjusted = real("menss", complete=True, pooling="pooled", covariates=["baseline_utility"])
    assert increment(plain, "effect")["mean"] == pytest.approx(-0.002, abs=0.004)
    assert increment(adjusted, "effect")["mean"] == pytest.approx(0.032, abs=0.004)
    assert "unused_baseline" in codes(plain) - codes(adjusted)


@pytest.mark.parametrize("distribution", ["normal", "gamma", "lognormal"])
@pytest.mark.parametrize(
    "name, pooling, points",
    [("menss", "pooled", 92), ("menss", "hierarchical", 92), ("pbs", "hierarchical", 433)],
)
def test_real_trials_converge_with_their_missing_values(name, pooling, points, distribution):
    options = {"pooling": pooling, "cost_distribution": distribution}
    outcome = real(name, covariates=["baseline_utility"], **options)
    assert outcome.result.converged
    assert find(outcome, "fit")[0]["data_points"] == points
    assert near(increment(outcome, "effect"), {"menss": 0.032, "pbs": 0.076}[name], 0.5)


def test_the_overall_shift_weighs_centres_as_the_overall_mean_does():
    table = columns()
    table["centre"] = np.repeat([0, 1], 120)
    table["arm"] = np.repeat([0, 1, 0, 1], [100, 20, 20, 100])
    table["cost"][100:110] = np.nan
    plain, shifted = (
        fit(table, pooling="separate", missing_shift=each) for each in ({}, {"cost": {"1": 400}})
    )
    assert shifted.draws["delta_cost[1]"] - plain.draws["delta_cost[1]"] == pytest.approx(100)
