"""The compiled density against dense normals, finite differences and quadrature."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.multi_outcome_trials import simulated_spec
from models.multi_outcome.design import design_of
from models.multi_outcome.likelihood import log_likelihood
from models.multi_outcome.transport import transported_density
from schemas.kinds import check_spec
from tests.multi_outcome.specs import by, small
from tests.support import run_spec


@pytest.fixture(scope="module")
def design():
    checked = check_spec(simulated_spec(12, 6, seed=2) | {"treatments": "separate"})
    assert np.diff(checked.data.trials.arm_bounds).max() == 3
    return design_of(checked.spec, checked.data, 1.0)


@pytest.mark.parametrize("cv", [0.0, 0.1, 2.0])
def test_own_mappings_are_integrated_out_exactly(design, cv):
    blocks, outcome = design.blocks, design.trials.outcome
    theta = np.random.default_rng(1).normal(1, 0.5, len(outcome))
    gradient, fitted = np.empty((2, len(theta)))
    deviance = np.empty(len(design.trials.studies))
    total, _ = log_likelihood(blocks, theta, cv, gradient, fitted, deviance)
    expected = 0.0
    for study, (start, end) in enumerate(zip(blocks.bounds, blocks.bounds[1:], strict=False)):
        rows = slice(start[0], end[0])
        precision = blocks.precision[start[1] : end[1]].reshape(end[0] - start[0], -1)
        within, y, mean = np.linalg.inv(precision), blocks.observed[rows], theta[rows]
        alike = (outcome[rows, None] == outcome[rows]) & (outcome[rows] > 0)
        between = cv**2 * np.outer(mean, mean) * alike
        expected += stats.multivariate_normal.logpdf(y, mean, within + between)
        expected -= stats.multivariate_normal.logpdf(y, y, within)
        gain = between @ np.linalg.inv(within + between)
        assert fitted[rows] == pytest.approx(mean + gain @ (y - mean))
        misfit = (y - fitted[rows]) @ precision @ (y - fitted[rows])
        assert deviance[study] == pytest.approx(misfit + np.trace(gain))
    assert total == pytest.approx(expected)


def test_the_gradient_matches_finite_differences(design):
    density = transported_density(design, lambda: None)
    z = np.random.default_rng(1).standard_normal(density.size)
    steps = 1e-6 * np.eye(density.size)
    numeric = [(density(z + step)[0] - density(z - step)[0]) / 2e-6 for step in steps]
    assert density(z)[1] == pytest.approx(numeric, abs=1e-5)


@pytest.mark.parametrize("lower", [0, 0.1])
def test_a_mapping_near_its_bound_matches_quadrature(lower):
    spec = small(
        "study,treatment,outcome,diff,se\n1,T,X,2,0.5\n1,T,Y,0.1,0.4\n",
        effects="fixed",
        mapping="fixed",
        priors={"mappings": {"Y": {"dist": "half_normal", "sd": 1, "lower": lower}}},
        sampling={"ess": 10_000},
    )
    outcome = run_spec(spec)
    d, beta = np.meshgrid(np.linspace(-2, 5, 500), np.arange(lower + 0.002, 5, 0.004))
    errors = stats.multivariate_normal([2, 0.1], [[0.25, 0.12], [0.12, 0.16]])
    mass = errors.pdf(np.dstack([d, beta * d])) * stats.norm.pdf(beta)
    for name, grid in (("effect[X]", d), ("effect[Y]", beta * d), ("mapping[X, Y]", beta)):
        row = by(outcome, "parameters", "name")[name]
        assert row["mean"] == pytest.approx(np.average(grid, weights=mass), abs=4 * row["mcse"])
    inverse = by(outcome, "mappings", "from", "to")["Y", "X"]
    if lower:
        exact = np.average(1 / beta, weights=mass)
        assert inverse["mean"] == pytest.approx(exact, abs=4 * inverse["mcse"])
    else:
        assert inverse["mean"] is None
    assert by(outcome, "effects", "outcome")["X"]["pred_lower"] is None
