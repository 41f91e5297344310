"""Tables 3 to 5 of Lu, Kounali and Ades 2014, and an independent refit in JAGS."""

import json
from functools import cache

import pytest

from tests.multi_outcome.specs import by, codes, spondylitis
from tests.support import run_spec, shared

MAPPED = ("BASFI", "BASDAI", "ASQOL", "SF-36 PCS", "SF-36 MCS")
STUDIES = (
    *("Gorman 2002", "Brandt 2003", "Davis 2003", "van der Heijde 2006", "Braun 2002"),
    *("van der Heijde 2005", "van der Heijde 2009", "Inman 2008"),
)


@cache
def fitted(mapping):
    return run_spec(spondylitis(mapping=mapping, sampling={"ess": 4000}))


@pytest.fixture
def cases():
    return json.loads(shared("data/multi_outcome/cases.json").read_text())


@pytest.mark.parametrize("mapping", ["fixed", "random"])
def test_the_paper_is_reproduced(cases, mapping):
    outcome, paper = fitted(mapping), cases["published"][mapping]
    for name, (mean, sd) in paper["effect"].items():
        assert by(outcome, "effects", "outcome")[name]["mean"] == pytest.approx(mean, abs=0.6 * sd)
    for name, (mean, sd) in paper["mapping"].items():
        row = by(outcome, "mappings", "from", "to")["Pain-VAS", name]
        assert row["mean"] == pytest.approx(mean, abs=0.6 * sd)
    tau = by(outcome, "parameters", "name")["tau"]
    assert tau["mean"] == pytest.approx(paper["tau"], abs=0.6 * tau["sd"])
    (fit,) = outcome.result.tables["fit"]
    assert fit["data_points"] == cases["data_points"]
    assert fit["resdev"] == pytest.approx(paper["resdev"], abs=3)


def test_the_papers_cv_and_deviance_by_trial(cases):
    outcome, paper = fitted("random"), cases["published"]["random"]
    assert by(outcome, "parameters", "name")["cv"]["median"] == pytest.approx(paper["cv"], abs=0.02)
    ours = [by(outcome, "deviance", "study")[study]["resdev"] for study in STUDIES]
    assert ours == pytest.approx(paper["resdev_by_study"], abs=1)
    assert ours == pytest.approx(cases["refit_in_jags"]["random"]["resdev_by_study"], abs=0.3)


def test_the_papers_between_study_sds():
    table_4 = dict(zip(("Pain-VAS", *MAPPED), (0.42, 0.28, 0.39, 0.51, 1.21, 0.25), strict=True))
    for name, row in by(fitted("random"), "heterogeneity", "outcome").items():
        assert row["mean"] == pytest.approx(table_4[name], abs=0.6 * row["sd"])


@pytest.mark.parametrize("mapping", ["fixed", "random"])
def test_the_refit_is_reproduced(cases, mapping):
    outcome, refit = fitted(mapping), cases["refit_in_jags"][mapping]
    means = {"effect[Pain-VAS]": refit["effect"][0], "tau": refit["tau"]}
    means |= {f"mapping[Pain-VAS, {to}]": x for to, x in zip(MAPPED, refit["mapping"], strict=True)}
    means |= {"cv": refit["cv"]} if mapping == "random" else {}
    for name, mean in means.items():
        row = by(outcome, "parameters", "name")[name]
        assert row["mean"] == pytest.approx(mean, abs=0.15 * row["sd"]), name
    (fit,) = outcome.result.tables["fit"]
    assert (fit["resdev"], fit["pd"]) == pytest.approx((refit["resdev"], refit["pd"]), abs=0.5)
    assert fit["dic"] == fit["resdev"] + fit["pd"]
    assert outcome.result.provenance.sampler == "split_hmc"


def test_a_mapping_from_an_instrument_with_a_doubtful_effect_is_bounded_and_marked():
    outcome = fitted("random")
    for (source, _), row in by(outcome, "mappings", "from", "to").items():
        assert row["long_tailed"] == (source == "SF-36 MCS")
        assert row["lower"] < row["mean"] < row["upper"]
        assert row["mcse"] < 0.05 * abs(row["mean"])
    assert codes(outcome) == {"mapping_long_tailed"}
    floor = outcome.result.provenance.priors["mappings"]["SF-36 MCS"]["lower"]
    assert 0 < floor < abs(outcome.draws["mapping[Pain-VAS, SF-36 MCS]"]).min() < 0.05


def test_the_sensitivity_analysis_refits_with_scaled_correlations():
    outcome = run_spec(spondylitis(sensitivity=[1.1, 0.9]))
    rows = by(outcome, "sensitivity", "correlation_scale", "name")
    alone = run_spec(spondylitis(correlation_scale=0.9))
    assert rows[0.9, "cv"]["mean"] == by(alone, "parameters", "name")["cv"]["mean"]
    assert rows[0.9, "cv"]["mean"] < rows[1, "cv"]["mean"] < rows[1.1, "cv"]["mean"]
    for scale in (0.9, 1.1):
        effect = rows[scale, "effect[Pain-VAS]"]["mean"]
        assert effect == pytest.approx(rows[1, "effect[Pain-VAS]"]["mean"], rel=0.02)
    assert list(by(outcome, "sensitivity_fit", "correlation_scale")) == [0.9, 1, 1.1]
