"""Every speed figure, as Markdown tables. Linux only; the peers need the kit in `shared/peers`.

    python -m benchmarks [NAME ...] [--seed N] [--cap SECONDS] [--ess 1000 10000]

A name is that of a part, or the beginning of a job's, such as `trial_cea` or "meta_analysis, pro".
The parts are kinds, variants, downloads, start, selection, markov, voi and cold. With no name all
run but cold, which compiles every model afresh. Kinds run at ESS 1,000 and 10,000, and variants
at 1,000, unless --ess says otherwise.
"""

import argparse
import os
import secrets
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from functools import partial

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from benchmarks import cases, waits
from benchmarks.job_rows import NOTE, job_rows
from benchmarks.peers import SHARED
from benchmarks.server import warm_server

SCRIPTS = {
    "selection": ("Model selection against single fits", "model_selection", "speed"),
    "markov": ("Markov models", "markov"),
    "voi": ("Value of information", "voi", str(SHARED / "data" / "psa" / "cases.json")),
}
PARTS = ("kinds", "variants", "downloads", "start", *SCRIPTS, "cold")

say = partial(print, flush=True)


def print_table(
    title: str, sources: Sequence[Callable[[], Iterable[dict[str, str]]]], note: str = ""
) -> bool:
    """False if a source of rows failed. That does not cost the rest of a long run."""
    if not sources:
        return True
    say(f"\n## {title}\n")
    sound, has_header = True, False
    for source in sources:
        try:
            for row in source():
                if not has_header:
                    say(f"| {' | '.join(row)} |\n{'| --- ' * len(row)}|")
                    has_header = True
                say(f"| {' | '.join(row.values())} |")
        except Exception:
            traceback.print_exc()
            sound = False
    if note:
        say(f"\n{note}")
    return sound


def print_script(title: str, module: str, *arguments: str) -> bool:
    say(f"\n## {title}\n\n```")
    code = subprocess.call([sys.executable, "-m", f"benchmarks.{module}", *arguments])
    say("```")
    return code == 0


def print_jobs(options: argparse.Namespace) -> list[bool]:
    def chosen(part: str, among: list[cases.Case]) -> list[cases.Case]:
        return [c for c in among if part in options.names or c.name.startswith(options.names)]

    kinds, variants = chosen("kinds", cases.KINDS), chosen("variants", cases.VARIANTS)
    downloaded = cases.USUAL if "downloads" in options.names else []
    if not (used := {case.kind for case in (*kinds, *variants, *downloaded)}):
        return []
    # Model selection runs its fits as jobs of that kind.
    with warm_server(*used | {"meta_analysis"}) as server:
        rows = partial(job_rows, server=server, seed=options.seed, cap=options.cap)
        kind_rows = partial(rows, run=True, only_ess=options.ess or (1000, 10_000))
        # Under one seed, two selections would share the fits that they have in common.
        variant_rows = partial(
            rows, seed=options.seed + 50, run=False, only_ess=options.ess or (1000,)
        )
        files = partial(waits.download_rows, server=server, seed=options.seed + 100)
        return [
            print_table("Every kind", [partial(kind_rows, case) for case in kinds], NOTE),
            print_table("Variants", [partial(variant_rows, case) for case in variants]),
            print_table(
                "Figures, reports and downloads",
                [partial(files, case) for case in downloaded],
                "CPU (wall) seconds. The figure is the result's first.",
            ),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", default=PARTS[:-1])
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9), help="default: new")
    parser.add_argument("--cap", type=float, help="CPU seconds for each run of a peer")
    parser.add_argument("--ess", type=int, nargs="+", choices=(1000, 10_000))
    options = parser.parse_args()
    options.names = names = tuple(options.names)
    jobs = [case.name for case in (*cases.KINDS, *cases.VARIANTS)]
    for name in names:
        if name not in PARTS and not any(job.startswith(name) for job in jobs):
            parser.error(f"nothing is called {name!r}. The jobs are:\n" + "\n".join(jobs))

    start = time.monotonic()
    say(f"Seed {options.seed}. All data are simulated, but for smoking and spondylitis.")
    sound = print_jobs(options)
    if "start" in names:
        sound.append(print_table("The command", [waits.example_rows]))
        sound.append(print_table("A new server", [partial(waits.server_rows, options.seed)]))
    sound += [print_script(*script) for name, script in SCRIPTS.items() if name in names]
    if "cold" in names:
        sound.append(print_table("With nothing compiled", [waits.cold_rows]))
    say(f"\nThe run took {(time.monotonic() - start) / 60:.1f} minutes.")
    if not all(sound):
        sys.exit("Some figures are missing: see the errors above.")


if __name__ == "__main__":
    main()
