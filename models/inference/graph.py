"""From a family's PyMC model and change of variables to one numba function.

A family's `build(z, data)` gets symbolic inputs and returns a `Transported`. The density of z is
the model's own, at the transported values, times the Jacobian. Imported only to compile.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from importlib import import_module
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace, rewrite_graph

from models.inference.counting import count_plainly
from models.inference.pointers import as_pointer
from models.inference.quantile_map import FIRST_KNOT, KNOTS, SPACING

type Tensor = Any


@dataclass(frozen=True)
class Transported:
    model: pm.Model
    """With no transforms of its own."""
    values: dict[str, Tensor]
    """Each free variable, as a one-to-one function of z."""
    log_jacobian: Tensor
    """Up to a constant."""
    kept: list[Tensor]
    """Vectors to record at every draw, in terms of the model's variables."""


def locate(z: Tensor) -> tuple[Tensor, Tensor]:
    """The piece of a quantile map that holds z, and z's distance from that piece's origin."""
    above = pt.floor((z - FIRST_KNOT) / SPACING).astype("int64") + 1
    piece = pt.clip(pytensor.gradient.disconnected_grad(above), 0, len(KNOTS))
    return piece, z - (FIRST_KNOT + SPACING * pt.maximum(piece - 1, 0))


def apply_quantile_map(
    value: Tensor, log_slope: Tensor, bend: Tensor, distance: Tensor
) -> tuple[Tensor, Tensor]:
    """x and log dx/dz, from the coefficients of z's piece; see `quantile_map.py`."""
    return (
        value + pt.exp(log_slope) * pt.expm1(bend * distance) / bend,
        log_slope + bend * distance,
    )


def entry_point(module: str) -> Callable[..., None]:
    """A function for numba to compile, in the convention of `pointers.py`."""
    family = import_module(module)
    declared = fields(family.Data)
    inputs = {
        field.name: pt.tensor(
            field.name, dtype=field.metadata["dtype"], shape=(None,) * field.metadata["ndim"]
        )
        for field in declared
    }
    z = pt.dvector("z")
    function = pytensor.function(
        [z, *inputs.values()],
        _outputs(family.build(z, family.Data(**inputs)), z),
        mode="NUMBA",
        on_unused_input="ignore",
    )

    def view(row: int, dtype: str, ndim: int) -> str:
        shape = ", ".join(f"layout[{3 * row + axis}]" for axis in range(1, ndim + 1))
        return f"carray(as_pointer(layout[{3 * row}]), ({shape},), np.{dtype})"

    # numba cannot build an argument list in a loop, so the call is written out.
    arrays = ", ".join(view(row, **field.metadata) for row, field in enumerate(declared, 1))
    source = f"""
def call(module, z, logp, gradient, kept, layout):
    count_plainly()
    outputs = function(carray(z, (layout[0],)), {arrays})
    if outputs[2].size == layout[1]:
        logp[0] = outputs[0].item()
        for at in range(layout[0]):
            gradient[at] = outputs[1][at]
        for at in range(layout[1]):
            kept[at] = outputs[2][at]
"""
    scope = {
        "function": function.vm.jit_fn,  # Undocumented, hence the bound on PyTensor's version.
        "carray": numba.carray,
        "as_pointer": as_pointer,
        "count_plainly": count_plainly,
        "np": np,
    }
    exec(source, scope)
    return scope["call"]


def _outputs(transported: Transported, z: Tensor) -> list[Tensor]:
    model = transported.model
    kept = model.replace_rvs_by_values([pt.concatenate(transported.kept)])[0]
    values = {variable: transported.values[variable.name] for variable in model.value_vars}
    logp, kept = graph_replace([model.logp(), kept], values, strict=False)
    logp, kept = rewrite_graph(
        [logp + transported.log_jacobian, kept],
        include=["canonicalize", "stabilize", "local_remove_check_parameter"],
    )
    return [logp, pt.grad(logp, z), kept]
