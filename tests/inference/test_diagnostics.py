import arviz as az
import numpy as np
import pytest

from models.inference.diagnostics import COLUMNS, summarise, summary_rows


def chains(seed, length=500, correlation=0.0, stay=0.0):
    rng = np.random.default_rng(seed)
    draws = rng.standard_normal((4, length))
    for at in range(1, length):
        moved = correlation * draws[:, at - 1] + draws[:, at]
        draws[:, at] = np.where(rng.random(4) < stay, draws[:, at - 1], moved)
    return draws


CASES = {
    "independent": chains(1),
    "autocorrelated": chains(2, correlation=0.9),
    "antithetic": chains(3, correlation=-0.5),
    "with rejections": chains(4, stay=0.4),
    "one chain apart": chains(5) + np.array([[0], [0], [0], [0.6]]),
    "one chain wider": chains(6) * np.array([[1], [1], [1], [2.5]]),
    "heavy tails": np.sinh(3 * chains(7, correlation=0.3)),
    "far from zero": 1e6 + chains(8),
    "long": chains(9, length=17_000, correlation=0.5),
}


@pytest.mark.parametrize("case", CASES)
def test_summaries_are_arvizs(case):
    draws = CASES[case]
    expected = {
        "mean": draws.mean(),
        "sd": draws.std(ddof=1),
        "median": np.median(draws),
        "lower": np.quantile(draws, 0.025),
        "upper": np.quantile(draws, 0.975),
        "mcse": az.mcse(draws, method="mean"),
        "rhat": az.rhat(draws, method="rank"),
        "ess_bulk": az.ess(draws, method="bulk"),
        "ess_tail": az.ess(draws, method="tail", prob=(0.05, 0.95)),
    }
    found = dict(zip(COLUMNS, summarise(draws[None])[0], strict=True))
    assert found == pytest.approx({name: float(each) for name, each in expected.items()}, rel=1e-5)


def test_stuck_chains_have_no_diagnostics_rather_than_good_ones():
    (row,) = summary_rows(summarise(np.ones((1, 4, 100))))
    assert (row["rhat"], row["ess_bulk"], row["ess_tail"]) == (None, None, None)
