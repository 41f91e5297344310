"""The stored form of draws: Parquet files of a few MB, each a run of whole joint draws.

Format 1 has one float64 column, `value`: the run's draws of the first quantity, then those of the
second, and so on. A column a quantity would cost more in bookkeeping than a small fit takes.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from schemas.results import Floats

FORMAT = 1
CHUNK_VALUES = 1 << 19
_SCHEMA = pa.schema([pa.field("value", pa.float64(), nullable=False)])


def as_arrow(values: np.ndarray) -> pa.Array:
    # `pa.array` would load pandas, which takes longer than most jobs.
    flat = np.ascontiguousarray(values).reshape(-1)
    kind = pa.from_numpy_dtype(flat.dtype)
    return pa.Array.from_buffers(kind, len(flat), [None, pa.py_buffer(flat)])


def encode(values: Floats) -> Iterator[tuple[int, memoryview]]:
    """Each chunk of `values[quantity, draw]`, with the place of its first draw."""
    if not values.size:
        return
    step = max(1, CHUNK_VALUES // len(values))
    for first in range(0, values.shape[1], step):
        block = values[:, first : first + step].astype(np.float64, copy=False)
        file = pa.BufferOutputStream()
        pq.write_table(
            pa.Table.from_arrays([as_arrow(block)], schema=_SCHEMA),
            file,
            compression="none",
            use_dictionary=False,
            write_statistics=False,
            store_schema=False,
        )
        yield first, memoryview(file.getvalue()).cast("B")


def decode(content: bytes, quantities: int) -> Floats:
    table = pq.ParquetFile(pa.BufferReader(content), pre_buffer=False).read(use_threads=False)
    (column,) = table.combine_chunks().column(0).chunks
    values = np.frombuffer(column.buffers()[1], np.float64, len(column), 8 * column.offset)
    return values.reshape(quantities, -1)
