"""Every published case kept beside the repository, under its stated priors."""

import json

import pytest
from scipy.special import ndtr

from tests.meta_analysis.published import CASES, centres, node_splits, spec_of
from tests.meta_analysis.support import contrast
from tests.support import run_spec, shared

HEADLINE = ("smoking_re", "blocker_fe", "blocker_re", "thrombolytics_fe")
# Published as 43.6, but the same model in JAGS 4.3.1 gives resdev 24.1 and pD 21.5.
REFITTED_DIC = {"certolizumab_baseline_risk_re": 45.6}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_published_case(case):
    outcome, published = run_spec(spec_of(case)), case["published"]
    result, tolerance = outcome.result, 0.15 if case["id"] in HEADLINE else 0.2
    assert result.provenance.sampler == "split_hmc"
    for theirs, ours, gap in centres(case, outcome):
        assert gap <= tolerance, (theirs, ours)
    for split, row in node_splits(case, outcome):
        assert row["resdev"] == pytest.approx(split["fit"]["resdev"], abs=1.5)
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


def test_the_cases_are_there():
    assert len(json.loads(shared("data/meta/cases.json").read_text())["cases"]) == len(CASES) > 30
