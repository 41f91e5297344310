"""A case's rows: our time at each ESS, beside the peers'."""

import json
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.peers import ENGINES, ESS, LEAST_ESS, PeerRun, Problem, run_peer
from benchmarks.server import Server, Timing
from benchmarks.specs import Json
from benchmarks.usage import HTAFIT, Usage, command_usage, rounded

REPEATS, REPEAT_SECONDS = 7, 3
MOST_RUN_SECONDS = 20
"""A longer fit is not repeated by `htafit run`, which would only add its start-up."""
NOTE = f"""\
HTTP is from POST to result on a warm server, for gateway and worker together: the median of up to
{REPEATS} seeds, as fit in {REPEAT_SECONDS} s. `run` is the whole command, on a new store.
A peer is run once, to ESS {ESS:,} or a cap, and the ratio is of its CPU time to that of HTTP.
~ marks a peer whose sampling, but not its warm-up, is scaled by the ESS that it reached,
taken as at least {LEAST_ESS}. For model_selection, one fixed and one random-effects fit, with no
covariate, stand for all the models tried.
The gap is the largest between our means and a peer's, in posterior SDs."""

type Runs = dict[str, list[tuple[Problem, PeerRun]]]
"""By engine."""


def job_rows(
    case: Case,
    server: Server,
    seed: int,
    *,
    cap: float | None,
    only_ess: Collection[int],
    run: bool,
) -> Iterator[dict[str, str]]:
    """With `run`, each job is also given to `htafit run`."""
    plain, runs = case.spec(seed), None
    for ess, target in case.targets.items():
        if ess and ess not in only_ess:
            continue
        spec = plain | ({"sampling": {"ess": ess}} if ess else {})
        ours = _median_timing(server, spec, seed)
        row = {"Job": case.name, "ESS": f"{ess:,}" if ess else "", **ours.cells("HTTP")}
        if run:
            row |= dict.fromkeys(ours.cells("`run`"), "")
            if ours.cpu < MOST_RUN_SECONDS:
                row |= _run_usage(spec | {"seed": seed}).cells("`run`")
        if runs is None:
            runs = _run_peers(case.peer(plain, ours.result), cap or case.cap, seed)
        yield row | _peer_cells(runs, ess or ESS, ours.cpu, target)


def _median_timing(server: Server, spec: Json, seed: int) -> Timing:
    timings: list[Timing] = []
    while len(timings) < REPEATS and sum(each.cpu for each in timings) < REPEAT_SECONDS:
        timings.append(server.time(spec | {"seed": seed + len(timings)}))
    return sorted(timings, key=lambda each: each.cpu)[(len(timings) - 1) // 2]


def _run_usage(spec: Json) -> Usage:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "spec.json"
        path.write_text(json.dumps(spec))
        return command_usage(HTAFIT, "run", path, data_dir=folder)


def _run_peers(problems: list[Problem], cap: float, seed: int) -> Runs:
    runs: Runs = {}
    for problem in problems:
        allowed = cap
        for engine in problem.engines:
            run = run_peer(engine, problem, cap=allowed, seed=seed)
            runs.setdefault(engine, []).append((problem, run))
            allowed = min(allowed, run.seconds())  # Only the faster one counts.
    return runs


def _peer_cells(runs: Runs, ess: int, our_seconds: float, target: int | None) -> dict[str, str]:
    seconds = {
        engine: sum(problem.fits * run.seconds(ess) for problem, run in own)
        for engine, own in runs.items()
    }
    marks = {
        engine: "~" * any(problem.fits > 1 or run.is_scaled(ess) for problem, run in own)
        for engine, own in runs.items()
    }
    jags, stan = (marks[each] + rounded(seconds[each]) if each in runs else "" for each in ENGINES)
    cells = {"JAGS s": jags, "Stan s": stan, "Ratio": "", "Target": "", "Peer's ESS": "", "Gap": ""}
    if runs and target:
        faster = min(seconds, key=seconds.__getitem__)
        ratio = seconds[faster] / our_seconds
        gaps = [
            abs(problem.our_means[row["name"]] - row["mean"]) / row["sd"]
            for problem, run in runs[faster]
            for row in run.summary
            if row["name"] in problem.our_means
        ]
        cells |= {
            "Ratio": marks[faster] + rounded(ratio),
            "Target": f"{target}: {'met' if ratio >= target else '**missed**'}",
            "Peer's ESS": f"{min(run.ess for _, run in runs[faster]):,}",
            "Gap": f"{max(gaps):.2f}" if gaps else "",
        }
    return cells
