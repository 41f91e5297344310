"""Draws as netCDF, laid out as ArviZ expects: a `posterior` group over `chain` and `draw`.

The quantities `d[A]` and `d[B]` become one variable, `d`, with the labels as a coordinate.
"""

import re
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from store.results import StoredDraws

_LABELLED = re.compile(r"(\w+)\[(.*)\]", re.DOTALL)
_NOT_IN_NAMES = re.compile(r"[/\x00-\x1f\x7f]|^\W|\s$")


def write_netcdf(draws: StoredDraws) -> Iterator[bytes]:
    import h5netcdf  # Slow to load, and seldom wanted.

    # HDF5 goes back over what it has written, so the file is finished before it is sent.
    with tempfile.TemporaryFile() as file:
        with h5netcdf.File(file, "w") as root:
            _fill(root.create_group("posterior"), draws)
        file.seek(0)
        while part := file.read(1 << 20):
            yield part


def _families(names: Sequence[str]) -> dict[tuple[str, bool], dict[int, str]]:
    """For each variable's name and whether it has labels: its quantities' places and labels."""
    families: dict[tuple[str, bool], dict[int, str]] = {}
    for place, name in enumerate(names):
        labelled = _LABELLED.fullmatch(name)
        key, label = ((labelled[1], True), labelled[2]) if labelled else ((name, False), "")
        families.setdefault(key, {})[place] = label
    return families


def _storable(text: str) -> str:
    return text.replace("\0", "\ufffd")


def _fill(group: Any, draws: StoredDraws) -> None:
    import h5py

    taken: set[str] = set()

    def free_name(wanted: str) -> str:
        name = stem = _NOT_IN_NAMES.sub("_", wanted[:60]) or "_"
        number = 1
        while name in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name)
        return name

    def dimension(wanted: str, coordinate: np.ndarray) -> str:
        name = free_name(wanted)
        group.dimensions[name] = len(coordinate)
        group.create_variable(name, (name,), coordinate.dtype, data=coordinate)
        return name

    length = draws.count // draws.chains
    sample = (dimension("chain", np.arange(draws.chains)), dimension("draw", np.arange(length)))
    variables = []
    for (wanted, labelled), members in _families(draws.names).items():
        name, axes = free_name(wanted), list(sample)
        if labelled:
            labels = np.array([*map(_storable, members.values())], h5py.string_dtype())
            axes.append(dimension(f"{name}_label", labels))
        variable = group.create_variable(name, tuple(axes), np.float64)
        variable.attrs["long_name"] = _storable(wanted)
        variables.append((variable, list(members) if labelled else next(iter(members))))

    for first, block in draws.blocks():
        stop = first + block.shape[1]
        for chain in range(first // length, (stop - 1) // length + 1):
            origin = chain * length
            start, end = max(first, origin), min(stop, origin + length)
            for variable, places in variables:
                values = block[places, start - first : end - first]
                variable[chain, start - origin : end - origin] = values.T
