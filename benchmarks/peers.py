"""JAGS and Stan through the peer kit, which is kept beside the repository in `shared/peers`."""

import csv
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

SHARED = Path(__file__).parent.parent.parent / "shared"
ENGINES = ("jags", "stan")
OWN_DRIVER = Path(__file__).parent / "network_peers" / "driver.R"
OWN_MODELS = ("probit", "cloglog", "poisson", "contrasts", "ordered", "regression")


def run_peer(engine: str, model: str, rows: list[dict[str, Any]], **options: Any) -> dict[str, Any]:
    """The kit's answer. Its `cpu_seconds` leave out R's start-up, diagnostics and compiling."""
    with tempfile.NamedTemporaryFile("w", suffix=".csv", newline="") as table:
        writer = csv.DictWriter(table, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        table.flush()
        flags = [part for name, value in options.items() for part in (f"--{name}", str(value))]
        kit = SHARED / "peers"
        program = (
            ["Rscript", str(OWN_DRIVER), str(kit)] if model in OWN_MODELS else [str(kit / "peer")]
        )
        command = [*program, engine, model, table.name, *flags]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
