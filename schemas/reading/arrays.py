"""Between Python, NumPy and Arrow.

Arrow's own conversions import pandas, which takes longer than most jobs. That includes those that
it makes of a Python or NumPy argument to a compute function.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from schemas.reading.cells import Text
from schemas.results import Bools


def texts(cells: Sequence[str]) -> Text:
    joined = "".join(cells)
    sizes = map(len, cells if joined.isascii() else map(str.encode, cells))
    offsets = np.zeros(len(cells) + 1, np.int32)
    np.cumsum(np.fromiter(sizes, np.int32, len(cells)), out=offsets[1:])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(joined.encode())]
    return pa.Array.from_buffers(pa.string(), len(cells), buffers)


def word(text: str) -> pa.Scalar:
    return texts([text])[0]


def mask(rows: Bools) -> pa.Array:
    bits = pa.py_buffer(np.packbits(rows, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(rows), [None, bits])


def as_numpy(array: Any, kind: type[np.generic]) -> np.ndarray:
    """A writable copy of an array that has no nulls, cast to `kind`."""
    array = array.cast(pa.from_numpy_dtype(kind))
    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
    return np.concatenate([np.empty(0, kind), *map(np.from_dlpack, filter(len, chunks))])


def flags(array: Any) -> Bools:
    return as_numpy(array, np.uint8).view(bool)
