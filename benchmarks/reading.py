"""Reading and checking large tables, against Arrow's CSV reader and a plain NumPy check.

python -m benchmarks.reading [ROWS]. The tables are simulated. Times are CPU seconds, the least of
three, with one thread on both sides.
"""

import io
import sys
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv

from schemas.datasets import check_upload
from schemas.faults import InvalidSpec
from schemas.kinds import check_spec
from schemas.reading.files import open_file
from schemas.reading.workbook import MAX_UNPACKED_BYTES


def cpu_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(3))


def as_csv(columns: dict[str, np.ndarray]) -> bytes:
    file = io.BytesIO()
    options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    pyarrow.csv.write_csv(pa.table(columns), file, options)
    return file.getvalue()


def psa(rng: np.random.Generator, rows: int) -> bytes:
    means = {"cost_A": 900, "cost_B": 2100, "effect_A": 5, "effect_B": 5.1, "p": 0.3, "rr": 0.8}
    return as_csv({name: rng.gamma(50, mean / 50, rows).round(6) for name, mean in means.items()})


def trial(rng: np.random.Generator, rows: int) -> bytes:
    centres = np.array([f"Centre {number}" for number in range(20)])
    return as_csv(
        {
            "centre": rng.choice(centres, rows),
            "arm": rng.choice(np.array(["usual", "new"]), rows),
            "cost": rng.gamma(4, 500, rows).round(2),
            "effect": rng.normal(0.7, 0.1, rows).round(4),
        }
    )


def survey(rng: np.random.Generator, rows: int) -> bytes:
    levels = rng.integers(1, 4, (rows, 5))
    levels[:, 0] += levels.sum(axis=1) == 5  # Full health is never valued.
    value = (1.3 - 0.09 * levels.sum(axis=1) + rng.normal(0, 0.1, rows)).clip(-1, 1).round(3)
    state = levels @ 10 ** np.arange(5)
    return as_csv({"respondent": np.arange(rows) // 20, "state": state, "value": value})


def baseline(content: bytes, delimiter: str = ",", decimal: str = ".") -> None:
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=delimiter),
        pyarrow.csv.ConvertOptions(decimal_point=decimal),
    )
    for column in table.columns:
        if pa.types.is_string(column.type):
            assert len(column.unique()) > 1
        else:
            assert np.isfinite(column.to_numpy()).all()


def through_htafit(content: bytes, spec: Callable[[dict], dict]) -> None:
    """From a file's bytes to the arrays that a model is run on, with every check."""
    check_spec(spec({"csv": open_file(content)}))


def oversized_workbook() -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
        with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
            for _ in range(MAX_UNPACKED_BYTES // 2**20 + 1):
                sheet.write(b" " * 2**20)
    return file.getvalue()


def refuse(content: bytes) -> None:
    with suppress(InvalidSpec):
        check_upload(content, None, None)
        raise AssertionError("The workbook was accepted.")


def main(rows: int) -> None:
    rng = np.random.default_rng(1)
    draws = psa(rng, rows)
    european = draws.translate(bytes.maketrans(b",.", b";,"))

    def decision(table: dict) -> dict:
        return {"kind": "decision", "psa": table}

    def trial_cea(table: dict) -> dict:
        return {"kind": "trial_cea", "data": table, "control": "usual"}

    def valuation(table: dict) -> dict:
        return {"kind": "valuation", "data": table, "system": "EQ-5D-3L"}

    cases = [
        ("psa", draws, decision, ()),
        ("psa, Windows line ends", draws.replace(b"\n", b"\r\n"), decision, ()),
        ("psa, European Excel", european.replace(b"\n", b"\r\n"), decision, ";,"),
        ("trial_cea", trial(rng, rows), trial_cea, ()),
        ("valuation", survey(rng, rows), valuation, ()),
    ]
    print(f"{rows:,} rows\n{'table':<26}{'MB':>6}{'baseline':>10}{'htafit':>8}{'ratio':>7}")
    for name, content, spec, dialect in cases:
        plain = cpu_seconds(partial(baseline, content, *dialect))
        ours = cpu_seconds(partial(through_htafit, content, spec))
        print(f"{name:<26}{len(content) / 1e6:>6.0f}{plain:>10.2f}{ours:>8.2f}{ours / plain:>7.1f}")
    packed = oversized_workbook()
    seconds = cpu_seconds(partial(refuse, packed))
    print(
        f"An xlsx of {len(packed) / 1e6:.1f} MB past the limit: refused in {seconds * 1e3:.1f} ms"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
