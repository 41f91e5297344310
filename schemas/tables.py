"""The forms in which a spec carries a table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Discriminator, Field, RootModel, Tag

from schemas.base import Strict

DATASET_NAME = r"^[^\x00-\x1f\x7f/]{1,100}$"
MAX_VERSION = 2**31 - 1

type Mark = Literal[".", ","]


def _unset(value: Any) -> bool:
    return value is None


class RowsTable(RootModel[list[dict[str, Any]]]):
    """A list of row objects."""

    root: list[dict[str, Any]] = Field(fail_fast=True)


class CsvTable(Strict):
    csv: str
    """The text of a CSV file with a header, or of a WinBUGS listing."""
    decimal: Mark | None = Field(None, exclude_if=_unset)
    """The decimal mark. Needed only where no cell shows whether 1,234 is above a thousand."""


class SheetTable(Strict):
    cells: list[list[Any]] = Field(fail_fast=True)
    """A worksheet from its first row on, header included; null is an empty cell."""
    decimal: Mark | None = Field(None, exclude_if=_unset)
    """The decimal mark of numbers that the sheet holds as text."""


class DatasetTable(Strict):
    dataset: str = Field(pattern=DATASET_NAME)
    version: int | None = Field(None, ge=1, le=MAX_VERSION, exclude_if=_unset)
    """By default the latest."""
    sheet: str | None = Field(None, max_length=200, exclude_if=_unset)
    """Needed if the dataset is a workbook with several tables."""
    decimal: Mark | None = Field(None, exclude_if=_unset)


type FileTable = CsvTable | SheetTable
type FindDataset = Callable[[DatasetTable], FileTable]
"""Raises `ValueError`, with a message for the user, if there is no such table."""

_find_dataset: ContextVar[FindDataset | None] = ContextVar("find_dataset", default=None)


@contextmanager
def datasets_from(find: FindDataset) -> Iterator[None]:
    """While this lasts, parsing a spec puts each dataset's content in the place of its name."""
    token = _find_dataset.set(find)
    try:
        yield
    finally:
        _find_dataset.reset(token)


def _content(named: DatasetTable) -> FileTable:
    find = _find_dataset.get()
    if find is None:
        raise ValueError(f"There is no dataset {named.dataset!r}.")
    return find(named)


_KEYS = {"csv": CsvTable, "cells": SheetTable, "dataset": DatasetTable}


def _form(table: Any) -> str | None:
    if isinstance(table, list):
        return "RowsTable"
    if isinstance(table, dict):
        return next((form.__name__ for key, form in _KEYS.items() if key in table), None)
    return type(table).__name__ if isinstance(table, (RowsTable, *_KEYS.values())) else None


Table = Annotated[
    Annotated[RowsTable, Tag("RowsTable")]
    | Annotated[CsvTable, Tag("CsvTable")]
    | Annotated[SheetTable, Tag("SheetTable")]
    | Annotated[DatasetTable, AfterValidator(_content), Tag("DatasetTable")],
    Discriminator(
        _form,
        custom_error_type="table",
        custom_error_message=(
            'A table is a list of row objects, {"csv": "text"} or {"dataset": "name"}; only '
            '`htafit run` takes {"file": "path"}. To a server, send the file with PUT '
            "/v1/datasets/NAME, and name that"
        ),
    ),
]
