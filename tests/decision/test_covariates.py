"""Sources with covariates, groups, classes and baselines. All trials here are simulated."""

import json
from functools import cache

import numpy as np
import pytest
from scipy.special import expit, logit

from models import kinds
from schemas.kinds import check_spec
from tests.decision.specs import codes, decision, refusal, row
from tests.support import run_spec

DRAWS = 4000


def arms():
    rng, table = np.random.default_rng(3), []
    for study in range(14):
        age, blind, baseline = 50 + 2 * study, study % 3 == 0, rng.normal(-0.5, 0.6)
        treatments = [["A", "B"], ["A", "C"], ["A", "B", "C"], ["B", "C"]][study % 4]
        for name in treatments:
            shift = 0 if name == "A" else -0.5 + 0.04 * (age - 63) + 0.5 * blind
            events = int(rng.binomial(300, expit(baseline + shift + rng.normal(0, 0.2))))
            own = {"age": age, "design": "blind" if blind else "open"}
            table.append(
                {"study": f"S{study}", "treatment": name, "events": events, "n": 300} | own
            )
    return table


PLAIN = {"kind": "meta_analysis", "data": arms(), "reference": "A"}
REGRESSED = PLAIN | {"covariates": [{"column": "age"}, {"column": "design"}]}
ON_RISK = PLAIN | {"covariates": [{"column": "baseline_risk"}]}
BASELINES = PLAIN | {"synthesis": "baseline"}
AT = {"age": 60, "design": "open"}


def effect(summary="mean", at=AT, **fields):
    return {"source": "trials", "treatment": "B", "summary": summary, "at": at} | fields


def quantity(name):
    return {"source": "trials", "quantity": name}


def spec_of(parameters, source=REGRESSED, gain="invlogit(2 * x)", **fields):
    model, fields = {"cost": "fee", "effect": "gain"}, {"draws": DRAWS} | fields
    new = {"gain": gain, "fee": 4000}
    return decision(
        model, parameters, {"gain": 0, "fee": 0}, new, sources={"trials": source}, **fields
    )


@cache
def fitted(need):
    return run_spec(json.loads(need))


def run(*args, **fields):
    checked = check_spec(spec_of(*args, **fields))
    assert check_spec(checked.spec.model_dump(mode="json")).spec == checked.spec
    return kinds.run(checked, {k: fitted(v.model_dump_json()) for k, v in checked.needs.items()})


def coefficients(parameters, **fields):
    """The outcome, and the effect of B as a function of age and blinding in each draw."""
    names = {"d": "d[B]", "slope": "beta[age]", "blind": "beta[design=blind]", "tau": "tau"}
    outcome = run(parameters | {k: quantity(v) for k, v in names.items()}, **fields)
    d, slope, blind = (outcome.draws[f"param_{name}"] for name in ("d", "slope", "blind"))
    return outcome, lambda age, blinded: d + slope * (age - 63) + blind * (blinded - 5 / 14)


def test_values_move_the_effect_along_the_regression():
    outcome, line = coefficients({"x": effect(), "y": effect(at={"age": 90, "design": "blind"})})
    assert outcome.draws["param_x"] == pytest.approx(line(60, 0))
    assert outcome.draws["param_y"] == pytest.approx(line(90, 1))
    (warning,) = [each for each in outcome.result.warnings if each.code == "extrapolation"]
    assert warning.message.startswith("For y, age = 90 ")


def test_shares_and_tables_average_the_outcome_not_the_effect():
    shares = {"age": {"shares": {"55": 0.25, "75": 0.75}}, "design": "open"}
    table = [{"age": 55, "design": "open"}, *[{"age": 75, "design": "open"}] * 3]
    counted = {"csv": "age,design,n\n75,open,30\n55,open,10\n"}
    for asked in (effect(at=shares), effect(at=table), effect(at=counted, weights="n")):
        outcome, line = coefficients({"x": asked})
        expected = 0.25 * expit(2 * line(55, 0)) + 0.75 * expit(2 * line(75, 0))
        assert outcome.draws["effect_New"] == pytest.approx(expected)
        assert outcome.draws["param_x"] == pytest.approx(line(70, 0))


