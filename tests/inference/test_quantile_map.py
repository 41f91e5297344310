import numpy as np
import pytest
from scipy import stats

from models.inference.quantile_map import KNOTS, SPACING, fit_quantile_maps, tabulate


@pytest.mark.parametrize(
    "target", [stats.norm(3, 0.01), stats.loggamma(1), stats.logistic(-5, 2), stats.gumbel_r()]
)
def test_knots_fall_on_the_quantiles(target):
    grid, log_density = tabulate(target.logpdf, np.linspace(-60, 50, 12), 0.02)
    value, _, _ = fit_quantile_maps(grid[None], log_density[None])
    central = np.abs(KNOTS) <= 2.5
    z = stats.norm.ppf(target.cdf(value[0, 1:][central]))
    assert z == pytest.approx(KNOTS[central], abs=0.1)


@pytest.mark.parametrize("seed", range(20))
def test_any_density_gives_a_continuous_map_onto_the_whole_line(seed):
    rng = np.random.default_rng(seed)
    grid = np.cumsum(rng.exponential(size=(1, 40)), axis=1)
    value, log_slope, bend = (
        part[0] for part in fit_quantile_maps(grid, 5 * rng.normal(size=(1, 40)))
    )
    ends = value + np.exp(log_slope) * np.expm1(bend * SPACING) / bend
    assert ends[1:-1] == pytest.approx(value[2:], rel=1e-12)
    assert value[0] == value[1]
    assert bend[0] < 0 < bend[-1]
