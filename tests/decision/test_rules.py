import numpy as np
import pytest
from scipy.special import ndtr

from models.decision.rules import rules_for


def averaged(function, axes, rule, draws=1000):
    normal, weights = rule.place(axes, draws, np.random.default_rng(0))
    return (function(normal) * weights).sum(axis=0)


@pytest.mark.parametrize("axes", [2, 3, 7])
def test_a_smooth_model_takes_few_points_and_is_exact_for_a_cubic(axes):
    cheapest = rules_for(axes)[0]
    assert cheapest.points < 30
    cubic = averaged(lambda z: (1 + z[0] + z[-1]) ** 3, axes, cheapest)
    assert cubic == pytest.approx(7, abs=1e-9)


@pytest.mark.parametrize("axes", [1, 2, 3, 7, 8])
def test_every_rule_is_unbiased(axes):
    for rule in rules_for(axes):
        for function, truth in (
            (lambda z: np.exp(z[0]), np.exp(0.5)),
            (lambda z: abs(z[-1]), (2 / np.pi) ** 0.5),
            (lambda z: z[-1] > 0.5, ndtr(-0.5)),
        ):
            found = averaged(function, axes, rule, max(100, 80_000 // rule.points))
            assert abs(found.mean() - truth) < 4 * found.std() / len(found) ** 0.5 + 1e-5
