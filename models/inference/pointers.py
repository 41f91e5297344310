"""The calling convention between the samplers and a compiled density.

`layout` is rows of three integers: the sizes of z and of the kept quantities, then the address,
rows and columns of each data array. A sampler is thus compiled once, for every family.
"""

from dataclasses import field
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from schemas.results import Floats, Ints


def reals(ndim: int = 1) -> Any:
    """Declares a field of a family's `Data`."""
    return field(metadata={"dtype": "float64", "ndim": ndim})


def indices(ndim: int = 1) -> Any:
    return field(metadata={"dtype": "int64", "ndim": ndim})


@intrinsic
def as_pointer(_context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(address), emit


@intrinsic
def _call(_context: Any, address: Any, arrays: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointers = [
            context.make_array(kind)(context, builder, builder.extract_value(arguments[1], at)).data
            for at, kind in enumerate(arrays)
        ]
        function = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers])
        builder.call(builder.inttoptr(arguments[0], function.as_pointer()), pointers)

    return types.void(address, arrays), emit


@numba.njit(cache=True, nogil=True)
def evaluate(address: int, layout: Ints, z: Floats, gradient: Floats, kept: Floats) -> float:
    """Fills `gradient` and `kept`. A C function cannot raise, so one that fails gives NaN."""
    logp = np.full(1, np.nan)
    _call(address, (z, logp, gradient, kept, layout))
    return logp[0]
