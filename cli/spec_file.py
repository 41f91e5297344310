"""Reading a spec from disk, with the tables that it names as files."""

from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from jobs import documents
from schemas.faults import Fault, Faults, InvalidSpec, Loc
from schemas.tables import CsvTable

TABLE_OPTIONS = CsvTable.model_fields.keys() - {"csv"}
# Given every code page, a few accents in a table of numbers are usually guessed wrong.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


def read_spec(path: Path) -> tuple[Any, dict[Loc, str]]:
    """The spec with each `{"file": ...}` turned into `{"csv": ...}`, and the file at each place."""
    try:
        document, _ = documents.parse(path.read_bytes())
    except OSError as error:
        raise InvalidSpec([Fault(loc=(), message=f"Cannot read it: {error.strerror}.")]) from None
    faults = Faults()
    files: dict[Loc, str] = {}

    def inline(value: Any, loc: Loc) -> Any:
        # A list is a table's rows or a model's branches, where "file" is the user's own word.
        if not isinstance(value, dict):
            return value
        options = {key: part for key, part in value.items() if key != "file"}
        if not isinstance(value.get("file"), str) or not options.keys() <= TABLE_OPTIONS:
            return {key: inline(part, (*loc, key)) for key, part in value.items()}
        files[loc] = value["file"]
        try:
            return {"csv": _text(path.parent / value["file"]), **options}
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            faults.add((*loc, "file"), f"Cannot read {path.parent / value['file']}: {cause}.")
            return value

    document = inline(document, ())
    faults.raise_if_any()
    return document, files


def _text(path: Path) -> str:
    best = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS).best()
    if best is None:
        raise ValueError("it is not text in a known encoding; save it as CSV UTF-8")
    return str(best)
