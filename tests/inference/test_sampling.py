import hashlib
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.networks import assorted_network, simulate_arms
from models import kinds
from models.control import ModelFailure
from models.inference import diagnostics, fast, kernel, pointers
from schemas.kinds import check_spec
from tests.support import ROOT, run_spec


def spec(seed=1, **sampling):
    arms = simulate_arms(np.random.default_rng(0), studies=12, treatments=3, tau=0.4)
    return {"kind": "meta_analysis", "data": arms, "seed": seed, "sampling": sampling}


def assert_same_posterior(one, other):
    for a, b in zip(
        one.result.tables["parameters"], other.result.tables["parameters"], strict=True
    ):
        assert abs(a["mean"] - b["mean"]) < 4.5 * np.hypot(a["mcse"], b["mcse"]), a["name"]


@pytest.mark.parametrize("sampler", ["auto", "nuts"])
def test_the_seed_alone_sets_the_draws(sampler):
    first, again, other = (run_spec(spec(s, sampler=sampler, ess=200)).draws for s in (1, 1, 2))
    assert np.array_equal(first.values, again.values)
    assert not np.array_equal(first.values[:, :100], other.values[:, :100])


def test_every_reported_quantity_meets_the_targets():
    result = run_spec(spec(ess=3000, rhat=1.003)).result
    assert result.converged
    assert result.provenance.sampler == "split_hmc"
    for table in ("effects", "contrasts", "parameters", "studies"):
        for row in result.tables[table]:
            assert row["rhat"] <= 1.003
            assert min(row["ess_bulk"], row["ess_tail"]) >= 3000


def test_min_draws_are_kept():
    outcome = run_spec(spec(min_draws=20_001))
    assert 20_001 <= len(outcome.draws) == outcome.result.provenance.draws < 20_010


def test_nuts_takes_over_from_a_kernel_that_cannot_mix(monkeypatch):
    expected = run_spec(spec())

    def crawling(self, visited, steps):
        return self._geometry._replace(scale=np.full_like(self._geometry.scale, 0.01))

    monkeypatch.setattr(fast.FastChains, "_fitted", crawling)
    outcome = run_spec(spec())
    assert outcome.result.converged
    assert outcome.result.provenance.sampler == "nuts"
    assert_same_posterior(outcome, expected)


def test_a_badly_tuned_kernel_is_slow_but_exact(monkeypatch):
    """Most trajectories then need smaller steps, which tests that choice's reversibility."""
    expected = run_spec(spec(ess=8000))

    def too_wide(self, visited, steps):
        return self._geometry._replace(scale=np.full_like(self._geometry.scale, 1.7))

    monkeypatch.setattr(fast.FastChains, "_fitted", too_wide)
    outcome = run_spec(spec(ess=4000))
    assert outcome.result.provenance.sampler == "split_hmc"
    assert_same_posterior(outcome, expected)
    assert outcome.draws.values.std(axis=1) == pytest.approx(
        expected.draws.values.std(axis=1), rel=0.08
    )


@pytest.fixture
def run_out_of_time(monkeypatch):
    """On a clock that moves only with the bursts of draws."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("models.control.time", clock)

    def tick(stage, _):
        clock.now += stage == "sampling"

    def run(**sampling):
        return kinds.run(check_spec(spec(ess=1_000_000, max_seconds=3, **sampling)), {}, tick)

    return run


def test_a_fit_that_runs_out_of_time_names_a_quantity_and_a_remedy(run_out_of_time):
    with pytest.raises(ModelFailure, match=r"\] has R-hat|tau has R-hat") as failure:
        run_out_of_time()
    assert failure.value.code == "not_converged"
    assert "sampling.max_seconds" in str(failure.value)


def test_an_unconverged_fit_is_returned_only_on_request_and_says_so(run_out_of_time):
    result = run_out_of_time(allow_unconverged=True).result
    assert not result.converged
    assert "not_converged" in [warning.code for warning in result.warnings]


@pytest.mark.parametrize("sampler", ["auto", "nuts"])
def test_progress_can_stop_a_fit(sampler):
    class Cancelled(Exception):
        pass

    reports = []

    def cancel_soon(stage, done):
        reports.append(stage)
        if sum(each.startswith("sampling") for each in reports) == 3:
            raise Cancelled

    with pytest.raises(Cancelled):
        kinds.run(check_spec(spec(ess=1_000_000, sampler=sampler)), {}, cancel_soon)


def test_unseen_inputs_compile_nothing_more():
    kinds.warm("meta_analysis")
    functions = (kernel.advance, pointers.evaluate, diagnostics._summarise)
    before = [list(function.signatures) for function in functions]
    for seed in (1, 12, 24, 32):
        for effects in ("fixed", "random"):
            run_spec(
                {"kind": "meta_analysis", "data": assorted_network(seed)[1], "effects": effects}
            )
    assert [function.signatures for function in functions] == before


def test_another_process_gives_the_same_draws_without_importing_pymc():
    """On a new machine this process is the one that had the model compiled."""
    expected = hashlib.sha256(run_spec(spec()).draws.values).hexdigest()
    script = (
        "import hashlib, sys; from tests.support import run_spec; "
        f"draws = run_spec({spec()!r}).draws.values; "
        "print(hashlib.sha256(draws).hexdigest(), 'pymc' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert printed.split() == [expected, "False"]
