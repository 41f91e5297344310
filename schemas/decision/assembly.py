"""From layers of a spec to one checked model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from schemas.decision.cohorts import BRANCH, Constants
from schemas.decision.expression import CLOCKS
from schemas.decision.findings import Findings
from schemas.decision.joint import Dirichlet, MultivariateNormal
from schemas.decision.naming import check_reach, check_site, define
from schemas.decision.parameters import FromSource
from schemas.decision.plan import Arm, Component, Contrast, Input, Model, Timing, place
from schemas.decision.quantities import Quantities
from schemas.decision.scope import Definitions
from schemas.decision.sites import (
    Path,
    Site,
    all_sites,
    cohort_loc,
    nodes,
    timing_sites,
    tree_sites,
)
from schemas.decision.sources import Source
from schemas.decision.variations import Layer, topmost, tree_of
from schemas.distributions import Distribution
from schemas.faults import Loc


def _moved(asked: FromSource, meant: Source | None, found: Source) -> bool:
    relative = (asked.quantity or "").startswith(
        ("d[", "class[", "effect[", "predictive[", "delta_")
    )
    return bool(relative and meant and meant.comparators.isdisjoint(found.comparators))


def _label(name: str, subgroup: str | None) -> str:
    return name if subgroup is None else f"{name}[{subgroup}]"


class Assembly:
    """`layers` start with the spec itself, and end with the subgroup if there is one.

    `varied` names the parameters that a sensitivity analysis will change.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        varied: frozenset[str],
        quantities: Quantities,
        findings: Findings,
    ) -> None:
        self._varied = varied
        self._layers = layers
        self._findings = findings
        self._quantities = quantities
        self._lookups = {
            name: layer.lookups[name] for name, layer in topmost(layers, "lookups").items()
        }
        self._tables = {name: table for name, table in self._lookups.items() if table}
        self._formulas: dict[str, Site] = {}
        self._inputs: dict[str, Input | None] = {}
        self._covariates: dict[str, list[Site]] = {}
        """The formulas in each effect's `at`."""
        self._sets: dict[str, dict[str, Site]] = {
            name: {} for name in layers[0].variation.strategies
        }

    def model(self, weight: float) -> Model | None:
        """None after a fault."""
        findings, earlier = self._findings, self._findings.count
        self._gather()
        set_anywhere = {name for sites in self._sets.values() for name in sites}
        known = self._formulas.keys() | self._inputs.keys() | set_anywhere
        trees = {name: tree_of(self._layers, name) for name in self._sets}
        sites = [site for each in (self._formulas, *self._sets.values()) for site in each.values()]
        for loc, tree in {each[1]: each[0] for each in trees.values() if each}.items():
            sites += all_sites(tree, loc)
        sites += [site for each in self._covariates.values() for site in each]
        for site in sites:
            check_site(site, known, self._lookups, findings)
        computable = findings.count == earlier and len(self._tables) == len(self._lookups)

        common = define(self._formulas, self._tables, findings)
        if common and computable:
            self._check_covariates(common, set_anywhere)
        arms = {name: self._arm(name, frozenset(set_anywhere), computable) for name in self._sets}
        inputs = {name: each for name, each in self._inputs.items() if each}
        sound = {name: arm for name, arm in arms.items() if arm}
        if common is None or len(sound) < len(arms) or len(inputs) < len(self._inputs):
            return None
        severity = [layer.variation.severity_weight for layer in self._layers]
        return Model(
            self._layers[-1].subgroup,
            weight,
            next(each for each in (*reversed(severity), 1.0) if each),
            inputs,
            sound,
            common,
            self._labels(common, inputs, set_anywhere),
        )

    def _gather(self) -> None:
        sources = topmost(self._layers, "sources")
        for name, layer in topmost(self._layers, "parameters").items():
            parameter, loc = layer.variation.parameters[name], (*layer.loc, "parameters", name)
            if isinstance(parameter, Distribution):
                self._inputs[name] = Input(_label(name, layer.subgroup), parameter, parameter.base)
            elif isinstance(parameter, Dirichlet | MultivariateNormal):
                for each in parameter.expected():
                    origin = Component(_label(name, layer.subgroup), parameter, each)
                    label = _label(f"{name}.{each}", layer.subgroup)
                    self._inputs[f"{name}.{each}"] = Input(label, origin)
            elif isinstance(parameter, FromSource):
                self._inputs[name] = None
                if not self._findings.member((*loc, "source"), parameter.source, sources, "source"):
                    continue
                owner = sources[parameter.source]
                source = owner.sources[parameter.source]
                meant = {**self._layers[0].sources, **layer.sources}.get(parameter.source)
                if source and _moved(parameter, meant, source):
                    self._findings.fault(
                        (*owner.loc, "sources", parameter.source),
                        f"This has another reference or control, so {parameter.quantity}, which "
                        f"{name} takes, would be another comparison. Keep it, or give {name} anew.",
                    )
                stream = _label(parameter.source, owner.subgroup)
                found = source and self._quantities.find(parameter, source, stream, loc)
                if found:
                    label = _label(name, layer.subgroup or owner.subgroup)
                    self._inputs[name] = Input(label, found, parameter.base)
                    if isinstance(found, Contrast):
                        self._add_slopes(name, found, layer.subgroup or owner.subgroup, loc)
            else:
                self._formulas[name] = Site(loc, parameter)
        for layer in self._layers:
            for strategy, own in layer.variation.strategies.items():
                loc = (*layer.loc, "strategies", strategy, "set")
                sites = {name: Site((*loc, name), each) for name, each in own.set.items()}
                self._sets.get(strategy, {}).update(sites)

    def _add_slopes(self, name: str, contrast: Contrast, subgroup: str | None, loc: Loc) -> None:
        """An average over covariates rests on their slopes, so these are parameters too."""
        for slope in contrast.slopes:
            if slope.formula is not None:
                site = Site((*loc, "at", slope.regressor.name), slope.formula)
                self._covariates.setdefault(name, []).append(site)
                continue
            own = f"{name}.beta[{slope.regressor.name}]"
            origin = replace(contrast, summary="mean", study=None, weights=slope.weights, slopes=())
            self._inputs[own] = Input(_label(own, subgroup), origin)

    def _check_covariates(self, common: Definitions, set_anywhere: set[str]) -> None:
        varying = {name for name, each in self._inputs.items() if each and each.heterogeneous}
        varying |= CLOCKS | set_anywhere | self._covariates.keys()
        for site in (site for sites in self._covariates.values() for site in sites):
            for name in sorted(common.reach([site.formula]) & varying):
                self._findings.fault(
                    site.loc,
                    f"A covariate cannot rest on {name}: it has one value in a draw, for all "
                    "strategies and times, and comes before the effects that it modifies.",
                )

    def _arm(self, strategy: str, set_anywhere: frozenset[str], computable: bool) -> Arm | None:
        findings, earlier = self._findings, self._findings.count
        own, found = self._sets[strategy], tree_of(self._layers, strategy)
        if found is None:
            findings.fault(("model",), "Give a model: one for all, or one in every strategy.")
            return None
        tree, root = found
        definitions = define(self._formulas | own, self._tables, findings)
        if definitions is None:
            return None
        unset = set_anywhere - definitions.formulas.keys() - self._inputs.keys()
        uses = frozenset[str]().union(
            *(
                check_reach(site, definitions, unset, strategy, findings)
                for site in all_sites(tree, root)
            )
        )
        if findings.count > earlier or not computable:
            return None

        for name in (uses - own.keys()) & self._covariates.keys():
            uses |= definitions.reach(site.formula for site in self._covariates[name])
        uncertain = self._inputs.keys() - own.keys()
        constants = Constants(strategy, definitions, uncertain, self._varied, findings)
        timings: dict[Path, Timing] = {}
        settled = frozenset[str]()
        for node, loc, path in nodes(tree, root):
            where, before = place(strategy, path), findings.count
            if node.branches:
                shares = {label: branch.p for label, branch in node.labelled().items()}
                constants.check_shares(constants.scope, shares, BRANCH, (*loc, "branches"), where)
            if findings.count == before:
                constants.check_finite(constants.scope, tree_sites(node, loc), where)
            if node.cohort:
                timing = constants.settle(node.cohort, cohort_loc(node, loc), path)
                timings |= {path: timing} if timing else {}
                settled |= definitions.reach(site.formula for site in timing_sites(node.cohort, ()))
        if findings.count > earlier:
            return None
        return Arm(tree, definitions, frozenset(own), uses, timings, settled)

    def _labels(
        self, common: Definitions, inputs: Mapping[str, Input], set_anywhere: set[str]
    ) -> dict[str, str]:
        top = self._layers[-1]
        labels = {name: each.label for name, each in inputs.items()}
        particular = {name for name, label in labels.items() if label != name}
        particular |= top.variation.parameters.keys()
        varying = CLOCKS | set_anywhere | {name for name in inputs if inputs[name].heterogeneous}
        for name, sites in self._covariates.items():
            behind = common.reach(site.formula for site in sites)
            if top.subgroup and (top.lookups or not particular.isdisjoint(behind)):
                parts = [each for each in inputs if each == name or each.startswith(f"{name}.")]
                labels |= {each: _label(each, top.subgroup) for each in parts}
                particular.update(parts)
        for name, uses in common.uses.items():
            if varying.isdisjoint(uses):
                own = top.lookups or not particular.isdisjoint(uses)
                labels[name] = _label(name, top.subgroup if own else None)
        return labels
