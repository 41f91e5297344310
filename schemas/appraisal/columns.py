"""What the columns of a `psa` table mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from schemas.faults import Faults
from schemas.reading.labels import header_key

COST, EFFECT, PARAMETER, HETEROGENEITY = "cost_", "effect_", "param_", "heterogeneity_"
MAX_STRATEGIES = 50
MAX_PARAMETERS = 1000

_LOOSE = re.compile(r"(cost|effect)[\s_.:-]+(\S.*)", re.IGNORECASE)

type Columns = Mapping[str, str | list[str]]


@dataclass(frozen=True)
class Layout:
    """The header that holds each strategy's cost and effect, and each parameter."""

    cost: dict[str, str]
    effect: dict[str, str]
    parameters: dict[str, str]
    heterogeneity: dict[str, str]
    """The between-study SD of a parameter whose own column holds the mean effect."""

    def past_limits(self) -> bool:
        return len(self.cost) > MAX_STRATEGIES or len(self.parameters) > MAX_PARAMETERS

    def roles(self) -> dict[str, str]:
        """Headers under the names that a decision's draws have."""
        parts = {
            COST: self.cost,
            EFFECT: self.effect,
            PARAMETER: self.parameters,
            HETEROGENEITY: self.heterogeneity,
        }
        return {
            prefix + name: header for prefix, part in parts.items() for name, header in part.items()
        }


def _split(role: str) -> tuple[str, str] | None:
    for prefix in (COST, EFFECT, PARAMETER, HETEROGENEITY):
        if role[: len(prefix)].casefold() == prefix and role[len(prefix) :].strip():
            return prefix, role[len(prefix) :].strip()
    return None


def _declared(headers: Sequence[str], columns: Columns, faults: Faults) -> dict[str, list[str]]:
    """The roles that `columns` gives each header; an ignored header has none."""
    known = {header.casefold(): header for header in headers} | {each: each for each in headers}
    declared: dict[str, list[str]] = {}
    for role, named in columns.items():
        if role not in ("parameters", "ignore") and (isinstance(named, list) or not _split(role)):
            faults.add(
                ("columns", role),
                "columns maps cost_<strategy>, effect_<strategy> or param_<name> to one header, "
                'and "parameters" or "ignore" to a list of headers.',
            )
            continue
        for name in [named] if isinstance(named, str) else named:
            header = known.get(name) or known.get(name.strip().casefold())
            if header is None:
                faults.add(("columns", role), f"There is no column {name!r}.", column=name)
                continue
            roles = declared.setdefault(header, [])
            if role != "ignore":
                roles.append(PARAMETER + header if role == "parameters" else role)
    return declared


def _spelt_alike(headers: Sequence[str]) -> dict[str, str]:
    """The roles of pairs such as `Cost Old` and `effect_old`. Alone, `Cost of visit` has none."""
    spellings: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for header in headers:
        if found := _LOOSE.fullmatch(header):
            key = (found[1].casefold() + "_", header_key(found[2]))
            spellings.setdefault(key, []).append((header, found[2]))
    roles: dict[str, str] = {}
    for (prefix, strategy), costs in spellings.items():
        effects = spellings.get((EFFECT, strategy), [])
        if prefix == COST and len(costs) == len(effects) == 1:
            ((cost, name),), ((effect, _),) = costs, effects
            roles |= {cost: COST + name, effect: EFFECT + name}
    return roles


def read_layout(headers: Sequence[str], columns: Columns, faults: Faults) -> Layout:
    declared = _declared(headers, columns, faults)
    exact = {_split(header) for header in headers}
    paired = {name for _, name in filter(None, exact) if {(COST, name), (EFFECT, name)} <= exact}
    settled = declared.keys() | {prefix + name for name in paired for prefix in (COST, EFFECT)}
    alike = _spelt_alike([header for header in headers if header not in settled])
    roles = [(role, it) for it in headers for role in declared.get(it, [alike.get(it, it)])]
    prefixed = {_split(role) for role, _ in roles}
    parts: dict[str, dict[str, str]] = {COST: {}, EFFECT: {}, PARAMETER: {}, HETEROGENEITY: {}}
    for role, header in roles:
        prefix, name = _split(role) or (PARAMETER, role)
        beside_mean = (PARAMETER, name) in prefixed or (header in declared and name in headers)
        if prefix == HETEROGENEITY and not beside_mean:
            if header in declared:
                faults.add(("columns", role), f"There is no parameter {name!r}.", column=header)
            prefix, name = PARAMETER, role
        if name in parts[prefix]:
            faults.add(
                ("psa",),
                f"The columns {parts[prefix][name]!r} and {header!r} both mean {prefix}{name}. "
                'Rename one, or list it in "columns": {"ignore": [...]}.',
                column=header,
            )
        parts[prefix][name] = header
    strategies = _paired(parts, faults)
    if len(parts[PARAMETER]) > MAX_PARAMETERS:
        faults.add(
            ("psa",),
            f"The table has {len(parts[PARAMETER]):,} parameters; the limit is {MAX_PARAMETERS:,}.",
        )
    return Layout(
        {name: parts[COST][name] for name in strategies},
        {name: parts[EFFECT][name] for name in strategies},
        parts[PARAMETER],
        parts[HETEROGENEITY],
    )


def _paired(parts: dict[str, dict[str, str]], faults: Faults) -> list[str]:
    for prefix, other in ((COST, EFFECT), (EFFECT, COST)):
        for name, header in parts[prefix].items():
            if name not in parts[other]:
                faults.add(
                    ("psa",),
                    f"The column {header!r} has no partner {other + name!r}. Add that, or say "
                    f'what it is: "columns": {{"parameters": ["{header}"]}} for a parameter, '
                    f'{{"ignore": ["{header}"]}} to leave it out, or {{"{other}{name}": '
                    '"its header"} to name the partner.',
                    column=header,
                )
    strategies = [name for name in parts[COST] if name in parts[EFFECT]]
    if len(parts[COST].keys() | parts[EFFECT]) < 2:
        faults.add(
            ("psa",),
            "A decision needs two strategies or more, each with the columns cost_<strategy> and "
            f"effect_<strategy>; the table has {len(strategies)}. Name other headers with "
            '"columns": {"cost_A": "...", "effect_A": "..."}. If the table holds differences, add '
            "the comparator as two columns of zeros.",
        )
    if len(strategies) > MAX_STRATEGIES:
        faults.add(
            ("psa",), f"The table has {len(strategies)} strategies; the limit is {MAX_STRATEGIES}."
        )
    return strategies
