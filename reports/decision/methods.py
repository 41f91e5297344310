"""How a decision was modelled and valued."""

from collections.abc import Iterator
from typing import Any

from reports.grids import Grid
from reports.kinds import Methods
from reports.stored import Stored
from reports.wording import counted, described, listed, number

_DETAILS = {
    "parameters": ("Parameters", "Definition"),
    "strategies": ("Strategies", "What it sets"),
    "scenarios": ("Scenarios", "What it changes"),
    "subgroups": ("Subgroups", "Weight, and what it changes"),
    "evppi": ("Groups for EVPPI", "Parameters"),
    "evsi": ("Studies for EVSI", "Design"),
}


def methods(stored: Stored) -> Methods:
    spec, draws = stored.spec, stored.result.provenance.draws
    strategies = counted(len(stored.rows("strategies")), "strategy", "strategies")
    if spec.get("strategies"):
        first = (
            f"The model below was run for {strategies} over {draws:,} joint draws of its "
            "parameters. Distributions are given by the arguments named, never by a precision. The "
            "base case takes each at its mean unless it has a base value."
        )
        if spec.get("severity_weight") not in (None, 1):
            first += f" Every effect was multiplied by {spec['severity_weight']}."
    else:
        first = f"Costs and effects of {strategies} were supplied as {draws:,} joint draws."
    paragraphs = [
        first,
        *_sources(spec),
        "Strategies were ordered by expected cost; dominated and extendedly dominated ones were "
        "set aside before ICERs were taken. The optimal strategy has the highest expected net "
        "benefit, and strategies tied in a draw share it equally.",
    ]
    equations = [
        "NB(s, θ) = threshold × effect(s, θ) − cost(s, θ)",
        "EVPI = E[maxₛ NB(s, θ)] − maxₛ E[NB(s, θ)]",
    ]
    if stored.has("evppi"):
        paragraphs.append(
            "EVPPI was estimated by regressing incremental costs and effects on each group of "
            "parameters φ, with the variance that noise adds to the fitted values taken out."
        )
        equations.append("EVPPI(φ) = E[maxₛ E[NB | φ]] − maxₛ E[NB]")
    if stored.has("evsi"):
        paragraphs.append(
            "EVSI was estimated by simulating a study X for each draw and regressing on its data. "
            "Standard errors are Monte Carlo errors, from batches of draws."
        )
        equations.append("EVSI(n) = E[maxₛ E[NB | X(n)]] − maxₛ E[NB]")
        equations.append("ENBS(n) = uptake × population after the delay × EVSI(n) − cost(n)")
    if population := spec.get("population"):
        paragraphs.append(
            f"Population values are for {number(population['per_year'])} people a year over "
            f"{number(population['years'])} years, discounted at {100 * population['discount']:g}% "
            "a year from year 0."
        )
    return Methods(paragraphs, equations, list(_grids(spec)))


def _sources(spec: dict[str, Any]) -> Iterator[str]:
    for name, source in (spec.get("sources") or {}).items():
        if "kind" not in source:
            yield f"The source “{name}” is the stored job {source.get('job')}."
            continue
        options = {
            key: value
            for key, value in source.items()
            if isinstance(value, str) and key not in ("kind", "name")
        }
        covariates = source.get("covariates") or []
        adjusted = f" Covariates: {described(covariates)}." if covariates else ""
        yield (
            f"The source “{name}” is a {source['kind'].replace('_', '-')} job "
            f"({listed((f'{key}: {value}' for key, value in options.items()), 20)}), whose joint "
            f"draws were used.{adjusted} Its priors are below, and its own report has its model."
        )


def _grids(spec: dict[str, Any]) -> Iterator[Grid]:
    for field, (title, header) in _DETAILS.items():
        if entries := spec.get(field):
            rows = [[name, described(_own(field, value))] for name, value in entries.items()]
            yield Grid(title, ["Name", header], rows, labels=(0, 1))
    models = {"Model": spec.get("model")} | {
        f"Model of {name}": strategy.get("model")
        for name, strategy in (spec.get("strategies") or {}).items()
    }
    for title, model in models.items():
        if model:
            yield Grid(title, ["Node", "Definition"], list(_nodes(model, "root")), labels=(0, 1))


def _own(field: str, value: Any) -> Any:
    return value.get("set") or "" if field == "strategies" else value


def _nodes(node: dict[str, Any], place: str) -> Iterator[list[str]]:
    nested = ("name", "branches", "markov", "survival")
    own = {key: value for key, value in node.items() if key not in nested and value != 0}
    yield [place, described(own)]
    for kind in ("markov", "survival"):
        if cohort := node.get(kind):
            settings = {key: value for key, value in cohort.items() if key != "states"}
            yield [f"{place}: {kind}", described(settings)]
            states = cohort["states"]
            for name, state in states.items() if kind == "markov" else enumerate(states, 1):
                yield [f"{place}: state {name}", described(state)]
    for branch in node.get("branches") or []:
        yield from _nodes(branch, f"{place} > {branch.get('name')}")
