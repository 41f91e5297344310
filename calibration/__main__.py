"""python -m calibration [SCENARIO ...] [--replications 500] [--sampler auto|nuts]"""

import argparse
import os
import sys
import time

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from calibration.ranks import QUICK, calibrate
from calibration.scenarios import all_scenarios

# The fast path runs as users run it. NUTS is slower, and 100 effective draws are enough for ranks.
SAMPLING: dict[str, dict[str, object]] = {"auto": {}, "nuts": {"sampler": "nuts", **QUICK}}


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("scenarios", nargs="*", help="names or their beginnings; all by default")
    parser.add_argument("--replications", type=int, default=500)
    parser.add_argument("--sampler", choices=SAMPLING, action="append", help="both by default")
    parser.add_argument(
        "--quick", action="store_true", help="ask the fast path for ESS 100, as NUTS is"
    )
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    scenarios = all_scenarios()
    chosen = [name for name in scenarios if name.startswith(tuple(arguments.scenarios or [""]))]
    if not chosen:
        parser.error(f"the scenarios are: {', '.join(scenarios)}")

    passed = True
    for name in chosen:
        for sampler in arguments.sampler or SAMPLING:
            start = time.process_time()
            found = calibrate(
                scenarios[name],
                arguments.replications,
                SAMPLING[sampler] | (QUICK if arguments.quick else {}),
                arguments.seed,
            )
            worst, p = found.worst()
            print(
                f"{'pass' if found.passed else 'FAIL'} {name} {dict(found.samplers)}: "
                f"{len(found.ranks)} quantities, worst {worst}, adjusted p {p:.3g}; "
                f"{found.refused} refused, {len(found.failures)} not converged; "
                f"{time.process_time() - start:.0f} CPU s",
                *found.failures[:3],
                sep="\n    ",
                flush=True,
            )
            passed &= found.passed
    return 0 if passed else 1


sys.exit(main())
