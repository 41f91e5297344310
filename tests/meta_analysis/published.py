"""The published cases kept beside the repository: their specs, and their figures beside ours."""

import csv
import json

import numpy as np

from tests.meta_analysis.support import contrast, parameter
from tests.support import SHARED, shared

CASES_FILE = SHARED / "data/meta/cases.json"
CASES = json.loads(CASES_FILE.read_text())["cases"] if CASES_FILE.exists() else []


def table(name):
    with shared(f"data/meta/{name}").open(newline="") as lines:
        return list(csv.DictReader(lines))


def spec_of(case):
    priors = dict(case["priors"])
    priors.pop("cutpoints", None)
    if priors.get("tau", {}).get("dist") == "log_normal":
        priors["tau"] = priors["tau"] | {"dist": "lognormal"}
    spec = {
        "kind": "meta_analysis",
        "data": table(case["file"]),
        "likelihood": case["likelihood"].split("_")[0].split("+")[0],
        "priors": priors,
        "sampling": {"ess": 4000},
        **{name: case[name] for name in ("link", "effects", "reference")},
        **{
            name: case[name]
            for name in ("exclude_studies", "treatment_order", "multi_arm_correction")
            if name in case
        },
    }
    if "contrast_file" in case:
        spec["data"] = [row for row in spec["data"] if row["study"] in case["studies"]]
        spec["data"] += [
            row for row in table(case["contrast_file"]) if row["study"] in case["contrast_studies"]
        ]
    if "categories" in case:
        spec |= {"categories": case["categories"], "counts": "cumulative"}
    if case["model"] in ("ume", "node_split"):
        spec["consistency"] = case["model"]
    if case["model"].startswith("baseline"):
        priors["baseline"] = priors.pop("baseline_mean")
        if case["model"] == "baseline_joint":
            spec["baselines"] = "exchangeable"
        else:
            spec["synthesis"], priors["tau"] = "baseline", priors.pop("baseline_sd")
    if absolute := case.get("absolute_baseline"):
        normal = {"dist": "normal", "mean": absolute["mean"], "sd": absolute["precision"] ** -0.5}
        spec["absolute"] = {"baseline": normal, "time": absolute.get("time")}
    if regression := case.get("regression"):
        covariate = {"column": regression["covariate"], "centre": regression["centre"]}
        if regression["interaction"] == "by_class":
            covariate["interaction"] = "class"
            spec["classes"] = {"column": regression["class_column"], "effects": "independent"}
        spec["covariates"] = [covariate]
    if classes := case.get("classes"):
        if classes["type"] == "exchangeable":
            spec["classes"] = {"column": classes["class_column"], "sd": classes["shared_class_sd"]}
        else:
            spec["groups"] = {row["class"]: [] for row in spec["data"]}
            for group, name in sorted({(row["class"], row["treatment"]) for row in spec["data"]}):
                spec["groups"][group].append(name)
    return spec


def _summary(draws):
    return {"mean": draws.mean(), "median": np.median(draws), "sd": draws.std()}


def _pairs(case, outcome):
    """Each published summary, with ours."""
    result, published = outcome.result, case["published"]
    for effect in published.get("effects", []):
        pair = (effect["treatment"], effect["versus"])
        # The TSD gives ordered effects with the sign that makes more response negative.
        yield effect, contrast(result, *(pair[::-1] if "categories" in case else pair))
    for slope in published.get("beta", []):
        labels = ", ".join(slope[key] for key in ("covariate", "class") if key in slope)
        yield slope, parameter(result, f"beta[{labels}]")
    if "tau" in published:
        yield published["tau"], parameter(result, "tau")
    if "tau_squared" in published:
        yield published["tau_squared"], _summary(outcome.draws["tau"] ** 2)
    if "absolute" in published:
        rows = {(row["treatment"], row.get("category")): row for row in result.tables["absolute"]}
        for figure in published["absolute"]:
            yield figure, rows[figure["treatment"], figure.get("category")]
    if "baseline_mean" in published:
        joint = case["model"] == "baseline_joint"
        names = ("baseline_mean", "baseline_sd") if joint else (f"d[{case['reference']}]", "tau")
        mean, sd = (outcome.draws[name] for name in names)
        new = np.random.default_rng(1).normal(mean, sd)
        for name, draws in {"mean": mean, "sd": sd, "predictive": new}.items():
            yield published[f"baseline_{name}"], _summary(draws)
    for split, row in node_splits(case, outcome):
        for name in ("network", "direct", "indirect", "difference"):
            yield split[name], {"mean": row[name], "sd": row[f"{name}_sd"]}


def node_splits(case, outcome):
    splits = outcome.result.tables.get("node_splits", [])
    rows = {(row["treatment"], row["versus"]): row for row in splits}
    published = case["published"].get("node_splits", [])
    assert len(rows) == len(published)
    return [(split, rows[split["treatment"], split["versus"]]) for split in published]


def centres(case, outcome):
    """Each published mean, or median where there is none; ours; and their gap in posterior SDs,
    beyond the digits to which the figure was rounded."""
    for figure, found in _pairs(case, outcome):
        centre = "mean" if "mean" in figure else "median"
        theirs, ours = figure[centre], found[centre]
        rounding = 0.5 * 10 ** -max(2, len(f"{theirs}".partition(".")[2]))
        yield theirs, ours, max(0.0, abs(ours - theirs) - rounding) / found["sd"]
