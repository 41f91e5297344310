"""Assorted simulated networks under the defaults: does each converge, and sooner than both peers?

    python -m benchmarks.network_sweep [--networks 200] [--first-seed 1000]

A peer is stopped at twice our CPU time, but for every tenth network, where it runs on so that
the posteriors can be compared.
"""

import argparse
from collections import Counter

import numpy as np

from benchmarks.networks import assorted_network
from benchmarks.peers import ENGINES, run_peer
from benchmarks.server import warm_server

QUANTILES = {"q025": "lower", "median": "median", "q975": "upper"}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--networks", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()

    seconds, ratios, gaps, samplers = [], [], [], Counter[str]()
    with warm_server() as server:
        server.time({"kind": "meta_analysis", "data": assorted_network(1)[1]})
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.networks):
            label, arms = assorted_network(seed)
            spec = {"kind": "meta_analysis", "data": arms, "reference": "T0"}
            ours = server.time(spec)
            compare = seed % 10 == 1
            cap = 30 if compare else 2 * ours.cpu
            peers = [
                run_peer(engine, "nma-binomial-random", arms, reference="T0", cap=cap)
                for engine in ENGINES
            ]
            finished = [peer for peer in peers if peer["converged"]]
            # A peer that was stopped would have needed at least its cap.
            ratio = (
                min(max(peer["cpu_seconds"], cap * (not peer["converged"])) for peer in peers)
                / ours.cpu
            )
            seconds.append(ours.cpu)
            ratios.append(ratio)
            samplers[ours.result["provenance"]["sampler"]] += 1
            print(
                f"{seed}: {label}: {ours.cpu:.3f} s, ratio {'' if finished else '≥ '}{ratio:.1f}",
                flush=True,
            )
            if compare and finished:
                rows = {row["name"]: row for row in ours.result["tables"]["parameters"]}
                gaps += [
                    [
                        abs(rows[row["name"]][mine] - row[theirs]) / row["sd"]
                        for theirs, mine in QUANTILES.items()
                    ]
                    for row in finished[0]["summary"]
                    if not rows[row["name"]]["decided_by_prior"]
                ]
    print(f"All {len(seconds)} converged: {dict(samplers)}")
    print(f"CPU s: median {np.median(seconds):.3f}, largest {max(seconds):.2f}")
    print(f"Least ratio {min(ratios):.2f}; {sum(ratio < 2 - 1e-9 for ratio in ratios)} under 2")
    for column, each in zip(QUANTILES, np.transpose(gaps), strict=False):
        print(
            f"{column} of {len(each)} quantities, gap in SDs: "
            f"median {np.median(each):.3f}, largest {each.max():.2f}"
        )


if __name__ == "__main__":
    main()
