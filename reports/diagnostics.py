"""What every report says of priors, sampling and provenance."""

from collections.abc import Iterator, Mapping
from typing import Any

from reports.grids import Grid
from reports.stored import Stored
from reports.wording import described, number

_SAMPLERS = {"split_hmc": "Hamiltonian Monte Carlo", "nuts": "the No-U-Turn sampler"}


def priors(stored: Stored, meanings: Mapping[str, str]) -> list[Grid]:
    found = list(_flattened(stored.result.provenance.priors, ()))
    rows = [
        [": ".join(path), text, meanings.get(path[0].partition("[")[0], "")]
        for path, text in (found if meanings else _merged(found))
    ]
    columns = 3 if any(row[2] for row in rows) else 2
    note = "Shown to 10 significant digits; the spec has them in full."
    header = ["Name", "Prior", "On"][:columns]
    grid = Grid("Priors", header, [row[:columns] for row in rows], (0, 1, 2), note)
    return [grid] if rows else []


def _merged(found: list[tuple[tuple[str, ...], str]]) -> list[tuple[tuple[str, ...], str]]:
    """A prior that is the same in every fit that has it is given once."""
    texts: dict[tuple[str, ...], list[str]] = {}
    for path, text in found:
        texts.setdefault(path[1:], []).append(text)
    common = {name for name, each in texts.items() if name and len(each) > 1 == len(set(each))}
    once = ("Each fit that has it",)
    return list({once + p[1:] if p[1:] in common else p: text for p, text in found}.items())


def _flattened(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict) and not isinstance(value.get("dist"), str):
        for name, part in value.items():
            yield from _flattened(part, (*path, name))
    elif value is not None:
        yield path, described(value)


def sampling(stored: Stored) -> str:
    provenance, target = stored.result.provenance, stored.spec["sampling"]
    if provenance.sampler is None:
        basis = f"{provenance.draws:,} joint draws" if provenance.draws else "other jobs' fits"
        short = "" if stored.result.converged else " A fit that it draws on DID NOT CONVERGE."
        return f"The result rests on {basis}.{short}"
    met = "met" if stored.result.converged else "DID NOT MEET"
    return (
        f"{provenance.draws:,} draws were kept from {stored.draws.chains} chains of "
        f"{_SAMPLERS.get(provenance.sampler, provenance.sampler)}, with {provenance.divergences:,} "
        f"divergences. The fit {met} its targets: a rank-normalised R-hat of at most "
        f"{target['rhat']:g}, and bulk and tail effective sample sizes of at least "
        f"{target['ess']:,}, for every reported quantity. Intervals are central 95% intervals."
    )


def convergence(stored: Stored) -> list[Grid]:
    rows = []
    for name, table in stored.result.tables.items():
        checked = [row for row in table if row.get("rhat")] if table and "rhat" in table[0] else []
        if checked:
            least = (min(row[key] or 0 for row in checked) for key in ("ess_bulk", "ess_tail"))
            rhat = f"{max(row['rhat'] for row in checked):.3f}"
            rows.append([name, f"{len(checked):,}", rhat, *(f"{each:,.0f}" for each in least)])
    header = ["Table", "Quantities", "Largest R-hat", "Least bulk ESS", "Least tail ESS"]
    return [Grid("Convergence", header, rows)] if rows else []


def provenance(stored: Stored) -> list[tuple[str, str]]:
    facts = stored.result.provenance
    versions = ", ".join(f"{name} {version}" for name, version in facts.versions.items())
    return [
        ("Job", stored.job_id),
        ("Kind", stored.result.kind),
        ("Converged", "yes" if stored.result.converged else "NO"),
        *(("Dataset", _dataset(each)) for each in stored.datasets),
        ("Seed", str(facts.seed)),
        *[("Draws", f"{facts.draws:,}")] * bool(facts.draws),
        ("Seconds in this job alone", number(facts.seconds.get("total"), 2)),
        ("Versions", versions),
        *(
            (name.capitalize(), described(value))
            for name, value in (facts.model_extra or {}).items()
        ),
    ]


def _dataset(named: Mapping[str, Any]) -> str:
    sheet = f", sheet {named['sheet']}" if "sheet" in named else ""
    return f"{named['dataset']}, version {named['version']}{sheet}"