@pytest.mark.parametrize(("summary", "error"), [("mean", 1e-6), ("distribution", 3e-3)])
def test_a_distribution_is_integrated_with_shares_and_heterogeneity(summary, error):
    at = {"age": {"dist": "normal", "mean": 64, "sd": 5}}
    at["design"] = {"shares": {"blind": 0.4, "open": 0.6}}
    outcome, line = coefficients({"x": effect(summary, at)})
    tau = outcome.draws["param_tau"] * (summary == "distribution")
    sd = np.hypot(5 * outcome.draws["param_slope"], tau)
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    expected = sum(
        share * expit(2 * (line(64, blind)[:, None] + sd[:, None] * nodes)) @ weights
        for blind, share in ((1, 0.4), (0, 0.6))
    )
    difference = outcome.draws["effect_New"] - expected / weights.sum()
    assert difference.std() < error and abs(difference.mean()) < error / 10


def test_effects_with_one_mix_see_the_same_covariates():
    at = {"age": {"dist": "gamma", "mean": 64, "sd": 5}, "design": "open"}
    both = {"x": effect(at=at), "y": effect(at=at, treatment="C")}
    draws = run(both, gain="(x - y)^2").draws
    assert draws["effect_New"] == pytest.approx((draws["param_x"] - draws["param_y"]) ** 2)


def test_information_on_an_averaged_effect_covers_its_slopes():
    at = {"age": {"shares": {"30": 0.5, "96": 0.5}}, "design": "open"}
    study = {"design": "two_arm_binomial", "baseline": 0.4, "log_odds_ratio": "x", "n": [10**5]}
    groups = {"all": ["x"], "slope": ["x.beta[age]"]}
    outcome = run({"x": effect(at=at)}, evppi=groups, evsi={"trial": study}, thresholds=[11000])
    evpi, whole = row(outcome, "evpi")["evpi"], row(outcome, "evppi", group="all")["evppi"]
    assert whole == pytest.approx(evpi, rel=0.03)
    assert 0 < row(outcome, "evppi", group="slope")["evppi"] < whole
    assert 0 < row(outcome, "evsi")["evsi"] < 0.9 * whole


def test_an_expression_follows_the_decisions_own_parameters():
    parameters = {"x": effect(at={"baseline_risk": "logit(p)"}), "d": quantity("d[B]")}
    parameters |= {"p": {"dist": "beta", "alpha": 40, "beta": 60}}
    parameters |= {"slope": quantity("beta[baseline_risk]")}
    one_way = {"strategy": "New", "versus": "Old", "threshold": 1, "ranges": {"p": [0.2, 0.6]}}
    outcome = run(parameters, ON_RISK, "x", one_way=one_way)
    p, d, slope = (outcome.draws[f"param_{name}"] for name in ("p", "d", "slope"))
    centre = check_spec(ON_RISK).spec.covariates[0].centre
    assert outcome.draws["param_x"] == pytest.approx(d + slope * (logit(p) - centre))
    varied = row(outcome, "one_way", parameter="p")
    assert varied["net_benefit_high"] - varied["net_benefit_low"] == pytest.approx(
        row(outcome, "parameters", name="slope")["base_case"] * (logit(0.6) - logit(0.2))
    )
    assert not any("parameters.p" in each.message for each in outcome.result.warnings)


def test_a_subgroup_has_the_effect_at_its_own_covariates():
    subgroups = {
        name: {"weight": 0.5, "parameters": {"years": age}} for name, age in (("a", 55), ("b", 99))
    }
    asked = {"x": effect(at=AT | {"age": "years"}), "years": 60}
    outcome, line = coefficients(asked, subgroups=subgroups)
    assert outcome.draws["param_x[a]"] == pytest.approx(line(55, 0))
    assert outcome.draws["param_x[b]"] == pytest.approx(line(99, 0))
    assert codes(outcome).count("extrapolation") == 1


