"""The specs that are timed. Each function takes a seed last, and simulates new data from it."""

import csv
import io
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import multi_outcome_trials, sepsis_trials, valuation_surveys
from benchmarks.networks import simulate_arms
from benchmarks.peers import as_csv
from cli.spec_file import read_spec
from examples.atlas.simulate import simulate as simulate_patients

type Json = dict[str, Any]

EXAMPLES = Path(__file__).parent.parent / "examples"
LIKELIHOODS: dict[str, Json] = {
    "nma-binomial-random": {},
    "probit": {"link": "probit"},
    "cloglog": {"link": "cloglog"},
    "poisson": {"likelihood": "poisson", "columns": {"exposure": "n"}},
    "nma-normal-random": {"likelihood": "normal"},
    "contrasts": {"likelihood": "normal", "measure": "odds_ratio"},
    "ordered": {
        "likelihood": "ordered",
        "categories": ["events", "severe"],
        "counts": "cumulative",
    },
    "regression": {"covariates": [{"column": "x"}]},
}
"""Our options for each of the peers' network models."""


def example(name: str, _: int = 0, **fields: Any) -> Json:
    return read_spec(EXAMPLES / f"{name}.json")[0] | fields


def network(model: str, studies: int, treatments: int, seed: int) -> Json:
    rng = np.random.default_rng(seed)
    by_study: dict[str, list[Json]] = {}
    for arm in simulate_arms(rng, studies, treatments, tau=0.3):
        by_study.setdefault(arm["study"], []).append(arm)
    rows = []
    for arms in by_study.values():
        x = rng.normal()
        arms.sort(key=lambda arm: int(arm["treatment"][1:]))
        for arm in arms if LIKELIHOODS[model] else ():
            events, rest = arm["events"] + 0.5, arm["n"] - arm["events"] + 0.5
            arm |= {"x": x, "severe": int(rng.binomial(arm["events"], 0.4)), "diff": None}
            arm |= {"mean": np.log(events / rest), "se": np.sqrt(1 / events + 1 / rest)}
        rows += arms[:2] if model == "contrasts" else arms
    if model == "contrasts":
        _make_contrasts(rows)
    return {"kind": "meta_analysis", "data": rows, "reference": "T0", **LIKELIHOODS[model]}


def _make_contrasts(rows: list[Json]) -> None:
    # The peers measure each contrast from the treatment that the table names first.
    order = list(dict.fromkeys(["T0", *(row["treatment"] for row in rows)]))
    for pair in zip(rows[::2], rows[1::2], strict=True):
        base, other = sorted(pair, key=lambda row: order.index(row["treatment"]))
        diff, se = other["mean"] - base["mean"], np.hypot(base["se"], other["se"])
        base |= {"mean": None, "se": None}
        other |= {"mean": None, "diff": diff, "se": se}


def model_selection(times: int, seed: int, **fields: Any) -> Json:
    """Without `candidates`, it has nine covariates and three groupings."""
    rng = np.random.default_rng(seed)
    arms = [
        arm | {"study": f"{arm['study']}.{copy}"}
        for copy in range(times)
        for arm in sepsis_trials.simulate_trials(rng, slope=0.4, tau=0.1)
    ]
    return sepsis_trials.selection_spec(arms, **fields)


def trial(times: int, seed: int, *, missing: str | None = None, **options: Any) -> Json:
    """`missing` is a column that 15% of patients lack."""
    rows, rng = simulate_patients(seed, times), np.random.default_rng(seed)
    for row in rows:
        if options.get("cost_distribution") == "gamma":
            row["cost"] = round(rng.gamma(1.5, abs(row["cost"]) / 1.5), 2) * (rng.random() > 0.2)
        if options.get("effect_distribution") == "bernoulli":
            row["effect"] = int(row["effect"] > 900)
        if missing and rng.random() < 0.15:
            row[missing] = None
    return {"kind": "trial_cea", "data": {"csv": as_csv(rows)}, "control": "low dose", **options}


def spondylitis(mapping: str, seed: int) -> Json:
    spec = example("spondylitis/multi_outcome", seed, mapping=mapping)
    del spec["sensitivity"]  # It asks for further fits.
    with (EXAMPLES / "spondylitis" / "trials.csv").open() as table:
        rows = list(csv.DictReader(table))
    return _with_priors_on_baseline(spec | {"data": rows})


def instruments(trials: int, outcomes: int, seed: int) -> Json:
    spec = multi_outcome_trials.simulated_spec(trials, outcomes, seed=seed)
    return _with_priors_on_baseline(spec)


def _with_priors_on_baseline(spec: Json) -> Json:
    return spec | {"priors": {"outcome": spec["baseline_outcome"]}}


def two_surveys(times: float, seed: int, **options: Any) -> Json:
    """`times` the size of those in Kharroubi, O'Hagan and Brazier."""
    sizes = {name: round(times * n) for name, n in valuation_surveys.PAPER_RESPONDENTS.items()}
    truth = {"kappa": 0} if options.get("error_sd") == "constant" else {}
    surveys = valuation_surveys.simulate(seed, sizes, **truth)
    return surveys.spec(covariates=valuation_surveys.COVARIATES, **options)


def survey(system: str, respondents: int, valued: int, answers: int, seed: int) -> Json:
    design = {"system": system, "valued": valued, "answers": answers}
    return valuation_surveys.simulate(seed, {"A": respondents}, **design).spec()


def psa(draws: int, seed: int) -> Json:
    """Four strategies and twelve parameters."""
    rng = np.random.default_rng(seed)
    parameters = rng.standard_normal((draws, 12))
    costs = 10_000 + 2000 * np.arange(4) + parameters[:, :6] @ rng.normal(0, 300, (6, 4))
    effects = 5 + 0.1 * np.arange(4) + np.tanh(parameters[:, 4:]) @ rng.normal(0, 0.05, (8, 4))
    header = [f"x{at}" for at in range(12)]
    header += [f"{quantity}_{name}" for quantity in ("cost", "effect") for name in "ABCD"]
    text = io.StringIO()
    cells = np.hstack([parameters, costs, effects])
    np.savetxt(text, cells, "%.7g", ",", header=",".join(header), comments="")
    return {"kind": "decision", "psa": {"csv": text.getvalue()}}
