"""Every published case kept beside the repository, under its stated priors."""

import csv
import json

import numpy as np
import pytest
from scipy.special import ndtr

from tests.meta_analysis.support import contrast, parameter
from tests.support import SHARED, run_spec, shared

CASES_FILE = SHARED / "data/meta/cases.json"
CASES = json.loads(CASES_FILE.read_text())["cases"] if CASES_FILE.exists() else []
HEADLINE = ("smoking_re", "blocker_fe", "blocker_re", "thrombolytics_fe")
# Published as 43.6, but the same model in JAGS 4.3.1 gives resdev 24.1 and pD 21.5.
REFITTED_DIC = {"certolizumab_baseline_risk_re": 45.6}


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


def assert_near(found, published, tolerance, sign=1):
    """In posterior SDs, allowing for the digits to which the figure was rounded."""
    centre = "mean" if "mean" in published else "median"
    digits = max(2, len(f"{published[centre]}".partition(".")[2]))
    gap = abs(sign * found[centre] - published[centre]) - 0.5 * 10**-digits
    assert gap <= tolerance * found["sd"], (published, found)


def summary(draws):
    return {"mean": draws.mean(), "median": np.median(draws), "sd": draws.std()}


def check_baselines(case, outcome, tolerance):
    joint = case["model"] == "baseline_joint"
    mean, sd = (
        outcome.draws[name]
        for name in (
            ("baseline_mean", "baseline_sd") if joint else (f"d[{case['reference']}]", "tau")
        )
    )
    new = np.random.default_rng(1).normal(mean, sd)
    for name, draws in {"mean": mean, "sd": sd, "predictive": new}.items():
        assert_near(summary(draws), case["published"][f"baseline_{name}"], tolerance)


def check_node_splits(case, result, tolerance):
    rows = {(row["treatment"], row["versus"]): row for row in result.tables["node_splits"]}
    published = case["published"]["node_splits"]
    assert set(rows) == {(split["treatment"], split["versus"]) for split in published}
    for split in published:
        row = rows[split["treatment"], split["versus"]]
        for name in ("network", "direct", "indirect", "difference"):
            assert_near({"mean": row[name], "sd": row[f"{name}_sd"]}, split[name], tolerance)
        assert row["resdev"] == pytest.approx(split["fit"]["resdev"], abs=1.5)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_published_case(case):
    outcome, published = run_spec(spec_of(case)), case["published"]
    result, tolerance = outcome.result, 0.15 if case["id"] in HEADLINE else 0.2
    assert result.provenance.sampler == "split_hmc"
    # The TSD gives ordered effects with the sign that makes more response negative.
    sign = -1 if "categories" in case else 1

    for effect in published.get("effects", []):
        assert_near(
            contrast(result, effect["treatment"], effect["versus"]), effect, tolerance, sign
        )
    for slope in published.get("beta", []):
        labels = ", ".join(slope[key] for key in ("covariate", "class") if key in slope)
        assert_near(parameter(result, f"beta[{labels}]"), slope, tolerance)
    if "tau" in published:
        assert_near(parameter(result, "tau"), published["tau"], tolerance)
    if "tau_squared" in published:
        assert_near(summary(outcome.draws["tau"] ** 2), published["tau_squared"], tolerance)
    for figure in published.get("absolute", []):
        key = (figure["treatment"], figure.get("category"))
        (row,) = (
            r for r in result.tables["absolute"] if (r["treatment"], r.get("category")) == key
        )
        assert_near(row, figure, tolerance)
    for figure in published.get("predictive", []):
        row = contrast(result, figure["treatment"], figure["versus"], "effects")
        assert (row["pred_lower"], row["pred_upper"]) == pytest.approx(
            (figure["lo"], figure["hi"]), abs=0.1
        )
    for figure in published.get("predictive_prob_effect_above_0", []):
        draws, shift = outcome.draws, figure["latitude"] - case["regression"]["centre"]
        share = ndtr(
            (draws["d[Vaccinated]"] + draws["beta[latitude]"] * shift) / draws["tau"]
        ).mean()
        assert share == pytest.approx(figure["p"], abs=0.03)
    if "fit" in published:
        (fit,) = result.tables["fit"]
        assert fit["resdev"] == pytest.approx(published["fit"]["resdev"], abs=1.5)
        dic = REFITTED_DIC.get(case["id"], published["fit"]["DIC"])
        assert fit["dic"] == pytest.approx(dic, abs=1.5)
    if "baseline_mean" in published:
        check_baselines(case, outcome, tolerance)
    if "node_splits" in published:
        check_node_splits(case, result, tolerance)


def test_the_cases_are_there():
    assert len(json.loads(shared("data/meta/cases.json").read_text())["cases"]) == len(CASES) > 30
