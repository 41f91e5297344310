"""A density counts references in its own way, which must neither leak nor spread."""

import numpy as np
import psutil
import pytest
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from benchmarks.networks import simulate_arms
from models.meta_analysis.design import design_of
from models.meta_analysis.transport import transported_density
from schemas.kinds import check_spec


@pytest.fixture(scope="module")
def density():
    arms = simulate_arms(np.random.default_rng(1), 12, 3, 0.3)
    evidence = check_spec({"kind": "meta_analysis", "data": arms}).data
    return transported_density(design_of(evidence))[0]


def test_every_array_is_freed_and_none_too_soon(density):
    z = np.random.default_rng(2).standard_normal(density.size)
    first = np.hstack(density(z))
    before = psutil.Process().memory_info().rss
    for _ in range(50_000):
        last = density(z)
    assert (np.hstack(last) == first).all()
    # The smallest block is over 64 bytes.
    assert psutil.Process().memory_info().rss - before < 50_000 * 32


def test_other_compiled_code_still_counts_atomically(density):
    """The names must still lead into numba's own small runtime, not into a density."""
    engine = cpu_target.target_context.codegen()._engine
    runtime = rtsys.library.get_pointer_to_function("NRT_MemInfo_data_fast")
    for name in ("NRT_incref", "NRT_decref"):
        assert abs(engine.get_function_address(name) - runtime) < 1024