def test_shrunken_keeps_the_studys_departure_and_moves_with_the_covariates():
    own = {"age": 54, "design": "open"}
    asked = {"x": effect("shrunken", own, study="S2"), "y": effect("shrunken", study="S2")}
    outcome, line = coefficients(asked | {"own": quantity("delta[S2, B]")})
    x, y = outcome.draws["param_x"], outcome.draws["param_y"]
    assert x == pytest.approx(outcome.draws["param_own"])
    assert y - x == pytest.approx(line(60, 0) - line(54, 0))


@pytest.mark.parametrize("study", ["S0", "S3"])
def test_shrunken_at_the_studys_true_baseline_is_its_own_effect(study):
    asked = {"x": effect("shrunken", {"baseline_risk": "mu"}, study=study)}
    asked |= {"mu": quantity(f"mu[{study}]"), "own": quantity(f"delta[{study}, B]")}
    draws = run(asked, ON_RISK).draws
    assert draws["param_x"] == pytest.approx(draws["param_own"])


@pytest.mark.parametrize(
    "source",
    [
        REGRESSED,
        ON_RISK,
        PLAIN | {"classes": {"members": {"drug": ["B", "C"]}}, "consistency": "node_split"},
    ],
)
def test_a_study_alone_is_fitted_without_what_it_cannot_identify(source):
    first, second = (each["events"] / 300 for each in arms()[:2])
    found = row(run({"x": effect("study", {}, study="S0")}, source), "parameters")
    assert found["mean"] == pytest.approx(logit(second) - logit(first), abs=0.02)


def test_a_subset_keeps_the_covariates_that_it_can_identify():
    checked = check_spec(spec_of({"x": effect("study", study=["S2", "S4", "S8", "S10"])}))
    (need,) = checked.needs.values()
    assert [each.column for each in need.covariates] == ["age"]
    assert "['design']" in checked.warnings[0].message


def test_groups_name_treatments_and_classes_keep_them_apart():
    grouped = PLAIN | {"groups": {"Drug": ["B", "C"]}}
    asked = {"x": effect(at={}), "y": effect(at={}, treatment="Drug"), "d": quantity("d[Drug]")}
    draws = run(asked, grouped).draws
    assert (draws["param_x"] == draws["param_d"]).all() and (
        draws["param_y"] == draws["param_d"]
    ).all()
    classed = PLAIN | {"classes": {"members": {"drug": ["B", "C"]}}}
    draws = run({"x": effect(at={}), "d": quantity("d[B]")}, classed).draws
    assert (draws["param_x"] == draws["param_d"]).all()


