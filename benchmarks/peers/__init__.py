"""JAGS and Stan, through the peer kit that is kept beside the repository in `shared/peers`."""

import csv
import io
import json
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SHARED = Path(__file__).parents[3] / "shared"
ENGINES = ("jags", "stan")
ESS = 1000
LEAST_ESS = 20
"""A smaller estimate is mostly noise, so a capped run is credited with this much."""


@dataclass(frozen=True)
class Problem:
    model: str
    """One of the kit's, or of those that `driver.R` adds."""
    data: str
    options: dict[str, Any] = field(default_factory=dict)
    engines: tuple[str, ...] = ENGINES
    chains: int = 4
    """One where four cannot be afforded. The peer then pays for one warm-up alone."""
    fits: int = 1
    """How many such fits the job stands for."""
    our_means: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class PeerRun:
    """CPU seconds, without R's start-up, diagnostics or compiling Stan."""

    warm_up: float
    sampling: float
    ess: float
    converged: bool
    summary: list[dict[str, Any]]

    def is_scaled(self, ess: int = ESS) -> bool:
        return not self.converged or ess > self.ess

    def seconds(self, ess: int = ESS) -> float:
        return self.warm_up + self.sampling * max(1, ess / max(self.ess, LEAST_ESS))


def as_csv(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def run_peer(engine: str, problem: Problem, *, cap: float, seed: int) -> PeerRun:
    """To R-hat 1.01 and `ESS`, or the cap. Warm-up and 100 draws a chain are never cut short."""
    options = {"ess": ESS, "cap": cap, "seed": seed, **problem.options}
    with tempfile.NamedTemporaryFile("w") as data:
        data.write(problem.data)
        data.flush()
        command = ["Rscript", Path(__file__).with_name("driver.R"), SHARED / "peers"]
        command += [problem.chains, engine, problem.model, data.name]
        command += [part for name, value in options.items() for part in (f"--{name}", value)]
        answer = json.loads(subprocess.check_output(list(map(str, command))))
    warm_up = answer["warmup_seconds"]
    sampling = answer["cpu_seconds"] - warm_up
    ess = answer["min_ess"] or 0
    return PeerRun(warm_up, sampling, ess, answer["converged"], answer["summary"])
