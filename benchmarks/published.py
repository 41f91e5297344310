"""The published meta-analyses beside htafit's fits: python -m benchmarks.published"""

from tests.meta_analysis.published import CASES, centres, spec_of
from tests.support import run_spec


def main() -> None:
    print("| Case | Source | First figure | Figures | Largest gap, SDs | `resdev` | `dic` |")
    print("| --- " * 7 + "|")
    for case in CASES:
        outcome = run_spec(spec_of(case))
        figures, theirs = list(centres(case, outcome)), case["published"].get("fit")
        (ours,) = outcome.result.tables["fit"]
        cells = [
            case["id"].replace("_", " "),
            case["source"]["attributed_to"].split()[0],
            "{:g} / {:.3f}".format(*figures[0]) if figures else "",
            len(figures),
            f"{max(gap for _, _, gap in figures):.2f}" if figures else "",
            f"{theirs['resdev']:g} / {ours['resdev']:.1f}" if theirs else "",
            f"{theirs['DIC']:g} / {ours['dic']:.1f}" if theirs else "",
        ]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
