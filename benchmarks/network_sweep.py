"""Assorted simulated networks under the defaults: does each converge, and sooner than both peers?

    python -m benchmarks.network_sweep [--networks 200] [--first-seed 1000]

A peer is stopped at twice our CPU time and scaled by its ESS (~), but for every tenth network,
where it runs on so that the posteriors can be compared. The model's own time is wall time, so it
needs an idle core.
"""

import argparse
from collections import Counter

import numpy as np

from benchmarks.networks import assorted_network
from benchmarks.peers import ENGINES, Problem, as_csv, run_peer
from benchmarks.server import warm_server

QUANTILES = {"q025": "lower", "median": "median", "q975": "upper"}
SIZES = ((1, 1), (2, 3), (4, 9), (10, 29), (30, 99), (100, 200))


def quantile_gaps(result, peer):
    ours = {row["name"]: row for row in result["tables"]["parameters"]}
    return [
        [abs(ours[row["name"]][mine] - row[its]) / row["sd"] for its, mine in QUANTILES.items()]
        for row in peer.summary
        if not ours[row["name"]]["decided_by_prior"]
    ]


def print_by_size(times):
    studies, whole, model, peer = np.transpose(times)
    print("\nMedian seconds, and median (least) ratios.\n")
    print(
        "| Studies | Networks | POST to result | Model alone | Faster peer | Ratio | Under 2 "
        f"| Model's ratio | Under 2 |\n{'| --- ' * 9}|"
    )
    for least, most in (*SIZES, (1, 200)):
        if not (these := (least <= studies) & (studies <= most)).any():
            continue
        cells = [f"{least} to {most}" if most > least else least, these.sum()]
        cells += [f"{np.median(seconds[these]):.3f}" for seconds in (whole, model, peer)]
        for ratio in ((peer / whole)[these], (peer / model)[these]):
            cells += [f"{np.median(ratio):.1f} ({ratio.min():.1f})", (ratio < 2).sum()]
        print(f"| {' | '.join(map(str, cells))} |")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--networks", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()

    times, gaps, samplers = [], [], Counter[str]()
    with warm_server("meta_analysis") as server:
        server.time({"kind": "meta_analysis", "data": assorted_network(1)[1]})
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.networks):
            label, arms = assorted_network(seed)
            ours = server.time({"kind": "meta_analysis", "data": arms, "reference": "T0"})
            provenance, compare = ours.result["provenance"], seed % 10 == 1
            problem = Problem("nma-binomial-random", as_csv(arms), {"reference": "T0"})
            cap = 30 if compare else 2 * ours.cpu
            peers = [run_peer(engine, problem, cap=cap, seed=seed) for engine in ENGINES]
            faster = min(peers, key=lambda peer: peer.seconds())
            model, theirs = provenance["seconds"]["total"], faster.seconds()
            times.append((len({arm["study"] for arm in arms}), ours.cpu, model, theirs))
            samplers[provenance["sampler"]] += 1
            mark = "~" * faster.is_scaled()
            print(
                f"{seed}: {label}: {ours.cpu:.3f} s, ratio {mark}{theirs / ours.cpu:.1f}; "
                f"the model alone {model:.3f} s, ratio {mark}{theirs / model:.1f}",
                flush=True,
            )
            if compare and (finished := [peer for peer in peers if peer.converged]):
                gaps += quantile_gaps(ours.result, finished[0])
    slowest = max(cpu for _, cpu, _, _ in times)
    print(f"All {len(times)} converged: {dict(samplers)}. The slowest took {slowest:.2f} CPU s.")
    for column, each in zip(QUANTILES, np.transpose(gaps), strict=False):
        print(
            f"{column} of {len(each)} quantities, gap in SDs: "
            f"median {np.median(each):.3f}, largest {each.max():.2f}"
        )
    print_by_size(times)


if __name__ == "__main__":
    main()
