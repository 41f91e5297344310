"""A table of arms, read by role."""

from collections.abc import Mapping

import numpy as np

from schemas.frame import Frame
from schemas.reading.labels import header_key
from schemas.results import Bools, Floats

MAX_LABEL = 500


class Columns:
    """Rows that are not `used` belong to excluded studies, and have no faults beyond reading."""

    def __init__(self, frame: Frame, headers: Mapping[str, str]) -> None:
        self.frame = frame
        self.used = np.ones(len(frame), bool)
        self._named = headers
        self._headers: dict[str, str | None] = {}
        self._numbers: dict[str, Floats] = {}

    def has(self, role: str) -> bool:
        """A role that the user named must be there, so its absence is a fault.

        A header that they gave to another role is not this one's, whatever it is called.
        """
        if role in self._named:
            return self.require(role)
        taken = header_key(role) in map(header_key, self._named.values())
        return not taken and self.frame.find(role) is not None and self.require(role)

    def require(self, *roles: str) -> bool:
        for role in (role for role in roles if role not in self._headers):
            self._headers[role] = (self.frame.roles([role], self._named) or {}).get(role)
        return all(self._headers[role] is not None for role in roles)

    def header(self, role: str) -> str:
        return self._headers.get(role) or role

    def given(self, role: str) -> Bools:
        if not self.has(role):
            return np.zeros(len(self.frame), bool)
        return self.frame.filled(self.header(role)) & self.used

    def labels(self, header: str, *, optional: bool = False) -> list[str]:
        """If `optional`, NA and its kin give '' as an empty cell does. "None" is a fair label."""
        labels = self.frame.labels(header, optional=optional)
        too_long = np.array([len(label) > MAX_LABEL for label in labels])
        self.frame.fault(too_long, header, f"{header} is over {MAX_LABEL} characters long.")
        filled = self.frame.filled(header) if optional else ~too_long
        return [
            label if kept or label.casefold() == "none" else ""
            for label, kept in zip(labels, (filled & ~too_long).tolist(), strict=True)
        ]

    def numbers(self, role: str, rows: Bools, *, optional: bool = False) -> Floats:
        """NaN outside `rows`. Inside them an empty cell is a fault, unless `optional`."""
        if not self.has(role):
            return np.full(len(rows), np.nan)
        if role not in self._numbers:
            self._numbers[role] = self.frame.numbers(
                self.header(role), optional=True, counts=role in ("events", "n")
            )
        if not optional:
            self.fault(rows & ~self.given(role), role, "is empty.")
        return np.where(rows, self._numbers[role], np.nan)

    def fault(self, rows: Bools, role: str | None, message: str) -> None:
        """With a role, the message follows the column's header."""
        header = role and self.header(role)
        self.frame.fault(rows & self.used, header, f"{header} {message}" if header else message)