@pytest.mark.parametrize("likelihood", ["poisson", "normal", "contrasts", "ordered"])
def test_every_likelihood_gives_the_studies_own_effects(likelihood):
    def recoded(arm):
        events, based = arm["events"], arm["treatment"] == first[arm["study"]]["treatment"]
        return {"study": arm["study"], "treatment": arm["treatment"], "age": arm["age"]} | {
            "poisson": {"events": events, "exposure": 300},
            "normal": {"mean": events, "se": 8},
            "contrasts": {"diff": None if based else events - first[arm["study"]]["events"]}
            | {"se": 8 if based else 11},
            "ordered": {"n": 300, "some": events, "much": events // 2},
        }[likelihood]

    first = {arm["study"]: arm for arm in reversed(arms())}
    source = PLAIN | {"data": list(map(recoded, arms())), "covariates": [{"column": "age"}]}
    source["likelihood"] = "normal" if likelihood == "contrasts" else likelihood
    if likelihood == "ordered":
        source |= {"categories": ["some", "much"], "counts": "cumulative"}
    asked = {"x": effect("shrunken", {"age": 54}, study="S2"), "own": quantity("delta[S2, B]")}
    outcome = run(asked | {"alone": effect("study", {}, study="S2")}, source, "x + alone")
    assert outcome.draws["param_x"] == pytest.approx(outcome.draws["param_own"])
    alone, shrunken = (row(outcome, "parameters", name=name) for name in ("alone", "x"))
    assert abs(alone["mean"] - shrunken["mean"]) < 2 * alone["sd"]


def test_a_baseline_synthesis_has_all_five_summaries():
    asked = {name: {"source": "trials", "summary": name} for name in ("mean", "predictive")}
    asked |= {n: {"source": "trials", "summary": n, "study": "S1"} for n in ("study", "shrunken")}
    asked["x"] = {"source": "trials", "summary": "distribution", "treatment": "A"}
    asked |= {"d": quantity("d[A]"), "tau": quantity("tau"), "own": quantity("delta[S1, A]")}
    outcome = run(asked, BASELINES, "x^2")
    draws = {name: outcome.draws[f"param_{name}"] for name in asked}
    assert (draws["mean"] == draws["d"]).all()
    assert ((draws["predictive"] - draws["d"]) / draws["tau"]).std() == pytest.approx(1, abs=0.04)
    assert draws["shrunken"] == pytest.approx(draws["own"])
    assert draws["study"].mean() == pytest.approx(logit(arms()[2]["events"] / 300), abs=0.02)
    assert outcome.draws["effect_New"] == pytest.approx(draws["d"] ** 2 + draws["tau"] ** 2, 1e-4)


NO_EVENTS = BASELINES | {"data": [arms()[0] | {"events": 0}, *arms()[1:]]}


@pytest.mark.parametrize(
    ("source", "asked", "said"),
    [
        (REGRESSED, effect(at={}), "Give a value for the covariate 'age'"),
        (REGRESSED, effect(at=AT | {"dose": 1}), "no covariate 'dose'"),
        (REGRESSED, effect(at=AT | {"design": "masked"}), "must be one of"),
        (REGRESSED, effect(at=AT | {"design": {"shares": {"masked": 1}}}), "must be one of"),
        (REGRESSED, effect(at=AT | {"design": {"dist": "half_normal", "sd": 1}}), "categorical"),
        (REGRESSED, effect(at=AT | {"age": {"shares": {"old": 0.5, "3": 0.5}}}), "is numeric"),
        (REGRESSED, effect(at=AT | {"age": {"shares": {"1": 0.5}}}), "sum to 0.5"),
        (REGRESSED, effect(at=AT | {"age": True}), "A covariate is a number"),
        (REGRESSED, effect(at=AT | {"age": "years"}), "defines 'years'"),
        (REGRESSED, effect(at=AT | {"age": "x"}), "cannot rest on x"),
        (REGRESSED, effect(at=AT | {"age": "fee"}), "cannot rest on fee"),
        (REGRESSED, effect(at=[{"age": 60}]), "column for the covariate 'design'"),
        (REGRESSED, effect(at=[AT | {"n": 40}]), 'name it in "weights"'),
        (REGRESSED, effect(at=[AT | {"n": -1}], weights="n"), "cannot be negative"),
        (ON_RISK, effect("study", {}, study="S3"), "did not include ['A']"),
        (PLAIN, {"source": "trials", "summary": "mean"}, 'Give a "treatment"'),
        (PLAIN | {"consistency": "ume"}, effect(at={}), "unrelated mean effects"),
        (BASELINES, effect(at={}, treatment="A", versus="B"), "against nothing"),
        (BASELINES, effect(at={}), "baseline of 'A', not of 'B'"),
        (NO_EVENTS, effect("study", {}, treatment=None, study="S0"), "No arm has any events"),
    ],
)
def test_refusals(source, asked, said):
    assert said in refusal(spec_of({"x": asked}, source))
