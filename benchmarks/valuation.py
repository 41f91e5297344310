"""python -m benchmarks.valuation [--jags SECONDS]

Valuations of simulated surveys: POST to result on a warm server, then `htafit run` for its peak
memory, and optionally JAGS on the survey of the paper's size.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from benchmarks.server import warm_server
from benchmarks.valuation_surveys import COVARIATES, PAPER_RESPONDENTS, simulate

COMPARED = "paper's size, constant error SD"


def specs() -> dict[str, dict[str, Any]]:
    def paper(times: float, **truth: Any) -> dict[str, Any]:
        sizes = {name: round(times * count) for name, count in PAPER_RESPONDENTS.items()}
        return simulate(7, sizes, **truth).spec(covariates=COVARIATES)

    return {
        "a tenth of the paper's size": paper(0.1),
        "paper's size": paper(1),
        COMPARED: paper(1, kappa=0) | {"error_sd": "constant"},
        "paper's size, additive": paper(1) | {"method": "additive"},
        "ten times the paper's size": paper(10),
        "EQ-5D-5L": simulate(7, {"A": 1000}, system="EQ-5D-5L", valued=86, answers=10).spec(),
        "SF-6D": simulate(7, {"A": 611}, system="SF-6D", valued=249, answers=6).spec(),
    }


def command_line(spec: dict[str, Any]) -> tuple[float, float]:
    """CPU seconds and peak MB of one `htafit run`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "spec.json"
        path.write_text(json.dumps(spec))
        command = [Path(sys.executable).with_name("htafit"), "run", path, "--json"]
        environment = {key: each for key, each in os.environ.items() if "HTAFIT_" not in key}
        environment["HTAFIT_DATA_DIR"] = folder
        process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError("htafit run failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--jags", type=float, default=0, help="CPU seconds of JAGS sampling")
    cap, cases = parser.parse_args().jags, specs()
    # First, while this process is small: a child's peak memory starts from its parent's.
    for name in ("paper's size", "SF-6D"):
        seconds, memory = command_line(cases[name])
        print(f"htafit run, {name}: {seconds:.1f} CPU s, {memory:.0f} MB", flush=True)
    with warm_server() as server:
        server.time(simulate(1, {"A": 100}).spec())
        for name, spec in cases.items():
            timing = server.time(spec)
            provenance = timing.result["provenance"]
            print(
                f"{name}: {timing.cpu:.2f} CPU s ({timing.wall:.2f} s wall), "
                f"{provenance['draws']} draws by {provenance['sampler']}",
                flush=True,
            )
            if name == COMPARED:
                compared = timing
    if cap:
        from benchmarks.valuation_jags import run_jags

        jags = run_jags(cases[COMPARED], compared.result, cap)
        print(f"JAGS: {jags.iterations} iterations in {jags.seconds:.0f} CPU s")
        print(f"  its means lie within {jags.largest_gap:.2f} posterior SD of htafit's")
        for which, ess in (("worst", jags.ess.min()), ("median", np.median(jags.ess))):
            scaled = jags.seconds * 1000 / ess
            print(
                f"  {which} utility: ESS {ess:.0f}, so {scaled:.0f} CPU s for 1,000, which is "
                f"{scaled / compared.cpu:.0f} times htafit's"
            )


if __name__ == "__main__":
    main()
