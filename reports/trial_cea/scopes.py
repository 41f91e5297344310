"""The populations of a trial's result, and their draws."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from reports.economics import VALUES_READ, Choice
from reports.stored import Stored, distinct, grouped
from schemas.results import Row
from schemas.trial_cea.scopes import Scope


class Place(NamedTuple):
    scope: Any
    centre: str | None = None
    subgroup: str | None = None

    @property
    def label(self) -> str:
        return {
            "overall": "Overall",
            "centre": str(self.centre),
            "new_centre": f"{self.centre} (predicted)" if self.centre else "A new centre",
            "subgroup": f"Subgroup: {self.subgroup}",
        }[self.scope]

    def rows(self, stored: Stored, table: str, **where: Any) -> list[Row]:
        return stored.rows(table, **self._asdict(), **where)


OVERALL = Place("overall")


def places(stored: Stored) -> list[Place]:
    return [Place(*key) for key in grouped(stored.rows("increments"), *Place._fields)]


def sign(stored: Stored) -> int:
    return 1 if stored.spec["better"] == "higher" else -1


def effect_title(stored: Stored) -> str:
    return "Incremental effect" if sign(stored) > 0 else "Effect avoided"


def choices(stored: Stored, wanted: Sequence[Place] = (OVERALL,)) -> list[Choice]:
    """The control comes first, and more effect is better."""
    arms = [distinct(place.rows(stored, "net_benefit"), "arm") for place in wanted]
    names = [
        Scope(place.scope, place.centre or place.subgroup, ()).name(quantity, arm)
        for place, own in zip(wanted, arms, strict=True)
        for quantity in ("cost", "effect")
        for arm in own
    ]
    values = stored.columns(names, VALUES_READ // len(names))
    blocks = np.split(values, np.cumsum([2 * len(own) for own in arms])[:-1])
    found = []
    for place, own, block in zip(wanted, arms, blocks, strict=True):
        cost, effect = np.pad(block.reshape(2, len(own), -1), ((0, 0), (1, 0), (0, 0)))
        tables = place.rows(stored, "ceac"), place.rows(stored, "evpi")
        found.append(Choice([stored.spec["control"], *own], cost, sign(stored) * effect, *tables))
    return found
