"""A family's log density as a C function: compiled once, then loaded without PyMC.

Sizes and priors are data, so one compilation serves every request. numba keeps the machine code
on disk under a digest of the family's source.

It is built in a process of its own. One that has built it keeps earlier, less optimised copies of
its parts, which round differently, so its draws would differ from all others' in the last bit.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from numba import types
from numba.extending import overload

from models import CACHE_DIR
from models.inference.pointers import evaluate
from models.versions import digest
from schemas.results import Floats, Ints

_DOUBLES = types.CPointer(types.float64)
_SIGNATURE = types.void(_DOUBLES, _DOUBLES, _DOUBLES, _DOUBLES, types.CPointer(types.int64))


@dataclass(frozen=True)
class Family:
    """`module` defines `Data`, a dataclass of arrays, and `build(z, data)`; see `graph.py`."""

    module: str
    sources: tuple[str, ...] = ()
    """Other modules whose code ends up in the graph."""


class Density:
    """A family's compiled density, bound to one request's data."""

    def __init__(self, family: Family, data: Any, *, size: int, kept: int) -> None:
        self.size, self.kept = size, kept
        self.address: int = compiled(family).address
        # Held here because `layout` has only their addresses.
        self._arrays = [
            np.ascontiguousarray(getattr(data, field.name), field.metadata["dtype"])
            for field in fields(data)
        ]
        rows = [(array.ctypes.data, array.shape[0], array.shape[-1]) for array in self._arrays]
        self.layout: Ints = np.array([(size, kept, 0), *rows], np.int64).ravel()

    def __call__(self, z: Floats) -> tuple[float, Floats, Floats]:
        """The log density at `z`, its gradient, and the quantities that the family keeps."""
        gradient, kept = np.empty(self.size), np.empty(self.kept)
        position = np.array(z, np.float64).reshape(self.size)
        return evaluate(self.address, self.layout, position, gradient, kept), gradient, kept


class _NotBuilt(Exception):
    """The cache lacks the family, and this process is not the one to build it."""


_is_builder = False


def _graph(module: str, *pointers: Any) -> None:
    """Stands for the family's PyTensor graph, which is built when numba first needs its type."""
    raise NotImplementedError("only compiled code calls this")


@overload(_graph, prefer_literal=True)
def _build_graph(module, z, logp, gradient, kept, layout):  # type: ignore[no-untyped-def]
    if not isinstance(module, types.StringLiteral):
        return None
    if not _is_builder:
        raise _NotBuilt
    from models.inference.graph import entry_point

    return entry_point(module.literal_value)


@cache
def compiled(family: Family) -> Any:
    CACHE_DIR.mkdir(parents=True, exist_ok=True)
    # Workers that start together build it once.
    with FileLock(CACHE_DIR / f"{family.module}.lock"):
        try:
            return _load_or_build(family)
        except _NotBuilt:
            script = f"from {__name__} import _build; _build()"
            built = subprocess.run(
                [sys.executable, "-P", "-c", script, family.module, *family.sources],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            if built.returncode:
                raise RuntimeError(f"{family.module} did not compile:\n{built.stderr}") from None
            return _load_or_build(family)


def _build() -> None:
    global _is_builder
    _is_builder = True
    _load_or_build(Family(sys.argv[1], tuple(sys.argv[2:])))


def _load_or_build(family: Family) -> Any:
    module = family.module

    def density(z: Any, logp: Any, gradient: Any, kept: Any, layout: Any) -> None:
        _graph(module, z, logp, gradient, kept, layout)

    shared = (__name__, *(f"{__package__}.{name}" for name in ("counting", "graph", "pointers")))
    key = digest(map(_source_of, (module, *family.sources, *shared)))[:16]
    # numba names its cache file after the function, and does not see changes in other files.
    density.__qualname__ = f"density_{key}"
    build: Callable[..., Any] = numba.cfunc(_SIGNATURE, cache=True, error_model="numpy")
    return build(density)


def _source_of(module: str) -> Path:
    spec = find_spec(module)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin)
