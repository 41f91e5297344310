"""The forms in which a spec carries a table."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, RootModel, Tag

from schemas.base import Strict


class RowsTable(RootModel[list[dict[str, Any]]]):
    """A list of row objects."""

    root: list[dict[str, Any]] = Field(fail_fast=True)


class CsvTable(Strict):
    csv: str
    """The text of a CSV file with a header."""
    decimal: Literal[".", ","] | None = Field(None, exclude_if=lambda mark: mark is None)
    """The decimal mark. Needed only where no cell shows whether 1,234 is above a thousand."""


def _form(table: Any) -> str | None:
    if isinstance(table, list | RowsTable):
        return "RowsTable"
    if isinstance(table, CsvTable) or (isinstance(table, dict) and "csv" in table):
        return "CsvTable"
    return None


Table = Annotated[
    Annotated[RowsTable, Tag("RowsTable")] | Annotated[CsvTable, Tag("CsvTable")],
    Discriminator(
        _form,
        custom_error_type="table",
        custom_error_message=(
            'A table is a list of row objects or {"csv": "text"}; only `htafit run` takes '
            '{"file": "path"}'
        ),
    ),
]
