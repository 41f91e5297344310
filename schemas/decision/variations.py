"""The spec, its scenarios and its subgroups as layers, each of which overrides those below."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from schemas.decision.analyses import Variation
from schemas.decision.findings import Findings
from schemas.decision.functions import FUNCTIONS
from schemas.decision.lookups import LookupTable, read_lookup
from schemas.decision.parameters import FromSource
from schemas.decision.shape import check_shape
from schemas.decision.sources import Source, Supply
from schemas.decision.structure import Node
from schemas.faults import Loc


@dataclass(frozen=True)
class Layer:
    """Sources and lookups are None where they have faults."""

    loc: Loc
    variation: Variation
    sources: Mapping[str, Source | None]
    lookups: Mapping[str, LookupTable | None]

    @property
    def subgroup(self) -> str | None:
        return str(self.loc[1]) if self.loc[:1] == ("subgroups",) else None

    def resolved(self) -> dict[str, Any]:
        """The fields that checking fills in."""
        sources = {name: each.resolved() for name, each in self.sources.items() if each}
        return {"sources": sources, "parameters": self.variation.parameters}

    def changes(self) -> set[Loc]:
        variation = self.variation
        changed: set[Loc] = {
            (field, name)
            for field in ("sources", "parameters", "lookups")
            for name in getattr(variation, field)
        }
        changed |= {(field,) for field in ("model", "severity_weight") if getattr(variation, field)}
        for name, strategy in variation.strategies.items():
            changed |= {("strategies", name, "set", each) for each in strategy.set}
            changed |= {("strategies", name, "model")} if strategy.model else set()
        return changed

    def clashes(self, other: "Layer") -> set[Loc]:
        """What both change. The common model is that of every strategy."""
        own, theirs = self.changes(), other.changes()
        models, their_models = (
            {loc for loc in each if loc == ("model",) or loc[2:] == ("model",)}
            for each in (own, theirs)
        )
        overlap = their_models and ("model",) in models | their_models
        return own & theirs | (models if overlap else set())


def read_layer(
    variation: Variation, loc: Loc, base: Layer | None, supply: Supply, findings: Findings
) -> Layer:
    posted, read = (base.variation.sources, base.sources) if base else ({}, {})
    sources = {
        name: supply.read(source, (*loc, "sources", name), posted.get(name), read.get(name))
        for name, source in variation.sources.items()
    }
    lookups = {}
    for name, lookup in variation.lookups.items():
        if name in FUNCTIONS:
            findings.fault((*loc, "lookups", name), f"{name} is the name of a function.")
        lookups[name] = read_lookup(lookup, (*loc, "lookups", name), findings.faults)
    if variation.model:
        check_shape(variation.model, (*loc, "model"), findings)
    for name, strategy in variation.strategies.items():
        if base:
            findings.member((*loc, "strategies", name), name, base.variation.strategies, "strategy")
        if strategy.model:
            check_shape(strategy.model, (*loc, "strategies", name, "model"), findings)

    # The comparator is fixed here, so that a variation's other reference cannot change its meaning.
    parameters = dict(variation.parameters)
    for name, asked in parameters.items():
        if isinstance(asked, FromSource) and asked.treatment and asked.versus is None:
            source = sources.get(asked.source) or read.get(asked.source)
            versus = source.reference if source else None
            if source and getattr(source.checked.spec, "synthesis", None) == "baseline":
                continue
            parameters[name] = asked.model_copy(update={"versus": versus})
    return Layer(loc, variation.model_copy(update={"parameters": parameters}), sources, lookups)


def topmost(layers: Sequence[Layer], field: str) -> dict[str, Layer]:
    """The layer that decides each name of `sources`, `parameters` or `lookups`."""
    return {name: layer for layer in layers for name in getattr(layer.variation, field)}


def tree_of(layers: Sequence[Layer], strategy: str) -> tuple[Node, Loc] | None:
    """A strategy's own model, from any layer, comes before the common one."""
    for layer in reversed(layers):
        own = layer.variation.strategies.get(strategy)
        if own and own.model:
            return own.model, (*layer.loc, "strategies", strategy, "model")
    for layer in reversed(layers):
        if layer.variation.model:
            return layer.variation.model, (*layer.loc, "model")
    return None
