"""The quick form of `python -m calibration`."""

import numpy as np
import pytest

from calibration.ranks import LEVEL, QUICK, calibrate, uniformity
from calibration.scenarios import all_scenarios
from models.inference.density import Family
from models.meta_analysis import transport

SCENARIOS = all_scenarios()


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_fast_path_is_calibrated(name):
    found = calibrate(SCENARIOS[name], 30, QUICK)
    assert found.passed, (found.worst(), found.failures)


def test_the_fallback_is_calibrated():
    found = calibrate(
        SCENARIOS["meta_analysis/binomial_two_studies"], 40, QUICK | {"sampler": "nuts"}
    )
    assert found.samplers == {"nuts": 40}
    assert found.passed, found.worst()


def test_a_dropped_jacobian_term_is_caught(monkeypatch):
    right = transport.PLAIN
    planted = Family("tests.inference.planted_error", (right.module, *right.sources))
    monkeypatch.setattr(transport, "PLAIN", planted)
    found = calibrate(SCENARIOS["meta_analysis/binomial"], 60, QUICK)
    assert not found.failures, "the wrong posterior converges, so only calibration can tell"
    assert found.worst()[1] < LEVEL


def test_uniform_ranks_give_uniform_p_values():
    rng = np.random.default_rng(1)
    p = np.array([uniformity(rng.random(60)) for _ in range(2000)])
    assert (p < 0.05).mean() == pytest.approx(0.05, abs=0.015)
