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


def _chunks(array: Any) -> list[pa.Array]:
    return list(filter(len, array.chunks if isinstance(array, pa.ChunkedArray) else [array]))


def _bytes_of(chunk: pa.Array) -> np.ndarray:
    return np.frombuffer(chunk.buffers()[2] or b"", np.uint8)


def may_hold(text: Text, sign: str) -> bool:
    """False only if no cell has this ASCII sign. Much faster than looking cell by cell."""
    return any((_bytes_of(chunk) == ord(sign)).any() for chunk in _chunks(text))


def commas_as_points(text: Text) -> Text:
    def swapped(chunk: pa.Array) -> pa.Array:
        content = _bytes_of(chunk)
        content = content + (content == ord(",")) * np.uint8(ord(".") - ord(","))
        buffers = [*chunk.buffers()[:2], pa.py_buffer(content)]
        return pa.Array.from_buffers(pa.string(), len(chunk), buffers, offset=chunk.offset)

    return pa.chunked_array(list(map(swapped, _chunks(text))), pa.string())


def as_numpy(array: Any, kind: type[np.generic]) -> np.ndarray:
    """A writable copy of an array that has no nulls, cast to `kind`."""
    chunks = _chunks(array.cast(pa.from_numpy_dtype(kind)))
    return np.concatenate([np.empty(0, kind), *map(np.from_dlpack, chunks)])


def flags(array: Any) -> Bools:
    return as_numpy(array, np.uint8).view(bool)
