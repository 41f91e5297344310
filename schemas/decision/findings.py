"""Faults and warnings of a model that is checked once for each strategy and variation."""

from collections.abc import Collection

from schemas.faults import MAX_ALIKE, Faults, InvalidSpec, Loc
from schemas.results import Notice
from schemas.validation.wording import nearest, suggestion


class Findings:
    """What several variations have in common is said once, of the first."""

    def __init__(self) -> None:
        self.faults = Faults()
        self.warnings: list[Notice] = []
        self.context = ""
        self.count = 0
        """Of faults, with repeats: it tells whether one step found any."""
        self._said: set[tuple[Loc | str, str]] = set()

    def fault(self, loc: Loc, message: str, gist: str | None = None) -> None:
        """Faults at one place with the same `gist`, by default their message, are one fault."""
        self.count += 1
        if (loc, gist or message) not in self._said:
            self._said.add((loc, gist or message))
            self.faults.add(loc, self.context + message)

    def adopt(self, loc: Loc, error: InvalidSpec) -> None:
        """The faults of a table or other part that lies at `loc`, with their rows."""
        self.count += 1
        if (loc, str(error)) not in self._said:
            self._said.add((loc, str(error)))
            self.faults.adopt(loc, error)

    def warn(self, code: str, message: str) -> None:
        if (code, message) not in self._said:
            self._said.add((code, message))
            self.warnings.append(Notice(code=code, message=self.context + message))

    def hint(self, name: str, known: Collection[str]) -> str:
        """A likely spelling. Matching is slow, so a spec that is wrong throughout gets none."""
        if self.count > MAX_ALIKE:
            return ""
        spelt = {each.lower(): each for each in known}
        return suggestion(spelt.get(nearest(name, spelt) or ""))

    def member(self, loc: Loc, name: str, known: Collection[str], what: str) -> bool:
        """Whether the name is known. If not, that is a fault."""
        if name not in known:
            hint = self.hint(name, known) or f" Choose from {list(known)[:20]}."
            self.fault(loc, f"There is no {what} {name!r}.{hint if known else ''}")
        return name in known
