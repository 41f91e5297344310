"""Draws as files, made a stored chunk at a time."""

import io
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from starlette.exceptions import HTTPException

from service.netcdf import write_netcdf
from service.table_csv import csv_lines
from store.chunks import as_arrow
from store.results import StoredDraws

type Writer = Callable[[StoredDraws], Iterator[bytes]]


def _schema(draws: StoredDraws) -> pa.Schema:
    """Independent draws get no index columns, so that they can be posted as a `psa` table."""
    index = [("chain", pa.int64()), ("draw", pa.int64())] if draws.chains > 1 else []
    return pa.schema([*index, *((name, pa.float64()) for name in draws.names)])


def _tables(draws: StoredDraws) -> Iterator[pa.Table]:
    schema = _schema(draws)
    for first, block in draws.blocks():
        places = np.arange(first, first + block.shape[1], dtype=np.int64)
        index = np.divmod(places, draws.count // draws.chains) if draws.chains > 1 else ()
        yield pa.Table.from_arrays([as_arrow(each) for each in (*index, *block)], schema=schema)


def write_csv(draws: StoredDraws) -> Iterator[bytes]:
    yield csv_lines([_schema(draws).names]).removesuffix(b"\r\n") + b"\n"
    for table in _tables(draws):
        file = io.BytesIO()
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
        yield file.getvalue()


def write_parquet(draws: StoredDraws) -> Iterator[bytes]:
    file = io.BytesIO()

    def drain() -> bytes:
        # Arrow counts the bytes that it has written, and never asks the file where it is.
        written = file.getvalue()
        file.seek(0)
        file.truncate()
        return written

    with pq.ParquetWriter(file, _schema(draws), use_dictionary=False) as writer:
        for table in _tables(draws):
            writer.write_table(table)
            yield drain()
    yield drain()


def _unless_empty(write: Writer) -> Writer:
    """It refuses when it is called, before any of the answer has been sent."""

    def checked(draws: StoredDraws) -> Iterator[bytes]:
        if not draws.names:
            raise HTTPException(
                404, "The job has no draws of its own. Each job that its tables list has them."
            )
        return write(draws)

    return checked


FORMATS = {
    "csv": ("text/csv", _unless_empty(write_csv)),
    "parquet": ("application/vnd.apache.parquet", _unless_empty(write_parquet)),
    "nc": ("application/x-netcdf", _unless_empty(write_netcdf)),
}
